module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @main(%input: tensor<1x2x1xf32> {tosa.tensor_name = "input"}) -> (tensor<1x2x1xf32> {tosa.tensor_name = "real"}, tensor<1x2x1xf32> {tosa.tensor_name = "imaginary"}) {
    %real, %imaginary = tosa.rfft2d %input : (tensor<1x2x1xf32>) -> (tensor<1x2x1xf32>, tensor<1x2x1xf32>)
    return %real, %imaginary : tensor<1x2x1xf32>, tensor<1x2x1xf32>
  }
}
