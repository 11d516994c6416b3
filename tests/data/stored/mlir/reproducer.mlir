// | A node breaks the specification's rule, on the inputs that the implementation itself produced.
// | Found on: wrong
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'size', int32[2]:
//   [3, 4]
//
// Actual 'size', int32[2]:
//   [-3, 4]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%x: tensor<2xi32> {tosa.tensor_name = "x"}) -> (tensor<2xi32> {tosa.tensor_name = "size"}) {
    %size = tosa.abs %x : (tensor<2xi32>) -> tensor<2xi32>
    return %size : tensor<2xi32>
  }
  func.func @main() -> (tensor<2xi32> {tosa.tensor_name = "size"}) {
    %x = "tosa.const"() <{values = dense<[-3, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
    %size = call @reproducer(%x) : (tensor<2xi32>) -> tensor<2xi32>
    return %size : tensor<2xi32>
  }
}
