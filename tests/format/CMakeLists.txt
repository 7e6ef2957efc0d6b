file(REMOVE_RECURSE ${CMAKE_CURRENT_BINARY_DIR}/format-1)
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/format-1.tar.xz DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_SOURCE_DIR}/containers-1.tar.xz
  DESTINATION ${CMAKE_CURRENT_BINARY_DIR}/format-1)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS format-1.tar.xz containers-1.tar.xz)

perdure_add_tests(format)
target_link_libraries(format_test PRIVATE perdure_server_cache)
target_compile_definitions(format_test PRIVATE SAMPLE_DIR="${CMAKE_CURRENT_BINARY_DIR}/format-1")

add_executable(make_format_samples EXCLUDE_FROM_ALL maker/make_samples.cpp)
target_include_directories(make_format_samples PRIVATE ..)
target_link_libraries(make_format_samples PRIVATE perdure_server_cache)

add_executable(make_container_sample EXCLUDE_FROM_ALL maker/make_container_sample.cpp)
target_include_directories(make_container_sample PRIVATE ..)
target_link_libraries(make_container_sample PRIVATE perdure_static)
