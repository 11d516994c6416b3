module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @main(%a: tensor<1x1x1xf32> {tosa.tensor_name = "a"}, %b: tensor<1x1x1xf32> {tosa.tensor_name = "b"}) -> (tensor<1x1x1xf32> {tosa.tensor_name = "product"}, tensor<1x1x1xf32> {tosa.tensor_name = "result"}) {
    %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
    %product = tosa.matmul %a, %b, %zero, %zero : (tensor<1x1x1xf32>, tensor<1x1x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1xf32>
    %result = tosa.transpose %product {perms = array<i32: 0, 2, 1>} : (tensor<1x1x1xf32>) -> tensor<1x1x1xf32>
    return %product, %result : tensor<1x1x1xf32>, tensor<1x1x1xf32>
  }
}
