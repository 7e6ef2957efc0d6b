perdure_add_tests(engine)
