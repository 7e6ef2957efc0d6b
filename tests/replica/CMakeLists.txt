if(NOT PERDURE_BUILD_REPLICA)
  return()
endif()

# The manual's first example, which a test runs.
set(manual ${PROJECT_SOURCE_DIR}/docs/replication.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${manual})
file(READ ${manual} manual_text)
string(REGEX MATCH "```cpp\n([^`]*)```" ignored "${manual_text}")
set(example "${CMAKE_MATCH_1}")
file(CONFIGURE OUTPUT manual/manual_example.inc CONTENT "@example@" @ONLY)

perdure_add_tests(replica)
target_include_directories(replica_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/manual)
target_link_libraries(replica_test PRIVATE perdure_replica perdure_crashtest)
