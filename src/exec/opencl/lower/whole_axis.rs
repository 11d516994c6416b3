//! Operators in which a work-item goes along an axis: reductions, searches and choosing a block's
//! scale.

use super::epilogue::Root;
use super::node::{Lowered, NO_KERNEL, Node};
use crate::exec::opencl::launch::{Divisor, Launch, Work, sources, words};
use crate::ops::reduction::sum_acc_type;
use crate::ops::shared::axis;
use crate::ops::spec::{Combiner, Extreme, Kind};
use crate::tensor::{BLOCK_SIZE, DType, element_count};

pub(super) fn reduce(node: &Node) -> Lowered<Root> {
    let (dtype, shape, axis, count) = (node.dtype(0), node.shape(0)?, axis(node)?, node.count()?);
    let (acc_type, name, step) = match node.op.kind() {
        Kind::Search(Extreme::Max) => (node.compared_type(), "BEATS", ">"),
        Kind::Search(Extreme::Min) => (node.compared_type(), "BEATS", "<"),
        Kind::Reduction(Combiner::Any | Combiner::Max) => {
            (node.compared_type(), "COMBINED", "larger(acc, value, PROPAGATE)")
        }
        Kind::Reduction(Combiner::All | Combiner::Min) => {
            (node.compared_type(), "COMBINED", "smaller(acc, value, PROPAGATE)")
        }
        Kind::Reduction(Combiner::Product) => (dtype, "COMBINED", "times(acc, value)"),
        Kind::Reduction(Combiner::Sum) => {
            (sum_acc_type(dtype), "COMBINED", "plus(acc, value, &ok)")
        }
        _ => return Err(NO_KERNEL.into()),
    };
    let inner = Divisor(element_count(&shape[axis + 1..]));
    let launch = Launch::new("reduce", sources!("accumulator", "reduce"), Work::Items(count))
        .typed("in", dtype)
        .typed("acc", acc_type)
        .typed("out", node.out_type())
        .define(name, step)
        .flag("PROPAGATE", node.propagates_nans())
        .flag("STARTS_AT_ZERO", node.op.kind() == Kind::Reduction(Combiner::Sum))
        .with([node.input(0), words![shape[axis]], words![inner], words![count]]);
    Ok(launch.into())
}

/// CAST_TO_BLOCK_SCALED, whose scales are a second output, and CAST to a block-scaled type.
pub(super) fn to_blocks(node: &Node) -> Lowered<Vec<Launch>> {
    let (out_type, blocks) = (node.out_type(), node.count()? / BLOCK_SIZE);
    let value_type = out_type.block_values().unwrap_or(out_type);
    let format = value_type.float_format().expect("blocks hold floats");
    let limit = (format.normal_max + 0.5 * format.ulp(format.normal_max)) as f32;
    let launch = Launch::new("to_blocks", sources!("to_blocks"), Work::Items(blocks))
        .typed("in", node.dtype(0))
        .typed("value", value_type)
        .typed("out", out_type)
        .flag("TIE_FITS", value_type == DType::Fp8E4M3)
        .flag("HAS_SCALES", node.outputs.len() == 2)
        .with([node.input(0), words![limit], words![blocks]])
        .with((0..node.outputs.len()).map(|output| node.output(output)));
    Ok(vec![launch])
}
