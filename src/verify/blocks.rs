//! Judging a cast to blocks, which chooses a scale for each block, when its operand is uncertain.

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

/// Takes the values at `offsets`, which are wrong for the plain operand, and excuses those that are
/// right for another value in the operand's set. The scales are the implementation's own.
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

/// Whether the scale of each of these blocks is right for some values in the operand's sets. The
/// rule only limits a scale from above, so it is enough to try the block's largest magnitude.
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
        let rule = Criterion::BlockScales { ulps: 1.0 };
        let precise = block_scale(largest[block], format);
        rule.allowed(&FloatFormat::FP8UE8M0, precise, 0.0).contains(scales.at(block))
    }))
}

/// The output's values and its scales. A block-scaled type holds both; otherwise the scales are the
/// node's second output.
fn values_and_scales(claim: &Claim) -> (Tensor, Tensor) {
    let apart = || Some((claim.actual.clone(), claim.scales?.1.clone()));
    claim.actual.values_and_scales().or_else(apart).expect("values are judged with their scales")
}
