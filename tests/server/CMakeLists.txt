if(NOT PERDURE_BUILD_SERVER OR NOT TARGET perdure_cli)
  return()
endif()

perdure_add_tests(server)
add_dependencies(server_test perdure_cli)
target_link_libraries(server_test PRIVATE perdure_server perdure_crashtest)
set_source_files_properties(fixture.cpp PROPERTIES COMPILE_DEFINITIONS
  "PERDURE_PROGRAM=\"$<TARGET_FILE:perdure_cli>\";PERDURE_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\"")
