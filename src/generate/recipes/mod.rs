//! For each operator, how to choose attributes and operands that follow its rules.
//!
//! A recipe starts from the first operand's shape. That lets it serve both the operator's own
//! tests, where it chooses the shape, and random graphs, where an earlier node has.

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

use super::maker::Maker;
use crate::ops::Op;

/// Fills in the node, or gives `None` if the operator cannot take the given first operand.
pub(super) fn follow(m: &mut Maker) -> Option<()> {
    let recipe = match m.op {
        Op::ArgMax | Op::ArgMin => reduction::reduce,
        Op::AvgPool2d | Op::AvgPool2dAdaptive => window::avg_pool,
        Op::MaxPool2d | Op::MaxPool2dAdaptive => window::max_pool,
        Op::Conv2d | Op::Conv2dBlockScaled | Op::Conv3d => window::convolution,
        Op::DepthwiseConv2d | Op::TransposeConv2d => window::convolution,
        Op::Fft2d | Op::Rfft2d => sums::fft,
        Op::MatMul | Op::MatMulT | Op::MatMulTBlockScaled => sums::matmul,
        Op::Table => elementwise::table,
        Op::Concat => layout::concat,
        Op::Pad => layout::pad,
        Op::Reshape | Op::ReshapeBlockScaled => layout::reshape,
        Op::Reverse | Op::Dim => layout::along_axis,
        Op::Slice => layout::slice,
        Op::Tile => layout::tile,
        Op::Transpose => layout::transpose,
        Op::Gather | Op::RowGather | Op::RowGatherBlockScaled | Op::Scatter => layout::indexed,
        Op::Resize => resize::resize,
        Op::Rescale => rescale::rescale,
        Op::Const => control::constant,
        Op::CondIf => control::cond_if,
        Op::WhileLoop => control::while_loop,
        Op::Variable | Op::VariableWrite | Op::VariableRead => control::variable,
        Op::Custom => custom::custom,
        op if op.is_shape_operator() => shape::shape,
        op if op.chapter() == "reduction" => reduction::reduce,
        op if op.operator().inputs.get(1).is_some_and(|a| a.name == "input2") => {
            elementwise::broadcasting
        }
        _ => elementwise::unary,
    };
    recipe(m)
}
