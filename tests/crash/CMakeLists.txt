perdure_add_tests(crash)
target_link_libraries(crash_test PRIVATE perdure_crashtest)
target_compile_definitions(crash_test PRIVATE PERDURE_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
