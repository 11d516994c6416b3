// | The graph is valid, but the transform ended with an error.
// | Found on: mlir-opt --mlir-disable-threading --tosa-optional-decompositions {mlir} (transform)
// | test.mlir:8:18: error: 'tosa.rescale' op expect shape of { -9223372036854775808 } for multiplier input, got { 1 }
// |     %result-15 = tosa.rescale %result-10, %const-11, %const-12, %const-13, %const-14 {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false} : (tensor<?x?x?xi32>, tensor<1xi16>, tensor<1xi8>, tensor<1xi32>, tensor<1xi16>) -> tensor<?x?x?xi16>
// |                  ^
// | test.mlir:8:18: note: see current operation: %5 = "tosa.rescale"(%0, %1, %2, %3, %4) <{input_unsigned = false, output_unsigned = false, per_channel = true, rounding_mode = #tosa.rounding_mode<SINGLE_ROUND>, scale32 = false}> : (tensor<?x?x?xi32>, tensor<1xi16>, tensor<1xi8>, tensor<1xi32>, tensor<1xi16>) -> tensor<?x?x?xi16>
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-10', int32[1, 1, 1]:
//   [[[-31]]]
//
// Expected 'result-15', int16[1, 1, 1]:
//   [[[-15808]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%result-9: tensor<?x?x?xi8> {tosa.tensor_name = "result-9"}) -> (tensor<?x?x?xi32> {tosa.tensor_name = "result-10"}, tensor<?x?x?xi16> {tosa.tensor_name = "result-15"}) {
    %result-10 = tosa.cast %result-9 : (tensor<?x?x?xi8>) -> tensor<?x?x?xi32>
    %const-11 = "tosa.const"() <{values = dense<32635> : tensor<1xi16>}> : () -> tensor<1xi16>
    %const-12 = "tosa.const"() <{values = dense<6> : tensor<1xi8>}> : () -> tensor<1xi8>
    %const-13 = "tosa.const"() <{values = dense<0> : tensor<1xi32>}> : () -> tensor<1xi32>
    %const-14 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
    %result-15 = tosa.rescale %result-10, %const-11, %const-12, %const-13, %const-14 {scale32 = false, rounding_mode = SINGLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false} : (tensor<?x?x?xi32>, tensor<1xi16>, tensor<1xi8>, tensor<1xi32>, tensor<1xi16>) -> tensor<?x?x?xi16>
    return %result-10, %result-15 : tensor<?x?x?xi32>, tensor<?x?x?xi16>
  }
  func.func @main() -> (tensor<?x?x?xi32> {tosa.tensor_name = "result-10"}, tensor<?x?x?xi16> {tosa.tensor_name = "result-15"}) {
    %result-9 = "tosa.const"() <{values = dense<-31> : tensor<1x1x1xi8>}> : () -> tensor<1x1x1xi8>
    %result-9_2 = "tensor.cast"(%result-9) : (tensor<1x1x1xi8>) -> tensor<?x?x?xi8>
    %result-10, %result-15 = call @reproducer(%result-9_2) : (tensor<?x?x?xi8>) -> (tensor<?x?x?xi32>, tensor<?x?x?xi16>)
    return %result-10, %result-15 : tensor<?x?x?xi32>, tensor<?x?x?xi16>
  }
}
