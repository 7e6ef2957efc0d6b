if(NOT TARGET perdure_demo)
  return()
endif()

perdure_add_tests(demo)
add_dependencies(demo_test perdure_demo)
target_link_libraries(demo_test PRIVATE perdure_demo_bank)
set_source_files_properties(demo_test.cpp PROPERTIES
  COMPILE_DEFINITIONS "PERDURE_DEMO=\"$<TARGET_FILE:perdure_demo>\"")
