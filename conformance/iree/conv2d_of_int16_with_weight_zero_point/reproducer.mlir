module attributes {tosa.fbs_version = "1.0.0"} {
  func.func @main(%input: tensor<1x1x1x1xi16> {tosa.tensor_name = "input"}) -> (tensor<1x1x1x1xi48> {tosa.tensor_name = "result"}) {
    %weight = "tosa.const"() <{values = dense<94> : tensor<1x1x1x1xi8>}> : () -> tensor<1x1x1x1xi8>
    %bias = "tosa.const"() <{values = dense<1> : tensor<1xi48>}> : () -> tensor<1xi48>
    %input_zp = "tosa.const"() <{values = dense<0> : tensor<1xi16>}> : () -> tensor<1xi16>
    %weight_zp = "tosa.const"() <{values = dense<-26> : tensor<1xi8>}> : () -> tensor<1xi8>
    %result = tosa.conv2d %input, %weight, %bias, %input_zp, %weight_zp {pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>, acc_type = i48} : (tensor<1x1x1x1xi16>, tensor<1x1x1x1xi8>, tensor<1xi48>, tensor<1xi16>, tensor<1xi8>) -> tensor<1x1x1x1xi48>
    return %result : tensor<1x1x1x1xi48>
  }
}
