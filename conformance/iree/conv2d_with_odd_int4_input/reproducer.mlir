// | The graph is valid, but the back end reported a crash.
// | Found on: IREE 3.14.0
// |  {tosa.tensor_name = "result-5"}) {
// |   ^
// | test.mlir:2:3: error: 'stream.tensor.sizeof' op failed to calculate total byte count: 'tensor<1x1x1x1xi4>' does not have integral number of total bytes
// |   func.func @main(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi4> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi32> {tosa.tensor_name = "input-2"}) -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
// |   ^
// | test.mlir:5:17: error: 'stream.tensor.sizeof' op failed to calculate total byte count: 'tensor<i4>' does not have integral number of total bytes
// |     %result-5 = tosa.conv2d %input-0, %input-1, %input-2, %const-3, %const-4 pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(i32) local_bound(false) : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi4>, tensor<1xi32>, tensor<1xi8>, tensor<1xi4>) -> tensor<1x1x1x1xi32>
// |                 ^
// | test.mlir:2:3: note: called from
// |   func.func @main(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi4> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi32> {tosa.tensor_name = "input-2"}) -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
// |   ^
// | test.mlir:2:3: error: 'stream.tensor.sizeof' op failed to calculate total byte count: 'tensor<1x1x1x1xi4>' does not have integral number of total bytes
// |   func.func @main(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi4> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi32> {tosa.tensor_name = "input-2"}) -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
// |   ^
// | test.mlir:5:17: error: 'stream.tensor.sizeof' op failed to calculate total byte count: 'tensor<i4>' does not have integral number of total bytes
// |     %result-5 = tosa.conv2d %input-0, %input-1, %input-2, %const-3, %const-4 pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(i32) local_bound(false) : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi4>, tensor<1xi32>, tensor<1xi8>, tensor<1xi4>) -> tensor<1x1x1x1xi32>
// |                 ^
// | test.mlir:2:3: note: called from
// |   func.func @main(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi4> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi32> {tosa.tensor_name = "input-2"}) -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
// |   ^
// | test.mlir:2:3: error: 'stream.tensor.sizeof' op failed to calculate total byte count: 'tensor<1x1x1x1xi4>' does not have integral number of total bytes
// |   func.func @main(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi4> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi32> {tosa.tensor_name = "input-2"}) -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
// |   ^
// | test.mlir:5:17: error: 'stream.tensor.sizeof' op failed to calculate total byte count: 'tensor<i4>' does not have integral number of total bytes
// |     %result-5 = tosa.conv2d %input-0, %input-1, %input-2, %const-3, %const-4 pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(i32) local_bound(false) : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi4>, tensor<1xi32>, tensor<1xi8>, tensor<1xi4>) -> tensor<1x1x1x1xi32>
// |                 ^
// | test.mlir:2:3: note: called from
// |   func.func @main(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi4> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi32> {tosa.tensor_name = "input-2"}) -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
// |   ^
// | test.mlir:2:3: error: 'stream.tensor.sizeof' op failed to calculate total byte count: 'tensor<1x1x1x1xi4>' does not have integral number of total bytes
// |   func.func @main(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi4> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi32> {tosa.tensor_name = "input-2"}) -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
// |   ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-5', int32[1, 1, 1, 1]:
//   [[[[521]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi4> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi32> {tosa.tensor_name = "input-2"}) -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
    %const-3 = tosa.const values(dense<0> : tensor<1xi8>) : () -> tensor<1xi8>
    %const-4 = tosa.const values(dense<0> : tensor<1xi4>) : () -> tensor<1xi4>
    %result-5 = tosa.conv2d %input-0, %input-1, %input-2, %const-3, %const-4 pad([0, 0, 0, 0]) stride([1, 1]) dilation([1, 1]) acc_type(i32) local_bound(false) : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi4>, tensor<1xi32>, tensor<1xi8>, tensor<1xi4>) -> tensor<1x1x1x1xi32>
    return %result-5 : tensor<1x1x1x1xi32>
  }
  func.func @main() -> (tensor<1x1x1x1xi32> {tosa.tensor_name = "result-5"}) {
    %input-0 = tosa.const values(dense<-41> : tensor<1x1x1x1xi8>) : () -> tensor<1x1x1x1xi8>
    %input-1 = tosa.const values(dense<7> : tensor<1x1x1x1xi4>) : () -> tensor<1x1x1x1xi4>
    %input-2 = tosa.const values(dense<808> : tensor<1xi32>) : () -> tensor<1xi32>
    %result-5 = call @reproducer(%input-0, %input-1, %input-2) : (tensor<1x1x1x1xi8>, tensor<1x1x1x1xi4>, tensor<1xi32>) -> tensor<1x1x1x1xi32>
    return %result-5 : tensor<1x1x1x1xi32>
  }
}
