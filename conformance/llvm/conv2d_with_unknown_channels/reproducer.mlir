module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @main(%input: tensor<1x1x1x1xi8> {tosa.tensor_name = "input"}) -> (tensor<1x1x1x?xi32> {tosa.tensor_name = "result"}) {
    %weight = "tosa.const"() <{values = dense<[[[[2]]], [[[3]]]]> : tensor<2x1x1x1xi8>}> : () -> tensor<2x1x1x1xi8>
    %bias = "tosa.const"() <{values = dense<[10, 20]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %zero = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result = tosa.conv2d %input, %weight, %bias, %zero, %zero {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32} : (tensor<1x1x1x1xi8>, tensor<2x1x1x1xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x1x?xi32>
    return %result : tensor<1x1x1x?xi32>
  }
}
