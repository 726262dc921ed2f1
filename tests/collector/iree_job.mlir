// One elementwise dispatch, for check_frameworks.py.
func.func @double(%values: tensor<4096xf32>) -> tensor<4096xf32> {
  %sum = arith.addf %values, %values : tensor<4096xf32>
  return %sum : tensor<4096xf32>
}
