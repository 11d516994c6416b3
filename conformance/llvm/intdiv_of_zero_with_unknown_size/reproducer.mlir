// | The graph is valid, but the transform ended with an error.
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
// | test.mlir:4:18: error: 'tosa.const' op failed to verify that all of {values, output} have same shape
// |     %result-15 = tosa.intdiv %const-13, %input-14 : (tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>
// |                  ^
// | test.mlir:4:18: note: see current operation: %0 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<?xi32>
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-15', int32[1]:
//   [0]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-14: tensor<1xi32> {tosa.tensor_name = "input-14"}) -> (tensor<?xi32> {tosa.tensor_name = "result-15"}) {
    %const-13 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %result-15 = tosa.intdiv %const-13, %input-14 : (tensor<1xi32>, tensor<1xi32>) -> tensor<?xi32>
    return %result-15 : tensor<?xi32>
  }
  func.func @main() -> (tensor<?xi32> {tosa.tensor_name = "result-15"}) {
    %input-14 = "tosa.const"() <{values = dense<-2147483648> : tensor<1xi32>}> : () -> tensor<1xi32>
    %result-15 = call @reproducer(%input-14) : (tensor<1xi32>) -> tensor<?xi32>
    return %result-15 : tensor<?xi32>
  }
}
