//! What an operator sees of its node.

use std::cell::Cell;

use super::{Attributes, Checked, Level, Stop, Version};
use crate::error::Result;
use crate::numeric::FloatFormat;
use crate::tensor::{DType, Shape, Tensor, Wide};

/// A size while it is being checked: wide enough that no formula of the specification wraps.
pub(crate) type Dim = i128;

pub(crate) fn dims(shape: &[usize]) -> Vec<Dim> {
    shape.iter().map(|&dim| dim as Dim).collect()
}

/// An input or output as the graph declares it, with its value if that is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand<'a> {
    pub dtype: DType,
    pub shape: &'a Shape,
    /// In precise modes, a float's value is fp64 whatever `dtype` says.
    pub value: Option<&'a Tensor>,
    pub is_variable: bool,
}

/// A block that a control-flow operator calls.
pub(crate) struct BlockSignature<'a> {
    pub inputs: Vec<Operand<'a>>,
    pub outputs: Vec<Operand<'a>>,
}

/// A node's attributes and operands.
pub(crate) struct Operands<'a> {
    pub attributes: &'a Attributes,
    pub inputs: Vec<Operand<'a>>,
    pub outputs: Vec<Operand<'a>>,
    /// The blocks that the operator's `blocks` names, while the node is being checked.
    pub blocks: Vec<BlockSignature<'a>>,
    pub version: Version,
    pub level: Level,
}

impl<'a> Operands<'a> {
    pub fn dtype(&self, input: usize) -> DType {
        self.inputs[input].dtype
    }

    pub fn shape(&self, input: usize) -> Checked<&'a [usize]> {
        self.inputs[input].shape.as_static().ok_or(Stop::Unknown)
    }

    /// The dimensions of an input whose rank the table of arguments fixes.
    pub fn dims<const RANK: usize>(&self, input: usize) -> Checked<[Dim; RANK]> {
        let shape = self.shape(input)?;
        Ok(std::array::from_fn(|axis| shape[axis] as Dim))
    }

    pub fn value(&self, input: usize) -> Checked<&'a Tensor> {
        self.inputs[input].value.ok_or(Stop::Unknown)
    }

    /// The value of an input of shape `[1]`.
    pub fn scalar<W: Wide>(&self, input: usize) -> Checked<W> {
        Ok(self.value(input)?.at(0))
    }

    /// The entries of a `shape_t` input.
    pub fn entries(&self, input: usize) -> Checked<Vec<Dim>> {
        Ok(self.value(input)?.to_vec::<i64>().into_iter().map(Dim::from).collect())
    }

    pub fn output_shape(&self, output: usize) -> Checked<&'a [usize]> {
        self.outputs[output].shape.as_static().ok_or(Stop::Unknown)
    }

    /// The outputs' shapes as declared, for operators that cannot derive them.
    pub fn declared_shapes(&self) -> Checked<Vec<Vec<Dim>>> {
        (0..self.outputs.len()).map(|i| Ok(dims(self.output_shape(i)?))).collect()
    }
}

/// The arithmetic in which a graph is run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// The graph's own types.
    #[default]
    Native,
    /// Every float is fp64, and nothing is rounded between nodes.
    Precise,
    /// What an output is judged against. It is `Precise`, except that where the rule allows a
    /// range of integers (RESCALE with `INEXACT_ROUND`) it gives the lowest.
    Compliance,
    /// Each node gives, in place of its result, the bounds that its accuracy rule needs. That
    /// has a meaning only for a graph of one operator.
    Bounds,
}

impl Mode {
    /// The type that stands for `dtype` in this mode.
    pub fn dtype(self, dtype: DType) -> DType {
        if self == Self::Native { dtype } else { dtype.precise() }
    }

    /// The format in which arithmetic on the floating-point type `dtype` is rounded.
    pub(crate) fn format(self, dtype: DType) -> &'static FloatFormat {
        self.dtype(dtype).float_format().expect("the type was validated to be a float")
    }
}

/// Fails if the run is to end now.
pub(crate) type InterruptCheck<'a> = &'a dyn Fn() -> Result<()>;

/// Counts the steps of a long loop, and looks for an interrupt every millisecond or so.
pub(crate) struct Progress<'a> {
    check_interrupt: InterruptCheck<'a>,
    steps: Cell<usize>,
}

impl Progress<'_> {
    const STEPS_PER_LOOK: usize = 1 << 18;

    #[inline]
    pub fn advance(&self, steps: usize) -> Checked {
        self.steps.set(self.steps.get() + steps);
        if self.steps.get() < Self::STEPS_PER_LOOK { Ok(()) } else { self.look() }
    }

    #[cold]
    fn look(&self) -> Checked {
        self.steps.set(0);
        Ok((self.check_interrupt)()?)
    }
}

/// One evaluation of a node: its operands, with the value of every input.
pub(crate) struct Call<'a> {
    pub operands: Operands<'a>,
    pub mode: Mode,
    pub check_interrupt: InterruptCheck<'a>,
}

impl<'a> std::ops::Deref for Call<'a> {
    type Target = Operands<'a>;

    fn deref(&self) -> &Self::Target {
        &self.operands
    }
}

impl<'a> Call<'a> {
    /// A call that nothing interrupts.
    pub fn new(operands: Operands<'a>, mode: Mode) -> Self {
        Self { operands, mode, check_interrupt: &|| Ok(()) }
    }

    pub fn progress(&self) -> Progress<'_> {
        Progress { check_interrupt: self.check_interrupt, steps: Cell::new(0) }
    }

    /// The type of the tensor to be made for an output.
    pub fn output_type(&self, output: usize) -> DType {
        self.mode.dtype(self.outputs[output].dtype)
    }

    /// An output with these values, in row-major order, rounded to its type.
    pub fn output<W: Wide>(&self, output: usize, values: &[W]) -> Checked<Tensor> {
        Ok(Tensor::narrowed(self.output_type(output), self.output_shape(output)?, values))
    }
}
