perdure_add_tests(medium)
