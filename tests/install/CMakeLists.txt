# A sanitized library links only with the sanitizer's flags, and is not what anyone installs.
if(PERDURE_SANITIZE OR NOT PERDURE_BUILD_TOOLS)
  return()
endif()

perdure_add_tests(install)
add_dependencies(install_test perdure_shared perdure_cli)
target_compile_definitions(install_test PRIVATE
  CMAKE="${CMAKE_COMMAND}" GENERATOR="${CMAKE_GENERATOR}"
  C_COMPILER="${CMAKE_C_COMPILER}" CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${PROJECT_BINARY_DIR}"
  LIB_DIR="${CMAKE_INSTALL_LIBDIR}")
if(PERDURE_BUILD_REPLICA)
  add_dependencies(install_test perdure_replica_shared)
  # The test builds it against the installed tree. This target is for lint.
  add_library(one_member OBJECT EXCLUDE_FROM_ALL replica_project/one_member.cpp)
  target_link_libraries(one_member PRIVATE perdure::replica)
  target_compile_definitions(install_test PRIVATE PERDURE_HAS_REPLICA NM="${CMAKE_NM}")
endif()
if(PERDURE_BUILD_COMPILER)
  add_dependencies(install_test perdure_passes perdure_lint)
  target_compile_definitions(install_test PRIVATE PERDURE_HAS_COMPILER)
endif()

# scripts/check-installs.sh builds it against each installation. This target is for lint.
add_library(main_job OBJECT EXCLUDE_FROM_ALL main_job/main_job.cpp)
target_link_libraries(main_job PRIVATE perdure::perdure)

set(libraries $<TARGET_FILE:perdure_shared>)
if(PERDURE_BUILD_REPLICA)
  string(APPEND libraries :$<TARGET_FILE:perdure_replica_shared>)
endif()
set(environment LIBRARIES=${libraries} NM=${CMAKE_NM} READELF=${CMAKE_READELF} OBJDUMP=${CMAKE_OBJDUMP}
  BUILD_DIR=${PROJECT_BINARY_DIR} CMAKE=${CMAKE_COMMAND} CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER})
foreach(name test_exports test_manual test_prefetches test_subproject)
  add_test(NAME install.${name} COMMAND /usr/bin/python3 -B -m unittest ${name}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(install.${name} PROPERTIES LABELS install ENVIRONMENT "${environment}")
endforeach()
