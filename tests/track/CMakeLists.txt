perdure_add_tests(track)
