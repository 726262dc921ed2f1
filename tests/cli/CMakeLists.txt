stepscope_add_tests(cli NEEDS stepscope compare-runs)
