perdure_add_tests(base)
