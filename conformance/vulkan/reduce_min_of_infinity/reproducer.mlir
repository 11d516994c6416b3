// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: Arm's model converter 0.11.0 and emulation layer 0.11.0
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-6', fp16[1]:
//   [inf]
//
// Actual 'result-6', fp16[1]:
//   [65504.0]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%result-4: tensor<2xf16> {tosa.tensor_name = "result-4"}) -> (tensor<1xf16> {tosa.tensor_name = "result-6"}) {
    %result-6 = tosa.reduce_min %result-4 {axis = 0 : i32} : (tensor<2xf16>) -> tensor<1xf16>
    return %result-6 : tensor<1xf16>
  }
  func.func @main() -> (tensor<1xf16> {tosa.tensor_name = "result-6"}) {
    %result-4 = "tosa.const"() <{values = dense<0x7C00> : tensor<2xf16>}> : () -> tensor<2xf16>
    %result-6 = call @reproducer(%result-4) : (tensor<2xf16>) -> tensor<1xf16>
    return %result-6 : tensor<1xf16>
  }
}
