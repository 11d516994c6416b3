// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: Arm's model converter 0.11.0 and emulation layer 0.11.0
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-1', fp32[1]:
//   [-0.032556817]
//
// Actual 'result-1', fp32[1]:
//   [-0.032556884]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1xf32> {tosa.tensor_name = "input-0"}) -> (tensor<1xf32> {tosa.tensor_name = "result-1"}) {
    %result-1 = tosa.log %input-0 : (tensor<1xf32>) -> tensor<1xf32>
    return %result-1 : tensor<1xf32>
  }
  func.func @main() -> (tensor<1xf32> {tosa.tensor_name = "result-1"}) {
    %input-0 = "tosa.const"() <{values = dense<0.96796745> : tensor<1xf32>}> : () -> tensor<1xf32>
    %result-1 = call @reproducer(%input-0) : (tensor<1xf32>) -> tensor<1xf32>
    return %result-1 : tensor<1xf32>
  }
}
