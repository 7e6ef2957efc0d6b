perdure_add_tests(capi)
