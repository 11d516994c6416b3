// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: sed s/tosa.maximum/tosa.minimum/ {mlir} (transform)
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-2', int32[1]:
//   [1843023965]
//
// Actual 'result-2', int32[1]:
//   [-1981390451]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1xi32> {tosa.tensor_name = "input-0"}, %const-1: tensor<1xi32> {tosa.tensor_name = "const-1"}) -> (tensor<1xi32> {tosa.tensor_name = "result-2"}) {
    %result-2 = tosa.maximum %input-0, %const-1 : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
    return %result-2 : tensor<1xi32>
  }
  func.func @main() -> (tensor<1xi32> {tosa.tensor_name = "result-2"}) {
    %input-0 = "tosa.const"() <{values = dense<-1981390451> : tensor<1xi32>}> : () -> tensor<1xi32>
    %const-1 = "tosa.const"() <{values = dense<1843023965> : tensor<1xi32>}> : () -> tensor<1xi32>
    %result-2 = call @reproducer(%input-0, %const-1) : (tensor<1xi32>, tensor<1xi32>) -> tensor<1xi32>
    return %result-2 : tensor<1xi32>
  }
}
