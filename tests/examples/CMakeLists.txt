perdure_add_tests(examples)
add_dependencies(examples_test counter transfer word_count)
target_compile_definitions(examples_test PRIVATE
  COUNTER="$<TARGET_FILE:counter>" TRANSFER="$<TARGET_FILE:transfer>" WORD_COUNT="$<TARGET_FILE:word_count>")
if(PERDURE_BUILD_REPLICA)
  add_dependencies(examples_test replicated_bank)
  target_compile_definitions(examples_test PRIVATE REPLICATED_BANK="$<TARGET_FILE:replicated_bank>")
endif()
