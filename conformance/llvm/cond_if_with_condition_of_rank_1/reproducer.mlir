// | The graph is valid, but the back end reported a crash.
// | Found on: MLIR 22.1.8
// | program.mlir:78:30: error: 'tensor.extract' op incorrect number of indices for extract_element
// |     %result-18, %result-19 = tosa.cond_if %const-15 (%argument-0 = %const-16, %argument-1 = %const-17) : tensor<1xi1> (tensor<2x5x8xi32>, tensor<2x5x8xi32>) -> (tensor<2x5x8xi32>, tensor<2x5x8xi32>) {
// |                              ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-18', int32[2, 5, 8]:
//   [[[0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0]],
//    [[0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0]]]
//
// Expected 'result-19', int32[2, 5, 8]:
//   [[[0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0]],
//    [[0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0],
//     [0, 0, 0, 0, 0, 0, 0, 0]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%const-15: tensor<1xi1> {tosa.tensor_name = "const-15"}, %const-16: tensor<2x5x8xi32> {tosa.tensor_name = "const-16"}, %const-17: tensor<2x5x8xi32> {tosa.tensor_name = "const-17"}) -> (tensor<2x5x8xi32> {tosa.tensor_name = "result-18"}, tensor<2x5x8xi32> {tosa.tensor_name = "result-19"}) {
    %result-18, %result-19 = tosa.cond_if %const-15 (%argument-0 = %const-16, %argument-1 = %const-17) : tensor<1xi1> (tensor<2x5x8xi32>, tensor<2x5x8xi32>) -> (tensor<2x5x8xi32>, tensor<2x5x8xi32>) {
    ^bb0(%argument-0: tensor<2x5x8xi32>, %argument-1: tensor<2x5x8xi32>):
      %computed = tosa.add %argument-0, %argument-1 : (tensor<2x5x8xi32>, tensor<2x5x8xi32>) -> tensor<2x5x8xi32>
      %copy = tosa.identity %argument-0 : (tensor<2x5x8xi32>) -> tensor<2x5x8xi32>
      tosa.yield %computed, %copy : tensor<2x5x8xi32>, tensor<2x5x8xi32>
    } else {
    ^bb0(%argument-0_2: tensor<2x5x8xi32>, %argument-1_2: tensor<2x5x8xi32>):
      %computed_2 = tosa.sub %argument-0_2, %argument-1_2 {tosa.tensor_name = "computed"} : (tensor<2x5x8xi32>, tensor<2x5x8xi32>) -> tensor<2x5x8xi32>
      %copy_2 = tosa.identity %argument-0_2 {tosa.tensor_name = "copy"} : (tensor<2x5x8xi32>) -> tensor<2x5x8xi32>
      tosa.yield %computed_2, %copy_2 : tensor<2x5x8xi32>, tensor<2x5x8xi32>
    }
    return %result-18, %result-19 : tensor<2x5x8xi32>, tensor<2x5x8xi32>
  }
  func.func @main() -> (tensor<2x5x8xi32> {tosa.tensor_name = "result-18"}, tensor<2x5x8xi32> {tosa.tensor_name = "result-19"}) {
    %const-15 = "tosa.const"() <{values = dense<true> : tensor<1xi1>}> : () -> tensor<1xi1>
    %const-16 = "tosa.const"() <{values = dense<0> : tensor<2x5x8xi32>}> : () -> tensor<2x5x8xi32>
    %const-17 = "tosa.const"() <{values = dense<0> : tensor<2x5x8xi32>}> : () -> tensor<2x5x8xi32>
    %result-18, %result-19 = call @reproducer(%const-15, %const-16, %const-17) : (tensor<1xi1>, tensor<2x5x8xi32>, tensor<2x5x8xi32>) -> (tensor<2x5x8xi32>, tensor<2x5x8xi32>)
    return %result-18, %result-19 : tensor<2x5x8xi32>, tensor<2x5x8xi32>
  }
}
