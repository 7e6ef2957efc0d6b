if(NOT TARGET perdure_cli)
  return()
endif()

find_package(nlohmann_json REQUIRED)

perdure_add_tests(cli)
add_dependencies(cli_test perdure_cli)
target_link_libraries(cli_test PRIVATE perdure_probe perdure_server_cache nlohmann_json::nlohmann_json)
if(PERDURE_BUILD_SERVER)
  set_source_files_properties(server_heap_test.cpp PROPERTIES COMPILE_DEFINITIONS PERDURE_HAS_SERVER)
endif()
set_source_files_properties(fixture.cpp PROPERTIES
  COMPILE_DEFINITIONS "PERDURE_PROGRAM=\"$<TARGET_FILE:perdure_cli>\";PERDURE_VERSION=\"${PROJECT_VERSION}\"")
