//! The sets of a node that chooses scales for blocks of values.

use super::claim::Claim;
use super::criterion::Criterion;
use super::node::Node;
use super::outputs::{Excused, allows};
use super::reach::Reach;
use super::span::Span;
use crate::error::Result;
use crate::numeric::FloatFormat;
use crate::numeric::scale::block_scale;
use crate::tensor::{BLOCK_SIZE, Tensor};

/// Excuses the values at `offsets` that are right for another operand, with the scales that the
/// implementation chose.
pub(super) fn excuse_values(
    reach: &Reach,
    claim: &Claim,
    offsets: &[usize],
    excused: &mut Excused,
) -> Result<()> {
    let (values, scales) = values_and_scales(claim);
    reach.visit(0, offsets, &mut |offset, span, _| {
        let scale: f64 = scales.at(offset / BLOCK_SIZE);
        let scaled = Span { low: span.low / scale, high: span.high / scale, ..span };
        if allows(&claim.criterion, &values, offset, scaled, 1.0, false) {
            excused.add(offset, span.is_sure);
        }
    })
}

/// Whether the scale of each of these blocks may be right. The rule limits a scale only from
/// above, so the largest magnitude that the block may have decides.
pub(super) fn may_have_scales(
    node: &Node,
    reach: &Reach,
    claim: &Claim,
    blocks: &[usize],
) -> Result<bool> {
    let (_, scales) = values_and_scales(claim);
    let offsets = blocks.iter().flat_map(|block| block * BLOCK_SIZE..(block + 1) * BLOCK_SIZE);
    let mut largest = vec![0.0_f64; scales.len()];
    reach.visit(0, &offsets.collect::<Vec<_>>(), &mut |offset, span, _| {
        let magnitude = if span.is_nan() { f64::INFINITY } else { span.high.max(-span.low) };
        largest[offset / BLOCK_SIZE] = largest[offset / BLOCK_SIZE].max(magnitude);
    })?;
    let dtype = node.operands.outputs[0].dtype;
    let format = dtype
        .block_values()
        .unwrap_or(dtype)
        .float_format()
        .expect("the values of blocks are floats");
    Ok(blocks.iter().all(|&block| {
        let (rule, precise) =
            (Criterion::BlockScales { ulps: 1.0 }, block_scale(largest[block], format));
        rule.allowed(&FloatFormat::FP8UE8M0, precise, 0.0).contains(scales.at(block))
    }))
}

/// The two parts of a block-scaled output, or else the output and the node's output of scales.
fn values_and_scales(claim: &Claim) -> (Tensor, Tensor) {
    let apart = || Some((claim.actual.clone(), claim.scales?.1.clone()));
    claim.actual.values_and_scales().or_else(apart).expect("values are judged with their scales")
}
