perdure_add_tests(crash)
target_link_libraries(crash_test PRIVATE perdure_crashtest)
target_compile_definitions(crash_test PRIVATE PERDURE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES ${CMAKE_CURRENT_SOURCE_DIR}/long_timeouts.cmake)
