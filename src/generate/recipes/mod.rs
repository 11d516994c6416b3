//! For each operator, how to choose attributes and operands that follow its rules.
//!
//! A recipe starts from the first operand's shape. In an operator's own tests it chooses that
//! shape, and in a random graph it takes the shape of an earlier node's output.

mod control;
mod custom;
mod elementwise;
mod layout;
mod reduction;
mod rescale;
mod resize;
mod shape;
mod sums;
mod window;

use super::maker::NodeMaker;
use super::request::NodeRequest;
use super::rng::Random;
use super::test_node::TestNode;
use crate::ops::Op;
use crate::ops::spec::{Elementwise, Kind};

impl NodeRequest {
    /// The node, or `None` if the operator cannot take the first operand. Nothing has been run:
    /// the data may yet break a rule.
    pub(super) fn make(&self, rng: &mut Random) -> Option<TestNode> {
        let mut maker = NodeMaker::new(self, rng);
        apply_recipe(&mut maker)?;
        Some(maker.finish())
    }
}

/// Fills in the node, or gives `None` if the operator cannot take the given first operand.
fn apply_recipe(maker: &mut NodeMaker) -> Option<()> {
    let recipe = match (maker.op.kind(), maker.op) {
        (_, Op::Concat) => layout::concat,
        (_, Op::Pad) => layout::pad,
        (_, Op::Reverse | Op::Dim) => layout::along_axis,
        (_, Op::Slice) => layout::slice,
        (_, Op::Tile) => layout::tile,
        (_, Op::Transpose) => layout::transpose,
        (_, op) if op.is_shape_operator() => shape::shape,
        (Kind::Reduction(_) | Kind::Search(_), _) => reduction::reduce,
        (Kind::AveragePool, _) => window::avg_pool,
        (Kind::MaxPool, _) => window::max_pool,
        (Kind::Convolution(_), _) => window::convolution,
        (Kind::Fft, _) => sums::fft,
        (Kind::MatMul { .. }, _) => sums::matmul,
        (Kind::Reshape, _) => layout::reshape,
        (Kind::Gather | Kind::Scatter, _) => layout::indexed,
        (Kind::Resize, _) => resize::resize,
        (Kind::Elementwise(Elementwise::Rescale), _) => rescale::rescale,
        (Kind::Elementwise(Elementwise::Table), _) => elementwise::table,
        (Kind::Constant, _) => control::constant,
        (Kind::Branch, _) => control::cond_if,
        (Kind::Loop, _) => control::while_loop,
        (Kind::Variable(_), _) => control::variable,
        (Kind::Custom, _) => custom::custom,
        (kind, _) if kind.broadcasts() => elementwise::broadcasting,
        _ => elementwise::unary,
    };
    recipe(maker)
}
