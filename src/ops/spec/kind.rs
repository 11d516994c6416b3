//! What kind of thing an operator does.
//!
//! The executors, the generator, the verifier and the cost model go by this, and not by the
//! operator's name. Each leaves a kind that it does not know to the operator's own `eval`.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Each result comes from the operands' elements at its own place.
    Elementwise(Elementwise),
    /// A cast that chooses a scale for each block of elements.
    ToBlocks,
    Convolution(Filter),
    MatMul {
        /// Whether B is `[W, C]`, and not `[C, W]`.
        is_transposed: bool,
        /// Whether each matrix is followed by its scales, in place of zero points.
        has_scales: bool,
    },
    Fft,
    AveragePool,
    MaxPool,
    /// Combines each line along the `axis` attribute.
    Reduction(Combiner),
    /// Gives the position of an extreme element in each line along the `axis` attribute.
    Search(Extreme),
    Resize,
    /// Its output is its input.
    Identity,
    /// Its outputs are its first inputs, with other shapes.
    Reshape,
    /// Its output is made by the operator's [`copies`](super::Operator::copies).
    Copy,
    /// It has a tensor of rows for each output, and then the indices.
    Gather,
    Scatter,
    /// The file holds its output.
    Constant,
    Variable(Access),
    /// Calls the first of its blocks if its first input is true, and else the second.
    Branch,
    /// Calls the second of its blocks for as long as the first gives true.
    Loop,
    /// Computes with shapes, and so is evaluated before any data is touched.
    Shape,
    Custom,
    /// None of the others.
    Opaque,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Elementwise {
    Unary,
    Activation,
    /// Two operands of one type.
    Binary,
    /// The second operand counts bits of the first.
    Shift,
    Comparison,
    /// A condition, and the two operands that it chooses between.
    Select,
    /// The second operand is a whole table.
    Table,
    Cast,
    Rescale,
    /// The second operand has a scale for each block of the first.
    FromBlocks,
}

/// How a convolution applies its weights.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Filter {
    Dense,
    Depthwise,
    Transposed,
    BlockScaled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Combiner {
    Sum,
    Product,
    Max,
    Min,
    All,
    Any,
    /// Only the operator's `eval` knows.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Extreme {
    Max,
    Min,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Access {
    Declare,
    Read,
    Write,
}

impl Kind {
    /// Whether it multiplies two tensors, or one and a table of coefficients.
    pub fn multiplies(self) -> bool {
        matches!(self, Self::Convolution(_) | Self::MatMul { .. } | Self::Fft)
    }

    /// Whether its floats are judged as dot products.
    pub fn is_dot_product(self) -> bool {
        self.multiplies() || matches!(self, Self::AveragePool | Self::Reduction(Combiner::Sum))
    }

    /// Whether each of its two factors is two inputs: the values, and then their scales.
    pub fn has_scale_inputs(self) -> bool {
        matches!(
            self,
            Self::Convolution(Filter::BlockScaled) | Self::MatMul { has_scales: true, .. }
        )
    }

    pub fn is_pool(self) -> bool {
        matches!(self, Self::AveragePool | Self::MaxPool)
    }

    /// Whether it slides a window over its input.
    pub fn has_window(self) -> bool {
        self.is_pool() || matches!(self, Self::Convolution(_))
    }

    /// Whether it has two operands of one type, which can change places.
    pub fn is_pairwise(self) -> bool {
        use Elementwise::{Binary, Comparison, Shift};
        matches!(self, Self::Elementwise(Binary | Shift | Comparison))
    }

    pub fn broadcasts(self) -> bool {
        self.is_pairwise() || self == Self::Elementwise(Elementwise::Select)
    }

    pub fn is_indexed(self) -> bool {
        matches!(self, Self::Gather | Self::Scatter)
    }

    /// Whether it reads or writes a variable.
    pub fn is_access(self) -> bool {
        matches!(self, Self::Variable(Access::Read | Access::Write))
    }

    /// Whether each output has the bytes of the input at its position.
    pub fn shares_bytes(self) -> bool {
        self.is_access() || matches!(self, Self::Identity | Self::Reshape)
    }

    /// Whether each element of its outputs is a copy of an input's.
    pub fn only_moves(self) -> bool {
        self.shares_bytes() || self.is_indexed() || self == Self::Copy
    }

    pub fn is_control_flow(self) -> bool {
        matches!(self, Self::Branch | Self::Loop)
    }

    /// The position of the first input that is data, and no condition.
    pub fn first_data(self) -> usize {
        usize::from(matches!(self, Self::Branch | Self::Elementwise(Elementwise::Select)))
    }
}
