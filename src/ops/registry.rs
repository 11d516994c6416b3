//! The list of operators.

use std::fmt;

use super::spec::{Elementwise, Kind, Operands, Operator};

macro_rules! operators {
    ($($chapter:literal { $($variant:ident = $name:ident in $($module:ident)::+;)* })*) => {
        /// An operator of the specification.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Op { $($(#[doc = stringify!($name)] $variant,)*)* }

        impl Op {
            /// Every operator, in the specification's order.
            pub const ALL: &[Self] = &[$($(Self::$variant,)*)*];

            /// The specification's name, such as `CONV2D`.
            pub const fn name(self) -> &'static str {
                match self { $($(Self::$variant => stringify!($name),)*)* }
            }

            /// The specification's chapter, such as `data layout`, for listings and the names of tests.
            pub(crate) const fn chapter(self) -> &'static str {
                match self { $($(Self::$variant => $chapter,)*)* }
            }

            pub(crate) const fn operator(self) -> &'static Operator {
                match self { $($(Self::$variant => &super::$($module)::+::$name,)*)* }
            }
        }
    };
}

operators! {
    "tensor" {
        ArgMax = ARGMAX in tensor::argmax;
        ArgMin = ARGMIN in tensor::argmax;
        AvgPool2d = AVG_POOL2D in tensor::avg_pool2d;
        AvgPool2dAdaptive = AVG_POOL2D_ADAPTIVE in tensor::avg_pool2d;
        Conv2d = CONV2D in tensor::conv;
        Conv2dBlockScaled = CONV2D_BLOCK_SCALED in tensor::conv2d_block_scaled;
        Conv3d = CONV3D in tensor::conv;
        DepthwiseConv2d = DEPTHWISE_CONV2D in tensor::depthwise_conv2d;
        Fft2d = FFT2D in tensor::fft;
        MatMul = MATMUL in tensor::matmul;
        MatMulT = MATMUL_T in tensor::matmul;
        MatMulTBlockScaled = MATMUL_T_BLOCK_SCALED in tensor::matmul;
        MaxPool2d = MAX_POOL2D in tensor::max_pool2d;
        MaxPool2dAdaptive = MAX_POOL2D_ADAPTIVE in tensor::max_pool2d;
        Rfft2d = RFFT2D in tensor::fft;
        TransposeConv2d = TRANSPOSE_CONV2D in tensor::transpose_conv2d;
    }
    "activation" {
        Clamp = CLAMP in activation::clamp;
        Erf = ERF in activation::smooth;
        Sigmoid = SIGMOID in activation::smooth;
        Tanh = TANH in activation::smooth;
    }
    "elementwise binary" {
        Add = ADD in binary::arithmetic;
        ArithmeticRightShift = ARITHMETIC_RIGHT_SHIFT in binary::shift;
        BitwiseAnd = BITWISE_AND in binary::bitwise;
        BitwiseOr = BITWISE_OR in binary::bitwise;
        BitwiseXor = BITWISE_XOR in binary::bitwise;
        IntDiv = INTDIV in binary::arithmetic;
        LogicalAnd = LOGICAL_AND in binary::bitwise;
        LogicalLeftShift = LOGICAL_LEFT_SHIFT in binary::shift;
        LogicalRightShift = LOGICAL_RIGHT_SHIFT in binary::shift;
        LogicalOr = LOGICAL_OR in binary::bitwise;
        LogicalXor = LOGICAL_XOR in binary::bitwise;
        Maximum = MAXIMUM in binary::extremum;
        Minimum = MINIMUM in binary::extremum;
        Mul = MUL in binary::arithmetic;
        Pow = POW in binary::pow;
        Sub = SUB in binary::arithmetic;
        Table = TABLE in binary::table;
    }
    "elementwise unary" {
        Abs = ABS in unary::sign;
        BitwiseNot = BITWISE_NOT in unary::bitwise;
        Ceil = CEIL in unary::algebraic;
        Clz = CLZ in unary::bitwise;
        Cos = COS in unary::transcendental;
        Exp = EXP in unary::transcendental;
        Floor = FLOOR in unary::algebraic;
        Log = LOG in unary::transcendental;
        LogicalNot = LOGICAL_NOT in unary::bitwise;
        Negate = NEGATE in unary::sign;
        Reciprocal = RECIPROCAL in unary::algebraic;
        Rsqrt = RSQRT in unary::algebraic;
        Sin = SIN in unary::transcendental;
    }
    "elementwise ternary" {
        Select = SELECT in select;
    }
    "comparison" {
        Equal = EQUAL in comparison;
        Greater = GREATER in comparison;
        GreaterEqual = GREATER_EQUAL in comparison;
    }
    "reduction" {
        ReduceAll = REDUCE_ALL in reduction;
        ReduceAny = REDUCE_ANY in reduction;
        ReduceMax = REDUCE_MAX in reduction;
        ReduceMin = REDUCE_MIN in reduction;
        ReduceProduct = REDUCE_PRODUCT in reduction;
        ReduceSum = REDUCE_SUM in reduction;
    }
    "data layout" {
        Concat = CONCAT in layout::concat;
        Pad = PAD in layout::pad;
        Reshape = RESHAPE in layout::reshape;
        ReshapeBlockScaled = RESHAPE_BLOCK_SCALED in layout::reshape;
        Reverse = REVERSE in layout::reverse;
        Slice = SLICE in layout::slice;
        Tile = TILE in layout::tile;
        Transpose = TRANSPOSE in layout::transpose;
    }
    "scatter/gather" {
        Gather = GATHER in scatter_gather;
        RowGather = ROW_GATHER in scatter_gather;
        RowGatherBlockScaled = ROW_GATHER_BLOCK_SCALED in scatter_gather;
        Scatter = SCATTER in scatter_gather;
    }
    "image" {
        Resize = RESIZE in image;
    }
    "type conversion" {
        Cast = CAST in conversion::cast;
        CastFromBlockScaled = CAST_FROM_BLOCK_SCALED in conversion::block_scaled;
        CastToBlockScaled = CAST_TO_BLOCK_SCALED in conversion::block_scaled;
        Rescale = RESCALE in conversion::rescale;
    }
    "data nodes" {
        Const = CONST in data_nodes;
        Identity = IDENTITY in data_nodes;
    }
    "custom" {
        Custom = CUSTOM in custom;
    }
    "control flow" {
        CondIf = COND_IF in control_flow;
        WhileLoop = WHILE_LOOP in control_flow;
    }
    "variable" {
        Variable = VARIABLE in variable;
        VariableWrite = VARIABLE_WRITE in variable;
        VariableRead = VARIABLE_READ in variable;
    }
    "shape" {
        AddShape = ADD_SHAPE in shape::arithmetic;
        AssertEqualShape = ASSERT_EQUAL_SHAPE in shape::structure;
        ConcatShape = CONCAT_SHAPE in shape::structure;
        ConstShape = CONST_SHAPE in shape::structure;
        Dim = DIM in shape::structure;
        DivCeilShape = DIV_CEIL_SHAPE in shape::arithmetic;
        DivFloorShape = DIV_FLOOR_SHAPE in shape::arithmetic;
        Exp2Shape = EXP2_SHAPE in shape::arithmetic;
        Log2CeilShape = LOG2_CEIL_SHAPE in shape::arithmetic;
        Log2FloorShape = LOG2_FLOOR_SHAPE in shape::arithmetic;
        MaxShape = MAX_SHAPE in shape::arithmetic;
        MinShape = MIN_SHAPE in shape::arithmetic;
        ModShape = MOD_SHAPE in shape::arithmetic;
        MulShape = MUL_SHAPE in shape::arithmetic;
        SliceShape = SLICE_SHAPE in shape::structure;
        SubShape = SUB_SHAPE in shape::arithmetic;
    }
}

impl Op {
    /// The operator of this [`name`](Self::name), in either case.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name().eq_ignore_ascii_case(name))
    }

    pub(crate) fn kind(self) -> Kind {
        self.operator().kind
    }

    /// The kind of a valid node. It is the operator's, but for a CAST to a block-scaled type.
    pub(crate) fn kind_of(self, node: &Operands) -> Kind {
        match self.kind() {
            Kind::Elementwise(Elementwise::Cast)
                if node.outputs[0].dtype.block_values().is_some() =>
            {
                Kind::ToBlocks
            }
            kind => kind,
        }
    }

    /// The operator that does the same to tensors that are no variables.
    pub(crate) fn without_variables(self) -> Self {
        if self.kind().is_access() { Self::Identity } else { self }
    }

    /// Whether the operator works on shapes, and so is evaluated before any data is touched.
    pub(crate) fn is_shape_operator(self) -> bool {
        self.kind() == Kind::Shape || self == Self::ConstShape
    }

    /// The name that users see for one of the operator's rules.
    pub(crate) fn rule_name(self, rule: &str) -> String {
        format!("{}.{rule}", self.name().to_ascii_lowercase())
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
