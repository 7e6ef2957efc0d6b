cmake_minimum_required(VERSION 3.25)
project(perdure VERSION 0.1.0 DESCRIPTION "Memory that outlives crashes" LANGUAGES C CXX)

option(PERDURE_BUILD_TOOLS "Build the perdure command and the demo" ${PROJECT_IS_TOP_LEVEL})
option(PERDURE_BUILD_TESTS "Build the tests and the examples" OFF)
option(PERDURE_BUILD_BENCH "Build the benchmarks, which need their peers" OFF)
option(PERDURE_BUILD_FUZZERS "Build the fuzzers with the tests; needs clang" OFF)
option(PERDURE_JOIN_UNITS "Compile each folder as one unit, which is faster from cold" OFF)
option(PERDURE_WERROR "Treat warnings as errors" OFF)
set(PERDURE_SANITIZE "" CACHE STRING "Sanitizers for all code, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(cmake/Compiler.cmake)
add_subdirectory(src)
add_subdirectory(src/crashtest EXCLUDE_FROM_ALL)

if(PERDURE_BUILD_TOOLS)
  add_subdirectory(src/cli)
  add_subdirectory(demo)
endif()

if(PERDURE_BUILD_BENCH)
  add_subdirectory(bench)
endif()

include(cmake/Install.cmake)

if(PERDURE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(examples/crashtest)
  add_subdirectory(tests)
endif()

if(PERDURE_JOIN_UNITS)
  include(cmake/JoinUnits.cmake)
  perdure_join_units(${PROJECT_SOURCE_DIR})
endif()
