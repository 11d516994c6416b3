//! A node that is being lowered, and the reasons for which it may get no kernel.

use crate::exec::opencl::driver::{Abilities, Feature};
use crate::exec::opencl::launch::Argument;
use crate::graph::GraphNode;
use crate::ops::spec::{Operands, Stop};
use crate::ops::{NanMode, Op};
use crate::tensor::{DType, element_count};

pub(super) const NO_KERNEL: &str = "it has no kernel";

/// The most elements that a work-item may take one after another, if the driver cuts long loops
/// short. A plain kernel makes up to 7 turns for each, and the known limit is 65,535.
const SHORT_LOOP: usize = 8192;

/// Why a node is left to the CPU.
#[derive(Debug, PartialEq)]
pub(in crate::exec::opencl) struct Refusal(pub String);

impl Refusal {
    pub(super) fn lacking(feature: Feature) -> Self {
        Self(format!("the device lacks {}", feature.description()))
    }
}

impl From<&str> for Refusal {
    fn from(reason: &str) -> Self {
        Self(reason.to_owned())
    }
}

impl From<Stop> for Refusal {
    /// A valid node has broken no rule, so the stop is for something unknown.
    fn from(_: Stop) -> Self {
        "its geometry is known only at run time".into()
    }
}

pub(in crate::exec::opencl) type Lowered<T> = Result<T, Refusal>;

/// A valid node, and the device that it is meant for.
pub(super) struct Node<'a> {
    pub op: Op,
    pub operands: Operands<'a>,
    pub graph_node: &'a GraphNode,
    pub abilities: &'a Abilities,
}

impl<'a> std::ops::Deref for Node<'a> {
    type Target = Operands<'a>;

    fn deref(&self) -> &Self::Target {
        &self.operands
    }
}

impl Node<'_> {
    pub fn input(&self, position: usize) -> Argument {
        Argument::Input(self.graph_node.inputs[position])
    }

    pub fn output(&self, position: usize) -> Argument {
        Argument::Output(self.graph_node.outputs[position])
    }

    /// The type of the first output.
    pub fn out_type(&self) -> DType {
        self.outputs[0].dtype
    }

    /// The number of elements in the first output.
    pub fn count(&self) -> Lowered<usize> {
        Ok(element_count(self.output_shape(0)?))
    }

    /// Refuses a node whose work-items each take `length` elements, if the device may not.
    pub fn check_loop(&self, length: usize) -> Lowered<()> {
        if length > SHORT_LOOP && !self.abilities.has(Feature::Loops) {
            return Err(Refusal(format!(
                "it needs a loop over {length} elements, and the device is trusted with {SHORT_LOOP}"
            )));
        }
        Ok(())
    }

    pub fn propagates_nans(&self) -> bool {
        self.attributes.nan_mode == NanMode::Propagate
    }

    /// An accumulator that holds every value of the first input, for operators that only compare.
    pub fn compared_type(&self) -> DType {
        match self.dtype(0) {
            dtype if dtype.is_float() => DType::Fp32,
            dtype if dtype.bits() <= 32 => DType::Int32,
            _ => DType::Int64,
        }
    }
}
