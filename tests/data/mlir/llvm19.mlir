// The operators whose form changed with TOSA 1.0, as LLVM 19 spells them.
//
// The values after LOWERED are what LLVM 19's own lowering computes, which
// `python -m conformance.mlir.llvm19` confirms. Those after BY HAND it cannot compute, or gets wrong.

// -----
// LOWERED: 104 -80 97 -123 132 58 107 -65 223 501 -155 -1635
func.func @conv2d() -> tensor<1x2x3x2xi32> {
  %x = "tosa.const"() <{value = dense<[[[[1], [-2], [30]], [[4], [127], [-128]]]]> : tensor<1x2x3x1xi8>}> : () -> tensor<1x2x3x1xi8>
  %w = "tosa.const"() <{value = dense<[[[[1], [3]]], [[[-5], [7]]]]> : tensor<2x1x2x1xi8>}> : () -> tensor<2x1x2x1xi8>
  %b = "tosa.const"() <{value = dense<[100, -100]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %y = tosa.conv2d %x, %w, %b {dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>, quantization_info = #tosa.conv_quant<input_zp = -3, weight_zp = 2>} : (tensor<1x2x3x1xi8>, tensor<2x1x2x1xi8>, tensor<2xi32>) -> tensor<1x2x3x2xi32>
  return %y : tensor<1x2x3x2xi32>
}

// -----
// LOWERED: 3 -2.5 7 9 3.5 -14.875
func.func @conv2d_float() -> tensor<1x2x3x1xf32> {
  %x = "tosa.const"() <{value = dense<[[[[1.0], [-2.0], [3.5]], [[4.0], [0.25], [-8.0]]]]> : tensor<1x2x3x1xf32>}> : () -> tensor<1x2x3x1xf32>
  %w = "tosa.const"() <{value = dense<[[[[0.5], [2.0]]]]> : tensor<1x1x2x1xf32>}> : () -> tensor<1x1x2x1xf32>
  %b = "tosa.const"() <{value = dense<1.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %y = tosa.conv2d %x, %w, %b {dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>} : (tensor<1x2x3x1xf32>, tensor<1x1x2x1xf32>, tensor<1xf32>) -> tensor<1x2x3x1xf32>
  return %y : tensor<1x2x3x1xf32>
}

// -----
// LOWERED: 19 -34
func.func @conv3d() -> tensor<1x1x1x2x1xi32> {
  %x = "tosa.const"() <{value = dense<[[[[[1], [2]]], [[[-3], [4]]]]]> : tensor<1x2x1x2x1xi8>}> : () -> tensor<1x2x1x2x1xi8>
  %w = "tosa.const"() <{value = dense<[[[[[5]]], [[[-6]]]]]> : tensor<1x2x1x1x1xi8>}> : () -> tensor<1x2x1x1x1xi8>
  %b = "tosa.const"() <{value = dense<7> : tensor<1xi32>}> : () -> tensor<1xi32>
  %y = tosa.conv3d %x, %w, %b {dilation = array<i64: 1, 1, 1>, pad = array<i64: 0, 0, 0, 0, 0, 0>, stride = array<i64: 1, 1, 1>, quantization_info = #tosa.conv_quant<input_zp = -3, weight_zp = 2>} : (tensor<1x2x1x2x1xi8>, tensor<1x2x1x1x1xi8>, tensor<1xi32>) -> tensor<1x1x1x2x1xi32>
  return %y : tensor<1x1x1x2x1xi32>
}

// -----
// LOWERED: 104 -80 97 -123 132 58 107 -65 223 501 -155 -1635
func.func @depthwise_conv2d() -> tensor<1x2x3x2xi32> {
  %x = "tosa.const"() <{value = dense<[[[[1], [-2], [30]], [[4], [127], [-128]]]]> : tensor<1x2x3x1xi8>}> : () -> tensor<1x2x3x1xi8>
  %w = "tosa.const"() <{value = dense<[[[[1, -5]], [[3, 7]]]]> : tensor<1x2x1x2xi8>}> : () -> tensor<1x2x1x2xi8>
  %b = "tosa.const"() <{value = dense<[100, -100]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %y = tosa.depthwise_conv2d %x, %w, %b {dilation = array<i64: 1, 1>, pad = array<i64: 0, 0, 1, 0>, stride = array<i64: 1, 1>, quantization_info = #tosa.conv_quant<input_zp = -3, weight_zp = 2>} : (tensor<1x2x3x1xi8>, tensor<1x2x1x2xi8>, tensor<2xi32>) -> tensor<1x2x3x2xi32>
  return %y : tensor<1x2x3x2xi32>
}

// -----
// LOWERED: 96 -128 104 -80 99 -107 101 -95 100 -100
func.func @transpose_conv2d() -> tensor<1x1x5x2xi32> {
  %x = "tosa.const"() <{value = dense<[[[[1], [-2]]]]> : tensor<1x1x2x1xi8>}> : () -> tensor<1x1x2x1xi8>
  %w = "tosa.const"() <{value = dense<[[[[1], [3]]], [[[-5], [7]]]]> : tensor<2x1x2x1xi8>}> : () -> tensor<2x1x2x1xi8>
  %b = "tosa.const"() <{value = dense<[100, -100]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %y = tosa.transpose_conv2d %x, %w, %b {out_pad = array<i64: 0, 0, 0, 1>, out_shape = array<i64: 1, 1, 5, 2>, stride = array<i64: 1, 2>, quantization_info = #tosa.conv_quant<input_zp = -3, weight_zp = 2>} : (tensor<1x1x2x1xi8>, tensor<2x1x2x1xi8>, tensor<2xi32>) -> tensor<1x1x5x2xi32>
  return %y : tensor<1x1x5x2xi32>
}

// -----
// LOWERED: 68 -8 94 -78
func.func @fully_connected() -> tensor<2x2xi32> {
  %x = "tosa.const"() <{value = dense<[[1, 2, 3], [-4, 5, -6]]> : tensor<2x3xi8>}> : () -> tensor<2x3xi8>
  %w = "tosa.const"() <{value = dense<[[1, 0, -1], [7, 8, 9]]> : tensor<2x3xi8>}> : () -> tensor<2x3xi8>
  %b = "tosa.const"() <{value = dense<[100, -100]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %y = tosa.fully_connected %x, %w, %b {quantization_info = #tosa.conv_quant<input_zp = -3, weight_zp = 2>} : (tensor<2x3xi8>, tensor<2x3xi8>, tensor<2xi32>) -> tensor<2x2xi32>
  return %y : tensor<2x2xi32>
}

// -----
// LOWERED: -2.5 -2.5 2.25
func.func @fully_connected_float() -> tensor<1x3xf32> {
  %x = "tosa.const"() <{value = dense<[[1.5, -2.0]]> : tensor<1x2xf32>}> : () -> tensor<1x2xf32>
  %w = "tosa.const"() <{value = dense<[[1.0, 2.0], [3.0, 4.0], [0.5, 0.25]]> : tensor<3x2xf32>}> : () -> tensor<3x2xf32>
  %b = "tosa.const"() <{value = dense<[0.0, 1.0, 2.0]> : tensor<3xf32>}> : () -> tensor<3xf32>
  %y = tosa.fully_connected %x, %w, %b : (tensor<1x2xf32>, tensor<3x2xf32>, tensor<3xf32>) -> tensor<1x3xf32>
  return %y : tensor<1x3xf32>
}

// -----
// LOWERED: -108 15
func.func @matmul() -> tensor<1x1x2xi32> {
  %a = "tosa.const"() <{value = dense<[[[1, -2]]]> : tensor<1x1x2xi8>}> : () -> tensor<1x1x2xi8>
  %b = "tosa.const"() <{value = dense<[[[3, 4], [5, -6]]]> : tensor<1x2x2xi8>}> : () -> tensor<1x2x2xi8>
  %y = tosa.matmul %a, %b {quantization_info = #tosa.matmul_quant<a_zp = 10, b_zp = -1>} : (tensor<1x1x2xi8>, tensor<1x2x2xi8>) -> tensor<1x1x2xi32>
  return %y : tensor<1x1x2xi32>
}

// -----
// LOWERED: 8 -18 -74
func.func @avg_pool2d() -> tensor<1x1x3x1xi8> {
  %x = "tosa.const"() <{value = dense<[[[[1], [-2], [30]], [[4], [127], [-128]]]]> : tensor<1x2x3x1xi8>}> : () -> tensor<1x2x3x1xi8>
  %y = tosa.avg_pool2d %x {acc_type = i32, kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 1>, stride = array<i64: 1, 1>, quantization_info = #tosa.unary_quant<input_zp = 5, output_zp = -20>} : (tensor<1x2x3x1xi8>) -> tensor<1x1x3x1xi8>
  return %y : tensor<1x1x3x1xi8>
}

// -----
// LOWERED: 1 -1 30 4 127 -1
func.func @clamp() -> tensor<1x2x3x1xi8> {
  %x = "tosa.const"() <{value = dense<[[[[1], [-2], [30]], [[4], [127], [-128]]]]> : tensor<1x2x3x1xi8>}> : () -> tensor<1x2x3x1xi8>
  %y = tosa.clamp %x {max_fp = 2.5 : f32, max_int = 1000 : i64, min_fp = -1.0 : f32, min_int = -1 : i64} : (tensor<1x2x3x1xi8>) -> tensor<1x2x3x1xi8>
  return %y : tensor<1x2x3x1xi8>
}

// -----
// LOWERED: 1 -1 2.5 2.5 0.25 -1
func.func @clamp_float() -> tensor<1x2x3x1xf32> {
  %x = "tosa.const"() <{value = dense<[[[[1.0], [-2.0], [3.5]], [[4.0], [0.25], [-8.0]]]]> : tensor<1x2x3x1xf32>}> : () -> tensor<1x2x3x1xf32>
  %y = tosa.clamp %x {max_fp = 2.5 : f32, max_int = 1000 : i64, min_fp = -1.0 : f32, min_int = -1 : i64} : (tensor<1x2x3x1xf32>) -> tensor<1x2x3x1xf32>
  return %y : tensor<1x2x3x1xf32>
}

// -----
// LOWERED: 0 0.25 60000
func.func @clamp_half() -> tensor<3xf16> {
  %x = "tosa.const"() <{value = dense<[-1.0, 0.25, 60000.0]> : tensor<3xf16>}> : () -> tensor<3xf16>
  %y = tosa.clamp %x {max_fp = 3.40282347E+38 : f32, max_int = 0 : i64, min_fp = 0.0 : f32, min_int = 0 : i64} : (tensor<3xf16>) -> tensor<3xf16>
  return %y : tensor<3xf16>
}

// -----
// LOWERED: 3 -3
func.func @int_div() -> tensor<2xi32> {
  %a = "tosa.const"() <{value = dense<[7, -7]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %b = "tosa.const"() <{value = dense<2> : tensor<2xi32>}> : () -> tensor<2xi32>
  %y = tosa.int_div %a, %b : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// -----
// LOWERED: 2 -3503
func.func @mul() -> tensor<2xi32> {
  %a = "tosa.const"() <{value = dense<[3, -1001]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %b = "tosa.const"() <{value = dense<[1, 7]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %y = tosa.mul %a, %b {shift = 1 : i8} : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %y : tensor<2xi32>
}

// -----
// LOWERED: 11 22 33 14 25 36
func.func @add_of_two_ranks() -> tensor<2x3xi32> {
  %a = "tosa.const"() <{value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>}> : () -> tensor<2x3xi32>
  %b = "tosa.const"() <{value = dense<[10, 20, 30]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %y = tosa.add %a, %b : (tensor<2x3xi32>, tensor<3xi32>) -> tensor<2x3xi32>
  return %y : tensor<2x3xi32>
}

// -----
// LOWERED: 24 27 -5 21 -102 127
func.func @negate() -> tensor<1x2x3x1xi8> {
  %x = "tosa.const"() <{value = dense<[[[[1], [-2], [30]], [[4], [127], [-128]]]]> : tensor<1x2x3x1xi8>}> : () -> tensor<1x2x3x1xi8>
  %y = tosa.negate %x {quantization_info = #tosa.unary_quant<input_zp = 5, output_zp = 20>} : (tensor<1x2x3x1xi8>) -> tensor<1x2x3x1xi8>
  return %y : tensor<1x2x3x1xi8>
}

// -----
// LOWERED: 3 -12
func.func @reduce_prod() -> tensor<2x1xf32> {
  %x = "tosa.const"() <{value = dense<[[1.5, 2.0], [-3.0, 4.0]]> : tensor<2x2xf32>}> : () -> tensor<2x2xf32>
  %y = tosa.reduce_prod %x {axis = 1 : i32} : (tensor<2x2xf32>) -> tensor<2x1xf32>
  return %y : tensor<2x1xf32>
}

// -----
// LOWERED: 0 1 2 0 0 0
func.func @pad() -> tensor<2x3xi8> {
  %x = "tosa.const"() <{value = dense<[[1, 2]]> : tensor<1x2xi8>}> : () -> tensor<1x2xi8>
  %p = "tosa.const"() <{value = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}> : () -> tensor<2x2xi64>
  %y = tosa.pad %x, %p : (tensor<1x2xi8>, tensor<2x2xi64>) -> tensor<2x3xi8>
  return %y : tensor<2x3xi8>
}

// -----
// LOWERED: -7 1 2 -7 -7 -7
func.func @pad_with_zero_point() -> tensor<2x3xi8> {
  %x = "tosa.const"() <{value = dense<[[1, 2]]> : tensor<1x2xi8>}> : () -> tensor<1x2xi8>
  %p = "tosa.const"() <{value = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}> : () -> tensor<2x2xi64>
  %y = tosa.pad %x, %p {quantization_info = #tosa.pad_quant<input_zp = -7>} : (tensor<1x2xi8>, tensor<2x2xi64>) -> tensor<2x3xi8>
  return %y : tensor<2x3xi8>
}

// -----
// LOWERED: 9 1 2 9 9 9
func.func @pad_with_value() -> tensor<2x3xi8> {
  %x = "tosa.const"() <{value = dense<[[1, 2]]> : tensor<1x2xi8>}> : () -> tensor<1x2xi8>
  %p = "tosa.const"() <{value = dense<[[0, 1], [1, 0]]> : tensor<2x2xi64>}> : () -> tensor<2x2xi64>
  %v = "tosa.const"() <{value = dense<9> : tensor<i8>}> : () -> tensor<i8>
  %y = tosa.pad %x, %p, %v {quantization_info = #tosa.pad_quant<input_zp = -7>} : (tensor<1x2xi8>, tensor<2x2xi64>, tensor<i8>) -> tensor<2x3xi8>
  return %y : tensor<2x3xi8>
}

// -----
// LOWERED: 1 2 3 4 5 6
func.func @reshape() -> tensor<3x2xi32> {
  %x = "tosa.const"() <{value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>}> : () -> tensor<2x3xi32>
  %y = tosa.reshape %x {new_shape = array<i64: 3, 2>} : (tensor<2x3xi32>) -> tensor<3x2xi32>
  return %y : tensor<3x2xi32>
}

// -----
// BY HAND: 1 2 3 4 5 6
// The lowering crashes.
func.func @reshape_with_open_size() -> tensor<3x2xi32> {
  %x = "tosa.const"() <{value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>}> : () -> tensor<2x3xi32>
  %y = tosa.reshape %x {new_shape = array<i64: -1, 2>} : (tensor<2x3xi32>) -> tensor<3x2xi32>
  return %y : tensor<3x2xi32>
}

// -----
// LOWERED: 5 6
func.func @slice() -> tensor<1x2xi32> {
  %x = "tosa.const"() <{value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>}> : () -> tensor<2x3xi32>
  %y = tosa.slice %x {size = array<i64: 1, 2>, start = array<i64: 1, 1>} : (tensor<2x3xi32>) -> tensor<1x2xi32>
  return %y : tensor<1x2xi32>
}

// -----
// BY HAND: 5 6
// The lowering refuses -1 for a result of known size.
func.func @slice_with_open_size() -> tensor<1x2xi32> {
  %x = "tosa.const"() <{value = dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi32>}> : () -> tensor<2x3xi32>
  %y = tosa.slice %x {size = array<i64: 1, -1>, start = array<i64: 1, 1>} : (tensor<2x3xi32>) -> tensor<1x2xi32>
  return %y : tensor<1x2xi32>
}

// -----
// LOWERED: 1 2 1 2 1 2 1 2
func.func @tile() -> tensor<2x4xi8> {
  %x = "tosa.const"() <{value = dense<[[1, 2]]> : tensor<1x2xi8>}> : () -> tensor<1x2xi8>
  %y = tosa.tile %x {multiples = array<i64: 2, 2>} : (tensor<1x2xi8>) -> tensor<2x4xi8>
  return %y : tensor<2x4xi8>
}

// -----
// LOWERED: 1 4 2 5 3 6
func.func @transpose() -> tensor<3x1x2xi32> {
  %x = "tosa.const"() <{value = dense<[[[1, 2, 3], [4, 5, 6]]]> : tensor<1x2x3xi32>}> : () -> tensor<1x2x3xi32>
  %p = "tosa.const"() <{value = dense<[2, 0, 1]> : tensor<3xi32>}> : () -> tensor<3xi32>
  %y = tosa.transpose %x, %p : (tensor<1x2x3xi32>, tensor<3xi32>) -> tensor<3x1x2xi32>
  return %y : tensor<3x1x2xi32>
}

// -----
// LOWERED: 2 -1 -4 28 60 8 131 254 -1 -256
func.func @resize_bilinear() -> tensor<1x2x5x1xi32> {
  %x = "tosa.const"() <{value = dense<[[[[1], [-2], [30]], [[4], [127], [-128]]]]> : tensor<1x2x3x1xi8>}> : () -> tensor<1x2x3x1xi8>
  %y = tosa.resize %x {border = array<i64: 0, 0>, mode = "BILINEAR", offset = array<i64: 0, 0>, scale = array<i64: 1, 1, 2, 1>} : (tensor<1x2x3x1xi8>) -> tensor<1x2x5x1xi32>
  return %y : tensor<1x2x5x1xi32>
}

// -----
// LOWERED: 1 -2 -2 30 30 4 127 127 -128 -128
func.func @resize_nearest_neighbor() -> tensor<1x2x5x1xi8> {
  %x = "tosa.const"() <{value = dense<[[[[1], [-2], [30]], [[4], [127], [-128]]]]> : tensor<1x2x3x1xi8>}> : () -> tensor<1x2x3x1xi8>
  %y = tosa.resize %x {border = array<i64: 0, 0>, mode = "NEAREST_NEIGHBOR", offset = array<i64: 0, 0>, scale = array<i64: 1, 1, 2, 1>} : (tensor<1x2x3x1xi8>) -> tensor<1x2x5x1xi8>
  return %y : tensor<1x2x5x1xi8>
}

// -----
// LOWERED: -5 -5 -6 127
func.func @rescale() -> tensor<2x2xi8> {
  %x = "tosa.const"() <{value = dense<[[1, 1], [-3, 1000]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %y = tosa.rescale %x {double_round = false, input_zp = 0 : i32, multiplier = array<i32: 1073741824, 1518500250>, output_zp = -5 : i32, per_channel = true, scale32 = true, shift = array<i8: 32, 33>} : (tensor<2x2xi32>) -> tensor<2x2xi8>
  return %y : tensor<2x2xi8>
}

// -----
// LOWERED: -4 -5 -6 127
func.func @rescale_double_round() -> tensor<2x2xi8> {
  %x = "tosa.const"() <{value = dense<[[1, 1], [-3, 1000]]> : tensor<2x2xi32>}> : () -> tensor<2x2xi32>
  %y = tosa.rescale %x {double_round = true, input_zp = 0 : i32, multiplier = array<i32: 1073741824, 1518500250>, output_zp = -5 : i32, per_channel = true, scale32 = true, shift = array<i8: 32, 33>} : (tensor<2x2xi32>) -> tensor<2x2xi8>
  return %y : tensor<2x2xi8>
}

// -----
// LOWERED: -153 4 159
func.func @rescale_scale16() -> tensor<3xi16> {
  %x = "tosa.const"() <{value = dense<[-128, 0, 127]> : tensor<3xi8>}> : () -> tensor<3xi8>
  %y = tosa.rescale %x {double_round = false, input_zp = -3 : i32, multiplier = array<i32: 20000>, output_zp = 0 : i32, per_channel = false, scale32 = false, shift = array<i8: 14>} : (tensor<3xi8>) -> tensor<3xi16>
  return %y : tensor<3xi16>
}

// -----
// LOWERED: -128 -28 72
func.func @rescale_from_unsigned() -> tensor<3xi8> {
  %x = "tosa.const"() <{value = dense<[0, 100, 200]> : tensor<3xui8>}> : () -> tensor<3xui8>
  %y = tosa.rescale %x {double_round = false, input_zp = 128 : i32, multiplier = array<i32: 1073741824>, output_zp = 0 : i32, per_channel = false, scale32 = true, shift = array<i8: 30>} : (tensor<3xui8>) -> tensor<3xi8>
  return %y : tensor<3xi8>
}

// -----
// LOWERED: 72 205 255
func.func @rescale_to_unsigned() -> tensor<3xui8> {
  %x = "tosa.const"() <{value = dense<[-128, 5, 127]> : tensor<3xi8>}> : () -> tensor<3xi8>
  %y = tosa.rescale %x {double_round = false, input_zp = 0 : i32, multiplier = array<i32: 1073741824>, output_zp = 200 : i32, per_channel = false, scale32 = true, shift = array<i8: 30>} : (tensor<3xi8>) -> tensor<3xui8>
  return %y : tensor<3xui8>
}

// -----
// LOWERED: 6 8
func.func @cond_if() -> tensor<2xi32> {
  %x = "tosa.const"() <{value = dense<[3, 4]> : tensor<2xi32>}> : () -> tensor<2xi32>
  %c = "tosa.const"() <{value = dense<false> : tensor<i1>}> : () -> tensor<i1>
  %y = tosa.cond_if %c -> (tensor<2xi32>) {
    tosa.yield %x : tensor<2xi32>
  } else {
    %twice = tosa.add %x, %x : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
    tosa.yield %twice : tensor<2xi32>
  }
  return %y : tensor<2xi32>
}

// -----
// BY HAND: 2 5
// The lowering has no place for a variable within a function.
func.func @variable() -> tensor<2xf32> {
  tosa.variable @sum = dense<[1.0, 2.5]> : tensor<2xf32>
  %old = tosa.variable.read @sum : tensor<2xf32>
  %new = tosa.add %old, %old : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  tosa.variable.write @sum, %new : tensor<2xf32>
  %y = tosa.variable.read @sum : tensor<2xf32>
  return %y : tensor<2xf32>
}
