file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/format-1.tar.xz DESTINATION ${CMAKE_CURRENT_BINARY_DIR})

perdure_add_tests(format)
target_compile_definitions(format_test PRIVATE SAMPLE_DIR="${CMAKE_CURRENT_BINARY_DIR}/format-1")

add_executable(make_format_samples EXCLUDE_FROM_ALL maker/make_samples.cpp)
target_include_directories(make_format_samples PRIVATE ..)
target_link_libraries(make_format_samples PRIVATE perdure::static)
