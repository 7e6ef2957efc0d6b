perdure_add_tests(collections)
target_link_libraries(collections_test PRIVATE perdure_crashtest)
target_compile_definitions(collections_test PRIVATE
  CXX_COMPILER="${CMAKE_CXX_COMPILER}" SOURCE_DIR="${PROJECT_SOURCE_DIR}")
