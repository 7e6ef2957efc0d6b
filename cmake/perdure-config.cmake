# Defines perdure::perdure, the shared library, and perdure::static. Both serve C and C++.

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/perdure-targets.cmake")
