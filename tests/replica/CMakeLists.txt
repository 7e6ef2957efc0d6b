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

set(sample ${PROJECT_SOURCE_DIR}/tests/format/member-1.tar.xz)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sample})
file(ARCHIVE_EXTRACT INPUT ${sample} DESTINATION ${CMAKE_CURRENT_BINARY_DIR})

perdure_add_tests(replica)
target_compile_definitions(replica_test PRIVATE MEMBER_SAMPLE="${CMAKE_CURRENT_BINARY_DIR}/member-1")
target_include_directories(replica_test SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/manual)
target_link_libraries(replica_test PRIVATE perdure_replica perdure_crashtest)
if(PERDURE_SANITIZE MATCHES thread)
  target_compile_definitions(replica_test PRIVATE PERDURE_WATCHES_THREADS)
endif()
