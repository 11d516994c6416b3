// | The graph is valid, but the transform made an illegal graph [transpose.supported_types].
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
// | illegal graph: TRANSPOSE '8' (<text>:11:10)
// |   it does not support in_out_t = int4  [transpose.supported_types]
// |   11 |     %8 = tosa.transpose %7 {perms = array<i32: 2, 4, 0, 1, 3, 5>} : (tensor<1x1x2x1x2x1xi4>) -> tensor<2x2x1x1x1x1xi4>
// |      |          ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-5', int32[1, 2, 2, 1]:
//   [[[[81],
//      [-84]],
//     [[66],
//      [-9]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-0"}, %const-2: tensor<1xi32> {tosa.tensor_name = "const-2"}) -> (tensor<1x2x2x1xi32> {tosa.tensor_name = "result-5"}) {
    %const-1 = "tosa.const"() <{values = dense<[[[[5], [-6]], [[4], [-1]]]]> : tensor<1x2x2x1xi4>}> : () -> tensor<1x2x2x1xi4>
    %const-3 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %const-4 = "tosa.const"() <{values = dense<0> : tensor<1xi4>}> : () -> tensor<1xi4>
    %result-5 = tosa.transpose_conv2d %input-0, %const-1, %const-2, %const-3, %const-4 {out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>, acc_type = i32, local_bound = false} : (tensor<1x1x1x1xi8>, tensor<1x2x2x1xi4>, tensor<1xi32>, tensor<1xi8>, tensor<1xi4>) -> tensor<1x2x2x1xi32>
    return %result-5 : tensor<1x2x2x1xi32>
  }
  func.func @main() -> (tensor<1x2x2x1xi32> {tosa.tensor_name = "result-5"}) {
    %input-0 = "tosa.const"() <{values = dense<15> : tensor<1x1x1x1xi8>}> : () -> tensor<1x1x1x1xi8>
    %const-2 = "tosa.const"() <{values = dense<6> : tensor<1xi32>}> : () -> tensor<1xi32>
    %result-5 = call @reproducer(%input-0, %const-2) : (tensor<1x1x1x1xi8>, tensor<1xi32>) -> tensor<1x2x2x1xi32>
    return %result-5 : tensor<1x2x2x1xi32>
  }
}
