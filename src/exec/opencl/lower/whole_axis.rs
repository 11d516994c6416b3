//! Operators in which a work-item goes along an axis: reductions, searches and choosing a block's
//! scale.

use super::elementwise::propagates;
use super::epilogue::Root;
use super::{Lowered, Node};
use crate::exec::opencl::launch::{Divisor, Launch, Work, sources, words};
use crate::ops::Op;
use crate::ops::reduction::sum_acc_type;
use crate::ops::shared::axis;
use crate::tensor::{BLOCK_SIZE, DType, element_count};

/// An accumulator that holds every value of `dtype`, for operators that only compare.
pub(super) fn holding(dtype: DType) -> DType {
    if dtype.is_float() { DType::Fp32 } else { DType::Int64 }
}

pub(super) fn reduce(node: &Node) -> Lowered<Root> {
    let (dtype, shape, axis, count) = (node.dtype(0), node.shape(0)?, axis(node)?, node.count()?);
    let (acc_type, name, step) = match node.op {
        Op::ArgMax => (holding(dtype), "BEATS", ">"),
        Op::ArgMin => (holding(dtype), "BEATS", "<"),
        Op::ReduceAny | Op::ReduceMax => {
            (holding(dtype), "COMBINED", "larger(acc, value, PROPAGATE)")
        }
        Op::ReduceAll | Op::ReduceMin => {
            (holding(dtype), "COMBINED", "smaller(acc, value, PROPAGATE)")
        }
        Op::ReduceProduct => (dtype, "COMBINED", "times(acc, value)"),
        _ => (sum_acc_type(dtype), "COMBINED", "plus(acc, value, &ok)"),
    };
    let inner = Divisor(element_count(&shape[axis + 1..]));
    let launch = Launch::new("reduce", sources!("accumulator", "reduce"), Work::Items(count))
        .typed("in", dtype)
        .typed("acc", acc_type)
        .typed("out", node.out_type())
        .define(name, step)
        .flag("PROPAGATE", propagates(node))
        .flag("STARTS_AT_ZERO", node.op == Op::ReduceSum)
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
