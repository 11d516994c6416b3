// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: Arm's model converter 0.11.0 and emulation layer 0.11.0
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-17', fp16[1]:
//   [inf]
//
// Actual 'result-17', fp16[1]:
//   [0.0]
//
// Expected 'result-18', fp16[1]:
//   [inf]
//
// Actual 'result-18', fp16[1]:
//   [inf]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%result-5: tensor<1xf16> {tosa.tensor_name = "result-5"}) -> (tensor<1xf16> {tosa.tensor_name = "result-17"}, tensor<1xf16> {tosa.tensor_name = "result-18"}) {
    %result-17 = tosa.rsqrt %result-5 : (tensor<1xf16>) -> tensor<1xf16>
    %result-18 = tosa.identity %result-17 : (tensor<1xf16>) -> tensor<1xf16>
    return %result-17, %result-18 : tensor<1xf16>, tensor<1xf16>
  }
  func.func @main() -> (tensor<1xf16> {tosa.tensor_name = "result-17"}, tensor<1xf16> {tosa.tensor_name = "result-18"}) {
    %result-5 = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
    %result-17, %result-18 = call @reproducer(%result-5) : (tensor<1xf16>) -> (tensor<1xf16>, tensor<1xf16>)
    return %result-17, %result-18 : tensor<1xf16>, tensor<1xf16>
  }
}
