module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @main(%input-0: tensor<4x4x5x2xi32> {tosa.tensor_name = "input-0"}) -> (tensor<4x4x5x2xi32> {tosa.tensor_name = "result-1"}) {
    %result-1 = tosa.clz %input-0 : (tensor<4x4x5x2xi32>) -> tensor<4x4x5x2xi32>
    return %result-1 : tensor<4x4x5x2xi32>
  }
}
