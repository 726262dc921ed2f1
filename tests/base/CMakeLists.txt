stepscope_add_tests(base)
