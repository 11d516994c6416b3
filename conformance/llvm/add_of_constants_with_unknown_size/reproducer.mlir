// | The graph is valid, but the back end reported a crash.
// | Found on: MLIR 22.1.8
// | program.mlir:28:18: error: 'memref.global' op type should be static shaped memref, but got 'memref<1x1x?x8xf16>'
// |     %result-11 = tosa.add %const-9, %const-10 : (tensor<1x1x1x8xf16>, tensor<1x1x1x1xf16>) -> tensor<1x1x?x8xf16>
// |                  ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-11', fp16[1, 1, 1, 8]:
//   [[[[-1.0, -1.0, -1.0, -1.0, -1.0, -1.0, -1.0, -1.0]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer() -> (tensor<1x1x?x8xf16> {tosa.tensor_name = "result-11"}) {
    %const-9 = "tosa.const"() <{values = dense<0.0> : tensor<1x1x1x8xf16>}> : () -> tensor<1x1x1x8xf16>
    %const-10 = "tosa.const"() <{values = dense<-1.0> : tensor<1x1x1x1xf16>}> : () -> tensor<1x1x1x1xf16>
    %result-11 = tosa.add %const-9, %const-10 : (tensor<1x1x1x8xf16>, tensor<1x1x1x1xf16>) -> tensor<1x1x?x8xf16>
    return %result-11 : tensor<1x1x?x8xf16>
  }
  func.func @main() -> (tensor<1x1x?x8xf16> {tosa.tensor_name = "result-11"}) {
    %result-11 = call @reproducer() : () -> tensor<1x1x?x8xf16>
    return %result-11 : tensor<1x1x?x8xf16>
  }
}
