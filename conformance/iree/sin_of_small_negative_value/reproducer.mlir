// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: IREE 3.14.0
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-3', fp32[1]:
//   [-5.9604645e-8]
//
// Actual 'result-3', fp32[1]:
//   [-5.7422e-8]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%result-2: tensor<1xf32> {tosa.tensor_name = "result-2"}) -> (tensor<1xf32> {tosa.tensor_name = "result-3"}) {
    %result-3 = tosa.sin %result-2 : (tensor<1xf32>) -> tensor<1xf32>
    return %result-3 : tensor<1xf32>
  }
  func.func @main() -> (tensor<1xf32> {tosa.tensor_name = "result-3"}) {
    %result-2 = tosa.const values(dense<-5.9604645e-8> : tensor<1xf32>) : () -> tensor<1xf32>
    %result-3 = call @reproducer(%result-2) : (tensor<1xf32>) -> tensor<1xf32>
    return %result-3 : tensor<1xf32>
  }
}
