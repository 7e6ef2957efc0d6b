if(NOT TARGET perdure_cli)
  return()
endif()

find_package(nlohmann_json REQUIRED)

perdure_add_tests(cli)
add_dependencies(cli_test perdure_cli)
target_link_libraries(cli_test PRIVATE perdure_probe perdure_server_cache perdure_stream_tools nlohmann_json::nlohmann_json)
if(PERDURE_BUILD_SERVER)
  target_compile_definitions(cli_test PRIVATE PERDURE_HAS_SERVER)
endif()
target_compile_definitions(cli_test PRIVATE
  PERDURE_PROGRAM="$<TARGET_FILE:perdure_cli>" PERDURE_VERSION="${PROJECT_VERSION}")
if(PERDURE_BUILD_REPLICA)
  target_link_libraries(cli_test PRIVATE perdure_cluster_processes)
  target_compile_definitions(cli_test PRIVATE PERDURE_HAS_REPLICA)
endif()
