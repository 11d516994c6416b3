// | The graph is valid, but the back end reported a crash.
// | Found on: MLIR 22.1.8
// | program.mlir:41:18: error: expected type to be 'tensor<1x1x1xi1>' or a rank-reduced version. (size mismatch) 
// |     %result-23 = tosa.slice %result-20, %const-21, %const-22 : (tensor<?x?x?xi1>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<?x?x?xi1>
// |                  ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-23', bool[1, 1, 1]:
//   [[[false]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%result-20: tensor<?x?x?xi1> {tosa.tensor_name = "result-20"}) -> (tensor<?x?x?xi1> {tosa.tensor_name = "result-23"}) {
    %const-21 = tosa.const_shape {values = dense<[1, 1, 0]> : tensor<3xindex>} : () -> !tosa.shape<3>
    %const-22 = tosa.const_shape {values = dense<1> : tensor<3xindex>} : () -> !tosa.shape<3>
    %result-23 = tosa.slice %result-20, %const-21, %const-22 : (tensor<?x?x?xi1>, !tosa.shape<3>, !tosa.shape<3>) -> tensor<?x?x?xi1>
    return %result-23 : tensor<?x?x?xi1>
  }
  func.func @main() -> (tensor<?x?x?xi1> {tosa.tensor_name = "result-23"}) {
    %result-20 = "tosa.const"() <{values = dense<false> : tensor<2x2x1xi1>}> : () -> tensor<2x2x1xi1>
    %result-20_2 = "tensor.cast"(%result-20) : (tensor<2x2x1xi1>) -> tensor<?x?x?xi1>
    %result-23 = call @reproducer(%result-20_2) : (tensor<?x?x?xi1>) -> tensor<?x?x?xi1>
    return %result-23 : tensor<?x?x?xi1>
  }
}
