// | The graph is valid, but the back end reported a crash.
// | Found on: MLIR 22.1.8
// | program.mlir:66:17: error: 'tosa.pad' op expect input and output to have same element type, got 'i32' and 'i8'
// |     %result-5 = tosa.depthwise_conv2d %input-0, %const-1, %const-2, %const-3, %const-3 {pad = array<i64: 0, 0, 0, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32, local_bound = false} : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x2x1xi32>
// |                 ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-5', int32[1, 1, 2, 1]:
//   [[[[-37350],
//      [-35166]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %const-1: tensor<1x1x1x1xi8> {tosa.tensor_name = "const-1"}, %const-2: tensor<1xi32> {tosa.tensor_name = "const-2"}) -> (tensor<1x1x2x1xi32> {tosa.tensor_name = "result-5"}) {
    %const-3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result-5 = tosa.depthwise_conv2d %input-0, %const-1, %const-2, %const-3, %const-3 {pad = array<i64: 0, 0, 0, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i32, local_bound = false} : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x1x2x1xi32>
    return %result-5 : tensor<1x1x2x1xi32>
  }
  func.func @main() -> (tensor<1x1x2x1xi32> {tosa.tensor_name = "result-5"}) {
    %input-0 = "tosa.const"() <{values = dense<26> : tensor<1x1x1x1xi8>}> : () -> tensor<1x1x1x1xi8>
    %const-1 = "tosa.const"() <{values = dense<-84> : tensor<1x1x1x1xi8>}> : () -> tensor<1x1x1x1xi8>
    %const-2 = "tosa.const"() <{values = dense<-35166> : tensor<1xi32>}> : () -> tensor<1xi32>
    %result-5 = call @reproducer(%input-0, %const-1, %const-2) : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi8>, tensor<1xi32>) -> tensor<1x1x2x1xi32>
    return %result-5 : tensor<1x1x2x1xi32>
  }
}
