//! The precise results that a node can *reach* when each element of its operands may be any value
//! in its set. They are found by running the operator's own `eval` at a few chosen points, such as
//! the ends of each span.

mod elementwise;
mod selection;
mod whole_tensor;

use super::node::Node;
use super::reading::Reading;
use super::span::Span;
use crate::error::Result;
use crate::ops::ResizeMode;
use crate::ops::spec::{Accuracy, Argument, Combiner, Elementwise, Kind};
use crate::tensor::DType;

/// A callback for each span of precise results that an element can reach. It takes the element's
/// offset, the span, and the value of the operator's `bounds` for those results.
pub(super) type Sink<'a> = dyn FnMut(usize, Span, f64) + 'a;

/// How a node's results depend on its data.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dependence {
    /// Each result depends on the operands' elements at the same position.
    Elementwise,
    /// Each result is a copy of one element. A cast to blocks counts too, before it is scaled.
    Copy,
    /// Each result is the position of an extreme element, as in ARGMAX.
    Search,
    /// Increasing an element never decreases a result.
    Monotonic,
    /// Increasing an element's magnitude never decreases a result's magnitude.
    Product,
    /// Each result is a sum of products.
    Sum,
}

impl Dependence {
    /// `None` if we cannot follow a set of values through this node.
    pub fn of(node: &Node) -> Option<Self> {
        let attributes = node.operands.attributes;
        // Sets are made of fp64, which cannot hold every int64.
        if node.operands.inputs.iter().any(|input| input.dtype == DType::Int64) {
            return None;
        }
        Some(match (node.accuracy, node.op.kind()) {
            (Accuracy::RescaleInexact | Accuracy::Unspecified, _) => return None,
            (Accuracy::ToBlock, _) => Self::Copy,
            (Accuracy::DotProduct { .. }, _) => Self::Sum,
            (Accuracy::ReduceProduct { .. }, _) => Self::Product,
            (Accuracy::FromBlock, _) => Self::Monotonic,
            (_, Kind::Search(_)) => Self::Search,
            (_, Kind::Resize) if attributes.mode == Some(ResizeMode::Nearest) => Self::Copy,
            (_, Kind::Elementwise(Elementwise::Rescale)) => {
                let is_signed = !attributes.input_unsigned && !attributes.output_unsigned;
                is_signed.then_some(Self::Monotonic)?
            }
            (_, Kind::Elementwise(_)) => Self::Elementwise,
            (_, Kind::Reduction(Combiner::Other)) => return None,
            (_, Kind::Reduction(_) | Kind::Resize | Kind::MaxPool | Kind::AveragePool) => {
                Self::Monotonic
            }
            (_, kind) => kind.only_moves().then_some(Self::Copy)?,
        })
    }

    /// The positions of the operands that are data, and not indices, shapes or parameters.
    fn data(self, node: &Node) -> Vec<usize> {
        let arguments = node.op.operator().inputs;
        let inputs = &node.operands.inputs;
        let assigned = Argument::assign(arguments, inputs.len()).into_iter().flatten();
        let is_data = |position: usize, argument: &Argument| match self {
            Self::Elementwise => !argument.is_constant,
            Self::Sum => !argument.is_constant && inputs[position].dtype != DType::Fp8UE8M0,
            Self::Copy => argument.dtype == arguments[0].dtype,
            Self::Search | Self::Monotonic | Self::Product => position == 0,
        };
        let data = assigned.enumerate().filter(|(i, (argument, _))| is_data(*i, argument));
        data.map(|(position, _)| position).collect()
    }
}

/// A node under one reading of its operands.
pub(super) struct Reach<'a> {
    node: &'a Node<'a>,
    reading: &'a Reading,
    dependence: Dependence,
    data: Vec<usize>,
}

impl<'a> Reach<'a> {
    /// `None` if we cannot tell what the node reaches, as for a GATHER whose indices are uncertain.
    pub fn new(node: &'a Node<'a>, reading: &'a Reading) -> Option<Self> {
        let dependence = Dependence::of(node)?;
        let data = dependence.data(node);
        let mut others = reading.operands.iter().enumerate().filter(|(i, _)| !data.contains(i));
        let are_others_known = others.all(|(_, held)| !held.may_differ());
        are_others_known.then_some(Self { node, reading, dependence, data })
    }

    /// Gives `sink` what the elements of an output at these `offsets` can reach. It may leave out
    /// the results for the plain operands.
    pub fn visit(&self, output: usize, offsets: &[usize], sink: &mut Sink) -> Result<()> {
        match self.dependence {
            Dependence::Elementwise => self.elementwise(offsets, sink),
            Dependence::Copy => self.copies(output, offsets, sink),
            Dependence::Search => self.positions(offsets, sink),
            _ if !self.reading.operands.iter().any(|held| held.may_differ()) => Ok(()),
            _ => self.whole_tensor(output, offsets, sink),
        }
    }
}

/// Reports that the element may have any value, as far as we can tell.
fn anything(offset: usize, sink: &mut Sink) {
    Span::ANYTHING.into_iter().for_each(|span| sink(offset, span, f64::NAN));
}

/// Reports each of `corners`, a result with its bound, to `sink`. Then reports the finite values
/// between the least and the greatest result, with the smallest of the bounds.
fn corners_and_between(
    offset: usize,
    corners: &[(f64, f64)],
    [are_corners_sure, is_between_sure]: [bool; 2],
    sink: &mut Sink,
) {
    let (mut low, mut high, mut least_bound) = (f64::NAN, f64::NAN, f64::NAN);
    for &(result, bound) in corners {
        sink(offset, Span::point(result).sure_if(are_corners_sure), bound);
        (low, high) = (low.min(result), high.max(result));
        least_bound = least_bound.min(bound.abs());
    }
    if low < high {
        // `min` and `max` may return either zero. Take the one that keeps the span on one side of
        // zero.
        let low = if low == 0.0 { 0.0 } else { low.max(f64::MIN) };
        let high = if high == 0.0 { -0.0 } else { high.min(f64::MAX) };
        sink(offset, Span::between(low, high).sure_if(is_between_sure), least_bound);
    }
}
