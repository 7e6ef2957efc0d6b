# Defines perdure::perdure, the shared library, and perdure::static. Both serve C and C++.
# Where replication was built, it also defines perdure::replica, which is the component `replica`.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/perdure-targets.cmake")

if(TARGET perdure::replica)
  set(perdure_replica_FOUND TRUE)
endif()
foreach(perdure_component ${perdure_FIND_COMPONENTS})
  if(perdure_FIND_REQUIRED_${perdure_component} AND NOT perdure_${perdure_component}_FOUND)
    set(perdure_FOUND FALSE)
    set(perdure_NOT_FOUND_MESSAGE "This Perdure was built without the component '${perdure_component}'.")
  endif()
endforeach()
unset(perdure_component)
