// | The graph is valid, but the back end reported a crash.
// | Found on: IREE 3.14.0
// | test.mlir:1:1: error: maximum iteration count exceeded in fixed point pipeline
// | module attributes {tosa.fbs_version = "1.0.0"} {
// | ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-17', int16[1, 3, 1]:
//   [[[0],
//     [0],
//     [0]]]
//
// Expected 'result-19', int16[1, 3, 1]:
//   [[[0],
//     [0],
//     [0]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer() -> (tensor<1x3x1xi16> {tosa.tensor_name = "result-17"}, tensor<1x3x1xi16> {tosa.tensor_name = "result-19"}) {
    %result-13 = tosa.const values(dense<0> : tensor<1x3x1xi16>) : () -> tensor<1x3x1xi16>
    %const-15 = tosa.const values(dense<[[2, 0]]> : tensor<1x2xi32>) : () -> tensor<1x2xi32>
    %const-16 = tosa.const values(dense<0> : tensor<1x2x1xi16>) : () -> tensor<1x2x1xi16>
    %result-17 = tosa.scatter %result-13, %const-15, %const-16 : (tensor<1x3x1xi16>, tensor<1x2xi32>, tensor<1x2x1xi16>) -> tensor<1x3x1xi16>
    %result-19 = tosa.logical_right_shift %result-17, %result-13 : (tensor<1x3x1xi16>, tensor<1x3x1xi16>) -> tensor<1x3x1xi16>
    return %result-17, %result-19 : tensor<1x3x1xi16>, tensor<1x3x1xi16>
  }
  func.func @main() -> (tensor<1x3x1xi16> {tosa.tensor_name = "result-17"}, tensor<1x3x1xi16> {tosa.tensor_name = "result-19"}) {
    %result-17, %result-19 = call @reproducer() : () -> (tensor<1x3x1xi16>, tensor<1x3x1xi16>)
    return %result-17, %result-19 : tensor<1x3x1xi16>, tensor<1x3x1xi16>
  }
}
