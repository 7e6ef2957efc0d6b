perdure_add_tests(heap)
