perdure_add_tests(log)
