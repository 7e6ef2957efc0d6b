if(NOT TARGET perdure_cluster_processes)
  return()
endif()

set(check_history ${PROJECT_BINARY_DIR}/check-history)
add_subdirectory(checker)

add_library(perdure_no_sync MODULE no_sync.c)
target_compile_options(perdure_no_sync PRIVATE -fno-sanitize=all)
target_link_options(perdure_no_sync PRIVATE -fno-sanitize=all)

perdure_add_tests(cluster)
add_dependencies(cluster_test check_history perdure_no_sync)
target_link_libraries(cluster_test PRIVATE perdure_cluster_processes)
target_compile_definitions(cluster_test PRIVATE
  PERDURE_CHECK_HISTORY="${check_history}" PERDURE_NO_SYNC="$<TARGET_FILE:perdure_no_sync>"
  PERDURE_FAILED_TRIALS="${PROJECT_BINARY_DIR}/failed-trials" PERDURE_IS_SANITIZED=${is_sanitized})
