// | The graph is valid, but the transform ended with an error.
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
// | test.mlir:5:18: error: 'tosa.pad' op expect input and output to have same element type, got 'i16' and 'i8'
// |     %result-12 = tosa.transpose_conv2d %result-8, %input-9, %const-10, %const-7, %const-11 {out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>, acc_type = i48, local_bound = true} : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
// |                  ^
// | test.mlir:5:18: note: see current operation: %10 = "tosa.pad"(%arg1, %8, %9) : (tensor<1x1x1x1xi8>, !tosa.shape<8>, tensor<1xi16>) -> tensor<1x2x2x1xi8>
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-12', int48[1, 1, 1, 1]:
//   [[[[-14903470]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%result-8: tensor<1x1x1x1xi16> {tosa.tensor_name = "result-8"}, %input-9: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-9"}, %const-10: tensor<1xi48> {tosa.tensor_name = "const-10"}) -> (tensor<1x1x1x1xi48> {tosa.tensor_name = "result-12"}) {
    %const-7 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
    %const-11 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result-12 = tosa.transpose_conv2d %result-8, %input-9, %const-10, %const-7, %const-11 {out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 2>, acc_type = i48, local_bound = true} : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
    return %result-12 : tensor<1x1x1x1xi48>
  }
  func.func @main() -> (tensor<1x1x1x1xi48> {tosa.tensor_name = "result-12"}) {
    %result-8 = "tosa.const"() <{values = dense<10760> : tensor<1x1x1x1xi16>}> : () -> tensor<1x1x1x1xi16>
    %input-9 = "tosa.const"() <{values = dense<-88> : tensor<1x1x1x1xi8>}> : () -> tensor<1x1x1x1xi8>
    %const-10 = "tosa.const"() <{values = dense<-13956590> : tensor<1xi48>}> : () -> tensor<1xi48>
    %result-12 = call @reproducer(%result-8, %input-9, %const-10) : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>) -> tensor<1x1x1x1xi48>
    return %result-12 : tensor<1x1x1x1xi48>
  }
}
