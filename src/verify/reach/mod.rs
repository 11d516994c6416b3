//! The precise results that a node can reach, when each element of its operands is any value of
//! its set. The operator's own `eval` computes them, at the few operands that decide the rest.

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

/// Takes an element's offset, a span of precise results that it can reach, and the value of the
/// operator's `bounds` there.
pub(super) type Sink<'a> = dyn FnMut(usize, Span, f64) + 'a;

/// How a node's results depend on its data.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dependence {
    /// Each is a function of the elements at its own place.
    Elementwise,
    /// Each is a copy of one element. So is a cast to blocks, before it is scaled.
    Copy,
    /// Each is the position of an extreme element.
    Search,
    /// None falls when an element rises.
    Monotonic,
    /// No result's magnitude falls when an element's rises.
    Product,
    /// Each is a sum of products.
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
        let (arguments, inputs) = (node.op.operator().inputs, &node.operands.inputs);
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

fn anything(offset: usize, sink: &mut Sink) {
    Span::ANYTHING.into_iter().for_each(|span| sink(offset, span, f64::NAN));
}

/// Gives `sink` the results at some corners of a box of operands, each with its bound, and the
/// finite numbers between them, with the least of the bounds.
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
        // `min` and `max` do not tell the zeros apart, and a span must not cross zero needlessly.
        let low = if low == 0.0 { 0.0 } else { low.max(f64::MIN) };
        let high = if high == 0.0 { -0.0 } else { high.min(f64::MAX) };
        sink(offset, Span::between(low, high).sure_if(is_between_sure), least_bound);
    }
}
