// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: MLIR 22.1.8
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-4', int32[1, 5, 3, 1]:
//   [[[[408],
//      [408],
//      [408]],
//     [[408],
//      [408],
//      [408]],
//     [[214],
//      [214],
//      [214]],
//     [[20],
//      [20],
//      [20]],
//     [[20],
//      [20],
//      [20]]]]
//
// Actual 'result-4', int32[1, 5, 3, 1]:
//   [[[[602],
//      [602],
//      [602]],
//     [[408],
//      [408],
//      [408]],
//     [[214],
//      [214],
//      [214]],
//     [[20],
//      [20],
//      [20]],
//     [[20],
//      [20],
//      [20]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1x2x1x1xi8> {tosa.tensor_name = "input-0"}) -> (tensor<1x5x3x1xi32> {tosa.tensor_name = "result-4"}) {
    %const-1 = tosa.const_shape {values = dense<[2, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
    %const-2 = tosa.const_shape {values = dense<-1> : tensor<2xindex>} : () -> !tosa.shape<2>
    %const-3 = tosa.const_shape {values = dense<1> : tensor<2xindex>} : () -> !tosa.shape<2>
    %result-4 = tosa.resize %input-0, %const-1, %const-2, %const-3 {mode = BILINEAR} : (tensor<1x2x1x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x5x3x1xi32>
    return %result-4 : tensor<1x5x3x1xi32>
  }
  func.func @main() -> (tensor<1x5x3x1xi32> {tosa.tensor_name = "result-4"}) {
    %input-0 = "tosa.const"() <{values = dense<[[[[102]], [[5]]]]> : tensor<1x2x1x1xi8>}> : () -> tensor<1x2x1x1xi8>
    %result-4 = call @reproducer(%input-0) : (tensor<1x2x1x1xi8>) -> tensor<1x5x3x1xi32>
    return %result-4 : tensor<1x5x3x1xi32>
  }
}
