perdure_add_tests(layout)

find_program(PERDURE_CLANGXX NAMES clang++-19 clang++)
target_compile_definitions(layout_test PRIVATE
  CXX_COMPILER="${CMAKE_CXX_COMPILER}"
  CLANG_COMPILER="$<$<BOOL:${PERDURE_CLANGXX}>:${PERDURE_CLANGXX}>"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}")
