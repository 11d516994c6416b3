// | The graph is valid, but the answer was a refusal.
// | Found on: MLIR 22.1.8
// | test.mlir:5:17: error: 'tosa.pad' op failed shape type level check: '!tosa.shape<8>' exceeds MAX_RANK
// |     %result-3 = tosa.pad %input-0, %const-1, %const-2 : (tensor<1x1x1x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x1x1x1xi8>
// |                 ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-3', int8[1, 1, 1, 1]:
//   [[[[-60]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}) -> (tensor<1x1x1x1xi8> {tosa.tensor_name = "result-3"}) {
    %const-1 = tosa.const_shape {values = dense<0> : tensor<8xindex>} : () -> !tosa.shape<8>
    %const-2 = "tosa.const"() <{values = dense<-128> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result-3 = tosa.pad %input-0, %const-1, %const-2 : (tensor<1x1x1x1xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x1x1x1xi8>
    return %result-3 : tensor<1x1x1x1xi8>
  }
  func.func @main() -> (tensor<1x1x1x1xi8> {tosa.tensor_name = "result-3"}) {
    %input-0 = "tosa.const"() <{values = dense<-60> : tensor<1x1x1x1xi8>}> : () -> tensor<1x1x1x1xi8>
    %result-3 = call @reproducer(%input-0) : (tensor<1x1x1x1xi8>) -> tensor<1x1x1x1xi8>
    return %result-3 : tensor<1x1x1x1xi8>
  }
}
