target_sources(clickd_kernels PRIVATE
  compare.c elementwise_cases.c gemm_cases.c key_cases.c map_cases.c normalize_cases.c
  optimize_cases.c perceptron_cases.c row_cases.c selftest.c trial.c)
