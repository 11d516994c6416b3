// Generated from tosa.fbs by tools/generate_schema.py. Do not edit.

table! { Version;
    "_major" major: i32,
    "_minor" minor: i32,
    "_patch" patch: i32,
    "_draft" draft: bool,
}

table! { SoftwareVersion;
    "_major" major: i32,
    "_minor" minor: i32,
    "_micro" micro: i32,
    "_modifier" modifier: String,
}

table! { SerializationCompatibility;
    "min_reader_version" min_reader_version: SoftwareVersion,
    "features" features: u64,
}

table! { TosaGraph;
    "version" version: Version,
    "regions" regions: Vec<TosaRegion>,
    "software_version" software_version: SoftwareVersion,
    "compatibility" compatibility: SerializationCompatibility,
}

table! { TosaRegion;
    "name" name: String,
    "blocks" blocks: Vec<TosaBasicBlock>,
}

table! { TosaBasicBlock;
    "name" name: String,
    "operators" operators: Vec<TosaOperator>,
    "tensors" tensors: Vec<TosaTensor>,
    "inputs" inputs: Vec<String>,
    "outputs" outputs: Vec<String>,
    "shapes" shapes: Vec<TosaShape>,
}

table! { TosaOperator;
    "op" op: Choice<Op>,
    "attribute_type" attribute_type: Choice<AttributeType>,
    "attribute" attribute: Box<Attribute>,
    "inputs" inputs: Vec<String>,
    "outputs" outputs: Vec<String>,
    "location" location: OpLocation,
}

table! { OpLocation;
    "text" text: String,
}

table! { TosaTensor;
    "name" name: String,
    "shape" shape: Vec<i32>,
    "type" dtype: Choice<DType>,
    "data" data: Bytes,
    "variable" variable: bool,
    "is_unranked" is_unranked: bool,
    "variable_name" variable_name: String,
    "offset" offset: u64,
    "size" size: u64,
    "scale_type" scale_type: Choice<DType>,
    "scale_data" scale_data: Bytes,
    "block_shape" block_shape: Choice<BlockShape>,
    "scale_offset" scale_offset: u64,
    "scale_size" scale_size: u64,
}

table! { TosaShape;
    "name" name: String,
    "rank" rank: u32,
    "data" data: Bytes,
}

// The fields of all the union's tables together.
table! { Attribute;
    "axis" axis: i32,
    "nan_mode" nan_mode: Choice<NanPropagationMode>,
    "kernel" kernel: Vec<i32>,
    "stride" stride: Vec<i32>,
    "pad" pad: Vec<i32>,
    "acc_type" acc_type: Choice<DType>,
    "dilation" dilation: Vec<i32>,
    "local_bound" local_bound: bool,
    "inverse" inverse: bool,
    "out_pad" out_pad: Vec<i32>,
    "min_val" min_val: Bytes,
    "max_val" max_val: Bytes,
    "round" round: bool,
    "perms" perms: Vec<i32>,
    "mode" mode: Choice<ResizeMode>,
    "input_unsigned" input_unsigned: bool,
    "scale32" scale32: bool,
    "rounding_mode" rounding_mode: Choice<RoundingMode>,
    "per_channel" per_channel: bool,
    "output_unsigned" output_unsigned: bool,
    "operator_name" operator_name: String,
    "domain_name" domain_name: String,
    "implementation_attrs" implementation_attrs: Bytes,
    "then_graph" then_graph: String,
    "else_graph" else_graph: String,
    "cond_graph" cond_graph: String,
    "body_graph" body_graph: String,
    "block_size" block_size: Choice<BlockSize>,
    "allow_broadcast" allow_broadcast: bool,
}

/// The slots of each of the union's tables, by its code.
pub(super) const ATTRIBUTE_SLOTS: &[&[&str]] = &[
    &[], // NONE
    &["axis", "nan_mode"], // ArgMaxAttribute
    &["kernel", "stride", "pad", "acc_type"], // AvgPool2dAttribute
    &["pad", "stride", "dilation", "local_bound", "acc_type"], // Conv2dAttribute
    &["pad", "stride", "dilation", "local_bound", "acc_type"], // Conv3dAttribute
    &["pad", "stride", "dilation", "local_bound", "acc_type"], // DepthwiseConv2dAttribute
    &["inverse", "local_bound"], // FFT2dAttribute
    &[], // MatMulAttribute
    &["kernel", "stride", "pad", "nan_mode"], // MaxPool2dAttribute
    &["local_bound"], // RFFT2dAttribute
    &["out_pad", "stride", "local_bound", "acc_type"], // TransposeConv2dAttribute
    &["min_val", "max_val", "nan_mode"], // ClampAttribute
    &[], // ErfAttribute
    &[], // SigmoidAttribute
    &[], // TanhAttribute
    &[], // AddAttribute
    &["round"], // ArithmeticRightShiftAttribute
    &[], // BitwiseAndAttribute
    &[], // BitwiseOrAttribute
    &[], // BitwiseXorAttribute
    &[], // IntDivAttribute
    &[], // LogicalAndAttribute
    &[], // LogicalLeftShiftAttribute
    &[], // LogicalRightShiftAttribute
    &[], // LogicalOrAttribute
    &[], // LogicalXorAttribute
    &["nan_mode"], // MaximumAttribute
    &["nan_mode"], // MinimumAttribute
    &[], // MulAttribute
    &[], // PowAttribute
    &[], // SubAttribute
    &[], // TableAttribute
    &[], // AbsAttribute
    &[], // BitwiseNotAttribute
    &[], // CeilAttribute
    &[], // ClzAttribute
    &[], // CosAttribute
    &[], // ExpAttribute
    &[], // FloorAttribute
    &[], // LogAttribute
    &[], // LogicalNotAttribute
    &[], // NegateAttribute
    &[], // ReciprocalAttribute
    &[], // RsqrtAttribute
    &[], // SinAttribute
    &[], // SelectAttribute
    &[], // EqualAttribute
    &[], // GreaterAttribute
    &[], // GreaterEqualAttribute
    &["axis"], // ReduceAllAttribute
    &["axis"], // ReduceAnyAttribute
    &["axis", "nan_mode"], // ReduceMaxAttribute
    &["axis", "nan_mode"], // ReduceMinAttribute
    &["axis"], // ReduceProductAttribute
    &["axis"], // ReduceSumAttribute
    &["axis"], // ConcatAttribute
    &[], // PadAttribute
    &[], // ReshapeAttribute
    &["axis"], // ReverseAttribute
    &[], // SliceAttribute
    &[], // TileAttribute
    &["perms"], // TransposeAttribute
    &[], // GatherAttribute
    &[], // ScatterAttribute
    &["mode"], // ResizeAttribute
    &["input_unsigned"], // CastAttribute
    &["scale32", "rounding_mode", "per_channel", "input_unsigned", "output_unsigned"], // RescaleAttribute
    &[], // ConstAttribute
    &[], // IdentityAttribute
    &["operator_name", "domain_name", "implementation_attrs"], // CustomAttribute
    &["then_graph", "else_graph"], // CondIfAttribute
    &["cond_graph", "body_graph"], // WhileLoopAttribute
    &[], // VariableAttribute
    &[], // VariableWriteAttribute
    &[], // VariableReadAttribute
    &[], // ConstShapeAttribute
    &["block_size"], // MatMulTBlockScaledAttribute
    &["block_size"], // CastFromBlockScaledAttribute
    &["block_size"], // CastToBlockScaledAttribute
    &["axis"], // DimAttribute
    &[], // ConcatShapeAttribute
    &[], // AddShapeAttribute
    &[], // SubShapeAttribute
    &[], // MulShapeAttribute
    &[], // SliceShapeAttribute
    &[], // Exp2ShapeAttribute
    &[], // Log2CeilShapeAttribute
    &[], // Log2FloorShapeAttribute
    &[], // MaxShapeAttribute
    &[], // MinShapeAttribute
    &[], // ModShapeAttribute
    &[], // DivCeilShapeAttribute
    &[], // DivFloorShapeAttribute
    &["allow_broadcast"], // AssertEqualShapeAttribute
    &["block_size"], // Conv2dBlockScaledAttribute
    &["nan_mode"], // MaxPool2dAdaptiveAttribute
    &["acc_type"], // AvgPool2dAdaptiveAttribute
    &["block_size"], // ReshapeBlockScaledAttribute
    &["block_size"], // RowGatherBlockScaledAttribute
    &[], // RowGatherAttribute
    &[], // MatMulTAttribute
    &["axis", "nan_mode"], // ArgMinAttribute
];

choices! { AttributeType: u8;
    "NONE" = 0,
    "ArgMaxAttribute" = 1,
    "AvgPool2dAttribute" = 2,
    "Conv2dAttribute" = 3,
    "Conv3dAttribute" = 4,
    "DepthwiseConv2dAttribute" = 5,
    "FFT2dAttribute" = 6,
    "MatMulAttribute" = 7,
    "MaxPool2dAttribute" = 8,
    "RFFT2dAttribute" = 9,
    "TransposeConv2dAttribute" = 10,
    "ClampAttribute" = 11,
    "ErfAttribute" = 12,
    "SigmoidAttribute" = 13,
    "TanhAttribute" = 14,
    "AddAttribute" = 15,
    "ArithmeticRightShiftAttribute" = 16,
    "BitwiseAndAttribute" = 17,
    "BitwiseOrAttribute" = 18,
    "BitwiseXorAttribute" = 19,
    "IntDivAttribute" = 20,
    "LogicalAndAttribute" = 21,
    "LogicalLeftShiftAttribute" = 22,
    "LogicalRightShiftAttribute" = 23,
    "LogicalOrAttribute" = 24,
    "LogicalXorAttribute" = 25,
    "MaximumAttribute" = 26,
    "MinimumAttribute" = 27,
    "MulAttribute" = 28,
    "PowAttribute" = 29,
    "SubAttribute" = 30,
    "TableAttribute" = 31,
    "AbsAttribute" = 32,
    "BitwiseNotAttribute" = 33,
    "CeilAttribute" = 34,
    "ClzAttribute" = 35,
    "CosAttribute" = 36,
    "ExpAttribute" = 37,
    "FloorAttribute" = 38,
    "LogAttribute" = 39,
    "LogicalNotAttribute" = 40,
    "NegateAttribute" = 41,
    "ReciprocalAttribute" = 42,
    "RsqrtAttribute" = 43,
    "SinAttribute" = 44,
    "SelectAttribute" = 45,
    "EqualAttribute" = 46,
    "GreaterAttribute" = 47,
    "GreaterEqualAttribute" = 48,
    "ReduceAllAttribute" = 49,
    "ReduceAnyAttribute" = 50,
    "ReduceMaxAttribute" = 51,
    "ReduceMinAttribute" = 52,
    "ReduceProductAttribute" = 53,
    "ReduceSumAttribute" = 54,
    "ConcatAttribute" = 55,
    "PadAttribute" = 56,
    "ReshapeAttribute" = 57,
    "ReverseAttribute" = 58,
    "SliceAttribute" = 59,
    "TileAttribute" = 60,
    "TransposeAttribute" = 61,
    "GatherAttribute" = 62,
    "ScatterAttribute" = 63,
    "ResizeAttribute" = 64,
    "CastAttribute" = 65,
    "RescaleAttribute" = 66,
    "ConstAttribute" = 67,
    "IdentityAttribute" = 68,
    "CustomAttribute" = 69,
    "CondIfAttribute" = 70,
    "WhileLoopAttribute" = 71,
    "VariableAttribute" = 72,
    "VariableWriteAttribute" = 73,
    "VariableReadAttribute" = 74,
    "ConstShapeAttribute" = 75,
    "MatMulTBlockScaledAttribute" = 76,
    "CastFromBlockScaledAttribute" = 77,
    "CastToBlockScaledAttribute" = 78,
    "DimAttribute" = 79,
    "ConcatShapeAttribute" = 80,
    "AddShapeAttribute" = 81,
    "SubShapeAttribute" = 82,
    "MulShapeAttribute" = 83,
    "SliceShapeAttribute" = 84,
    "Exp2ShapeAttribute" = 85,
    "Log2CeilShapeAttribute" = 86,
    "Log2FloorShapeAttribute" = 87,
    "MaxShapeAttribute" = 88,
    "MinShapeAttribute" = 89,
    "ModShapeAttribute" = 90,
    "DivCeilShapeAttribute" = 91,
    "DivFloorShapeAttribute" = 92,
    "AssertEqualShapeAttribute" = 93,
    "Conv2dBlockScaledAttribute" = 94,
    "MaxPool2dAdaptiveAttribute" = 95,
    "AvgPool2dAdaptiveAttribute" = 96,
    "ReshapeBlockScaledAttribute" = 97,
    "RowGatherBlockScaledAttribute" = 98,
    "RowGatherAttribute" = 99,
    "MatMulTAttribute" = 100,
    "ArgMinAttribute" = 101,
}

choices! { CompatibilityFeature: u32;
    "NONE" = 0,
    "MXFP" = 1,
    "CAST_INPUT_UNSIGNED" = 2,
}

choices! { DType: u32;
    "UNKNOWN" = 0,
    "BOOL" = 1,
    "INT4" = 2,
    "INT8" = 3,
    "INT16" = 4,
    "INT32" = 5,
    "INT48" = 6,
    "FP32" = 7,
    "FP16" = 8,
    "BF16" = 9,
    "SHAPE" = 10,
    "FP8E4M3" = 11,
    "FP8E5M2" = 12,
    "FP6E2M3" = 13,
    "FP6E3M2" = 14,
    "FP4E2M1" = 15,
    "FP8UE8M0" = 16,
    "INT64" = 17,
    "MXINT8" = 18,
}

choices! { BlockShape: u32;
    "UNKNOWN" = 0,
    "BLOCK_SHAPE_32" = 32,
}

choices! { BlockSize: u32;
    "UNKNOWN" = 0,
    "BLOCK_SIZE_1" = 1,
    "BLOCK_SIZE_32" = 32,
}

choices! { NanPropagationMode: u32;
    "UNKNOWN" = 0,
    "PROPAGATE" = 1,
    "IGNORE" = 2,
}

choices! { ResizeMode: u32;
    "UNKNOWN" = 0,
    "NEAREST" = 1,
    "BILINEAR" = 2,
}

choices! { RoundingMode: u32;
    "UNKNOWN" = 0,
    "SINGLE_ROUND" = 1,
    "INEXACT_ROUND" = 2,
    "DOUBLE_ROUND" = 3,
}

choices! { Op: u32;
    "UNKNOWN" = 0,
    "ARGMAX" = 1,
    "AVG_POOL2D" = 2,
    "CONV2D" = 3,
    "CONV3D" = 4,
    "DEPTHWISE_CONV2D" = 5,
    "FFT2D" = 6,
    "MATMUL" = 7,
    "MAX_POOL2D" = 8,
    "RFFT2D" = 9,
    "TRANSPOSE_CONV2D" = 10,
    "CLAMP" = 11,
    "ERF" = 12,
    "SIGMOID" = 13,
    "TANH" = 14,
    "ADD" = 15,
    "ARITHMETIC_RIGHT_SHIFT" = 16,
    "BITWISE_AND" = 17,
    "BITWISE_OR" = 18,
    "BITWISE_XOR" = 19,
    "INTDIV" = 20,
    "LOGICAL_AND" = 21,
    "LOGICAL_LEFT_SHIFT" = 22,
    "LOGICAL_RIGHT_SHIFT" = 23,
    "LOGICAL_OR" = 24,
    "LOGICAL_XOR" = 25,
    "MAXIMUM" = 26,
    "MINIMUM" = 27,
    "MUL" = 28,
    "POW" = 29,
    "SUB" = 30,
    "TABLE" = 31,
    "ABS" = 32,
    "BITWISE_NOT" = 33,
    "CEIL" = 34,
    "CLZ" = 35,
    "COS" = 36,
    "EXP" = 37,
    "FLOOR" = 38,
    "LOG" = 39,
    "LOGICAL_NOT" = 40,
    "NEGATE" = 41,
    "RECIPROCAL" = 42,
    "RSQRT" = 43,
    "SIN" = 44,
    "SELECT" = 45,
    "EQUAL" = 46,
    "GREATER" = 47,
    "GREATER_EQUAL" = 48,
    "REDUCE_ALL" = 49,
    "REDUCE_ANY" = 50,
    "REDUCE_MAX" = 51,
    "REDUCE_MIN" = 52,
    "REDUCE_PRODUCT" = 53,
    "REDUCE_SUM" = 54,
    "CONCAT" = 55,
    "PAD" = 56,
    "RESHAPE" = 57,
    "REVERSE" = 58,
    "SLICE" = 59,
    "TILE" = 60,
    "TRANSPOSE" = 61,
    "GATHER" = 62,
    "SCATTER" = 63,
    "RESIZE" = 64,
    "CAST" = 65,
    "RESCALE" = 66,
    "CONST" = 67,
    "IDENTITY" = 68,
    "CUSTOM" = 69,
    "COND_IF" = 70,
    "WHILE_LOOP" = 71,
    "VARIABLE" = 72,
    "VARIABLE_WRITE" = 73,
    "VARIABLE_READ" = 74,
    "CONST_SHAPE" = 75,
    "MATMUL_T_BLOCK_SCALED" = 76,
    "CAST_FROM_BLOCK_SCALED" = 77,
    "CAST_TO_BLOCK_SCALED" = 78,
    "DIM" = 79,
    "CONCAT_SHAPE" = 80,
    "ADD_SHAPE" = 81,
    "SUB_SHAPE" = 82,
    "MUL_SHAPE" = 83,
    "SLICE_SHAPE" = 84,
    "EXP2_SHAPE" = 85,
    "LOG2_CEIL_SHAPE" = 86,
    "LOG2_FLOOR_SHAPE" = 87,
    "MAX_SHAPE" = 88,
    "MIN_SHAPE" = 89,
    "MOD_SHAPE" = 90,
    "DIV_CEIL_SHAPE" = 91,
    "DIV_FLOOR_SHAPE" = 92,
    "ASSERT_EQUAL_SHAPE" = 93,
    "CONV2D_BLOCK_SCALED" = 94,
    "MAX_POOL2D_ADAPTIVE" = 95,
    "AVG_POOL2D_ADAPTIVE" = 96,
    "RESHAPE_BLOCK_SCALED" = 97,
    "ROW_GATHER_BLOCK_SCALED" = 98,
    "ROW_GATHER" = 99,
    "MATMUL_T" = 100,
    "ARGMIN" = 101,
}
