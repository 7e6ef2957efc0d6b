# Read by ctest. The long run tries a hundred times as many states.
if("$ENV{PERDURE_TEST_LONG}" STREQUAL "1" AND crash_test_TESTS)
  set_tests_properties(${crash_test_TESTS} PROPERTIES TIMEOUT 30000)
endif()
