// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-3', int32[1]:
//   [-254]
//
// Actual 'result-3', int32[1]:
//   [2]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer() -> (tensor<1xi32> {tosa.tensor_name = "result-3"}) {
    %const-0 = "tosa.const"() <{values = dense<-2> : tensor<1xi8>}> : () -> tensor<1xi8>
    %const-1 = "tosa.const"() <{values = dense<127> : tensor<1xi8>}> : () -> tensor<1xi8>
    %const-2 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result-3 = tosa.mul %const-0, %const-1, %const-2 : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi32>
    return %result-3 : tensor<1xi32>
  }
  func.func @main() -> (tensor<1xi32> {tosa.tensor_name = "result-3"}) {
    %result-3 = call @reproducer() : () -> tensor<1xi32>
    return %result-3 : tensor<1xi32>
  }
}
