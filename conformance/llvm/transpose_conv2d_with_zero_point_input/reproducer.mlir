// | The graph is valid, but the back end reported a crash.
// | Found on: MLIR 22.1.8
// | mlir-opt failed, and printed nothing
//
// @main calls @reproducer on the inputs. To see the right outputs:
//   tosa-oracle run reproducer.mlir --print
//
// Expected 'result-5', int48[1, 1, 1, 1]:
//   [[[[8537591]]]]

module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @reproducer(%input-0: tensor<1x1x1x1xi16> {tosa.tensor_name = "input-0"}, %input-1: tensor<1x1x1x1xi8> {tosa.tensor_name = "input-1"}, %input-2: tensor<1xi48> {tosa.tensor_name = "input-2"}, %input-3: tensor<1xi16> {tosa.tensor_name = "input-3"}, %input-4: tensor<1xi8> {tosa.tensor_name = "input-4"}) -> (tensor<1x1x1x1xi48> {tosa.tensor_name = "result-5"}) {
    %result-5 = tosa.transpose_conv2d %input-0, %input-1, %input-2, %input-3, %input-4 {out_pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 2, 1>, acc_type = i48, local_bound = false} : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
    return %result-5 : tensor<1x1x1x1xi48>
  }
  func.func @main() -> (tensor<1x1x1x1xi48> {tosa.tensor_name = "result-5"}) {
    %input-0 = "tosa.const"() <{values = dense<-15799> : tensor<1x1x1x1xi16>}> : () -> tensor<1x1x1x1xi16>
    %input-1 = "tosa.const"() <{values = dense<66> : tensor<1x1x1x1xi8>}> : () -> tensor<1x1x1x1xi8>
    %input-2 = "tosa.const"() <{values = dense<9580325> : tensor<1xi48>}> : () -> tensor<1xi48>
    %input-3 = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
    %input-4 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result-5 = call @reproducer(%input-0, %input-1, %input-2, %input-3, %input-4) : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
    return %result-5 : tensor<1x1x1x1xi48>
  }
}
