perdure_add_tests(examples)
add_dependencies(examples_test counter word_count)
target_compile_definitions(examples_test PRIVATE
  COUNTER="$<TARGET_FILE:counter>" WORD_COUNT="$<TARGET_FILE:word_count>")
