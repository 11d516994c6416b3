// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-20', fp16[1]:
//   [NaN]
//
// Actual 'result-20', fp16[1]:
//   [0.0]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-17: tensor<1xf16> {tosa.tensor_name = "input-17"}) -> (tensor<1xf16> {tosa.tensor_name = "result-20"}) {
    %const-18 = "tosa.const"() <{values = dense<0.0> : tensor<1xf16>}> : () -> tensor<1xf16>
    %const-19 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result-20 = tosa.mul %input-17, %const-18, %const-19 : (tensor<1xf16>, tensor<1xf16>, tensor<1xi8>) -> tensor<1xf16>
    return %result-20 : tensor<1xf16>
  }
  func.func @main() -> (tensor<1xf16> {tosa.tensor_name = "result-20"}) {
    %input-17 = "tosa.const"() <{values = dense<0x7E00> : tensor<1xf16>}> : () -> tensor<1xf16>
    %result-20 = call @reproducer(%input-17) : (tensor<1xf16>) -> tensor<1xf16>
    return %result-20 : tensor<1xf16>
  }
}
