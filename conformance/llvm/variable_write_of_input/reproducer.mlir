// | A node breaks the specification's rule, on the inputs that the implementation itself produced. The implementation is not deterministic: it gave different results on the same input.
// | Found on: MLIR 22.1.8
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-2', fp32[]:
//   0.65609866
//
// Actual 'result-2', fp32[]:
//   -5.856455e-30

module attributes {tosa.fbs_version = "1.0.0"} {
  tosa.variable @"variable-1" = dense<7.522327> : tensor<f32>
  func.func @reproducer(%input-0: tensor<f32> {tosa.tensor_name = "input-0"}) -> (tensor<f32> {tosa.tensor_name = "result-2"}) {
    tosa.variable_write @"variable-1", %input-0 : tensor<f32>
    %result-2 = tosa.variable_read @"variable-1" : tensor<f32>
    return %result-2 : tensor<f32>
  }
  func.func @main() -> (tensor<f32> {tosa.tensor_name = "result-2"}) {
    %input-0 = "tosa.const"() <{values = dense<0.65609866> : tensor<f32>}> : () -> tensor<f32>
    %result-2 = call @reproducer(%input-0) : (tensor<f32>) -> tensor<f32>
    return %result-2 : tensor<f32>
  }
}
