// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-2', int16[1]:
//   [32767]
//
// Actual 'result-2', int16[1]:
//   [32767]
//
// Expected 'result-3', int16[1]:
//   [-32767]
//
// Actual 'result-3', int16[1]:
//   [-32768]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1xi16> {tosa.tensor_name = "input-0"}) -> (tensor<1xi16> {tosa.tensor_name = "result-2"}, tensor<1xi16> {tosa.tensor_name = "result-3"}) {
    %const-1 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
    %result-2 = tosa.negate %input-0, %const-1, %const-1 : (tensor<1xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1xi16>
    %result-3 = tosa.negate %result-2, %const-1, %const-1 : (tensor<1xi16>, tensor<1xi16>, tensor<1xi16>) -> tensor<1xi16>
    return %result-2, %result-3 : tensor<1xi16>, tensor<1xi16>
  }
  func.func @main() -> (tensor<1xi16> {tosa.tensor_name = "result-2"}, tensor<1xi16> {tosa.tensor_name = "result-3"}) {
    %input-0 = "tosa.const"() <{values = dense<-32768> : tensor<1xi16>}> : () -> tensor<1xi16>
    %result-2, %result-3 = call @reproducer(%input-0) : (tensor<1xi16>) -> (tensor<1xi16>, tensor<1xi16>)
    return %result-2, %result-3 : tensor<1xi16>, tensor<1xi16>
  }
}
