// | The graph is valid, but the transform made an illegal graph [cast.supported_types].
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
// | illegal graph: CAST '4' (<text>:7:10)
// |   it does not support in_t = int16, out_t = int48  [cast.supported_types]
// |   7 |     %4 = tosa.cast %3 : (tensor<1x1x1x1x1xi16>) -> tensor<1x1x1x1x1xi48>
// |     |          ^
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-11', int48[1, 1, 1, 1]:
//   [[[[-20748]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%result-8: tensor<1x1x1x1xi16> {tosa.tensor_name = "result-8"}, %const-9: tensor<1x1x1x1xi8> {tosa.tensor_name = "const-9"}, %const-10: tensor<1xi48> {tosa.tensor_name = "const-10"}) -> (tensor<1x1x1x1xi48> {tosa.tensor_name = "result-11"}) {
    %const-1 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
    %const-5 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result-11 = tosa.depthwise_conv2d %result-8, %const-9, %const-10, %const-1, %const-5 {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i48, local_bound = true} : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
    return %result-11 : tensor<1x1x1x1xi48>
  }
  func.func @main() -> (tensor<1x1x1x1xi48> {tosa.tensor_name = "result-11"}) {
    %result-8 = "tosa.const"() <{values = dense<-1596> : tensor<1x1x1x1xi16>}> : () -> tensor<1x1x1x1xi16>
    %const-9 = "tosa.const"() <{values = dense<13> : tensor<1x1x1x1xi8>}> : () -> tensor<1x1x1x1xi8>
    %const-10 = "tosa.const"() <{values = dense<0> : tensor<1xi48>}> : () -> tensor<1xi48>
    %result-11 = call @reproducer(%result-8, %const-9, %const-10) : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>) -> tensor<1x1x1x1xi48>
    return %result-11 : tensor<1x1x1x1xi48>
  }
}
