// | The graph is valid, but the back end reported a crash.
// | Found on: MLIR 22.1.8
// | program.mlir:39:17: error: 'tensor.expand_shape' op expected number of static shape dims to be equal to the output rank (3) but found 0 inputs instead
// |     %result-6 = tosa.reduce_sum %result-2 {axis = 1 : i32} : (tensor<?x?x?xi32>) -> tensor<?x?x?xi32>
// |                 ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-6', int32[1, 1, 1]:
//   [[[-1930107950]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%result-2: tensor<?x?x?xi32> {tosa.tensor_name = "result-2"}) -> (tensor<?x?x?xi32> {tosa.tensor_name = "result-6"}) {
    %result-6 = tosa.reduce_sum %result-2 {axis = 1 : i32} : (tensor<?x?x?xi32>) -> tensor<?x?x?xi32>
    return %result-6 : tensor<?x?x?xi32>
  }
  func.func @main() -> (tensor<?x?x?xi32> {tosa.tensor_name = "result-6"}) {
    %result-2 = "tosa.const"() <{values = dense<-1930107950> : tensor<1x1x1xi32>}> : () -> tensor<1x1x1xi32>
    %result-2_2 = "tensor.cast"(%result-2) : (tensor<1x1x1xi32>) -> tensor<?x?x?xi32>
    %result-6 = call @reproducer(%result-2_2) : (tensor<?x?x?xi32>) -> tensor<?x?x?xi32>
    return %result-6 : tensor<?x?x?xi32>
  }
}
