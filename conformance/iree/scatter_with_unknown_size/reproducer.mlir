// | The graph is valid, but the back end reported a crash.
// | Found on: IREE 3.14.0
// | test.mlir:2:19: error: 'tensor.dim' op unexpected during shape cleanup; dynamic dimensions must have been resolved prior to leaving the flow dialect
// |   func.func @main(%input-0: tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "input-0"}, %input-1: tensor<2x2xi32> {tosa.tensor_name = "input-1"}, %input-2: tensor<2x2x?xf8E4M3FN> {tosa.tensor_name = "input-2"}) -> (tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "result-3"}) {
// |                   ^
// | test.mlir:2:3: note: called from
// |   func.func @main(%input-0: tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "input-0"}, %input-1: tensor<2x2xi32> {tosa.tensor_name = "input-1"}, %input-2: tensor<2x2x?xf8E4M3FN> {tosa.tensor_name = "input-2"}) -> (tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "result-3"}) {
// |   ^
// | test.mlir:2:19: error: 'tensor.dim' op unexpected during shape cleanup; dynamic dimensions must have been resolved prior to leaving the flow dialect
// |   func.func @main(%input-0: tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "input-0"}, %input-1: tensor<2x2xi32> {tosa.tensor_name = "input-1"}, %input-2: tensor<2x2x?xf8E4M3FN> {tosa.tensor_name = "input-2"}) -> (tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "result-3"}) {
// |                   ^
// | test.mlir:2:3: note: called from
// |   func.func @main(%input-0: tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "input-0"}, %input-1: tensor<2x2xi32> {tosa.tensor_name = "input-1"}, %input-2: tensor<2x2x?xf8E4M3FN> {tosa.tensor_name = "input-2"}) -> (tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "result-3"}) {
// |   ^
// | test.mlir:2:3: error: 'tensor.dim' op unexpected during shape cleanup; dynamic dimensions must have been resolved prior to leaving the flow dialect
// |   func.func @main(%input-0: tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "input-0"}, %input-1: tensor<2x2xi32> {tosa.tensor_name = "input-1"}, %input-2: tensor<2x2x?xf8E4M3FN> {tosa.tensor_name = "input-2"}) -> (tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "result-3"}) {
// |   ^
// | test.mlir:2:3: error: 'tensor.dim' op unexpected during shape cleanup; dynamic dimensions must have been resolved prior to leaving the flow dialect
// |   func.func @main(%input-0: tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "input-0"}, %input-1: tensor<2x2xi32> {tosa.tensor_name = "input-1"}, %input-2: tensor<2x2x?xf8E4M3FN> {tosa.tensor_name = "input-2"}) -> (tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "result-3"}) {
// |   ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-3', fp8e4m3[2, 7, 1]:
//   [[[0.0],
//     [0.0],
//     [0.0],
//     [0.0],
//     [0.0],
//     [0.0],
//     [0.0]],
//    [[0.0],
//     [0.0],
//     [0.0],
//     [0.0],
//     [0.0],
//     [0.0],
//     [0.0]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "input-0"}, %input-1: tensor<2x2xi32> {tosa.tensor_name = "input-1"}, %input-2: tensor<2x2x?xf8E4M3FN> {tosa.tensor_name = "input-2"}) -> (tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "result-3"}) {
    %result-3 = tosa.scatter %input-0, %input-1, %input-2 : (tensor<2x?x?xf8E4M3FN>, tensor<2x2xi32>, tensor<2x2x?xf8E4M3FN>) -> tensor<2x?x?xf8E4M3FN>
    return %result-3 : tensor<2x?x?xf8E4M3FN>
  }
  func.func @main() -> (tensor<2x?x?xf8E4M3FN> {tosa.tensor_name = "result-3"}) {
    %input-0 = tosa.const values(dense<0.0> : tensor<2x7x1xf8E4M3FN>) : () -> tensor<2x7x1xf8E4M3FN>
    %input-0_2 = "tensor.cast"(%input-0) : (tensor<2x7x1xf8E4M3FN>) -> tensor<2x?x?xf8E4M3FN>
    %input-1 = tosa.const values(dense<[[2, 5], [3, 1]]> : tensor<2x2xi32>) : () -> tensor<2x2xi32>
    %input-2 = tosa.const values(dense<0.0> : tensor<2x2x1xf8E4M3FN>) : () -> tensor<2x2x1xf8E4M3FN>
    %input-2_2 = "tensor.cast"(%input-2) : (tensor<2x2x1xf8E4M3FN>) -> tensor<2x2x?xf8E4M3FN>
    %result-3 = call @reproducer(%input-0_2, %input-1, %input-2_2) : (tensor<2x?x?xf8E4M3FN>, tensor<2x2xi32>, tensor<2x2x?xf8E4M3FN>) -> tensor<2x?x?xf8E4M3FN>
    return %result-3 : tensor<2x?x?xf8E4M3FN>
  }
}
