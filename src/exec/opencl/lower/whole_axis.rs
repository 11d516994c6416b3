//! Operators in which a work-item goes along an axis: reductions, searches and choosing a block's
//! scale.

use super::epilogue::Root;
use super::long_lines::Lines;
use super::node::{Lowered, NO_KERNEL, Node};
use crate::exec::opencl::launch::{Divisor, Launch, Work, sources, whole_type, words};
use crate::ops::reduction::sum_acc_type;
use crate::ops::shared::axis;
use crate::ops::spec::{Combiner, Extreme, Kind};
use crate::tensor::{BLOCK_SIZE, DType, element_count};

pub(super) fn reduce(node: &Node) -> Lowered<Root> {
    let (dtype, shape, axis, count) = (node.dtype(0), node.shape(0)?, axis(node)?, node.count()?);
    let kind = node.op.kind();
    // The step of `combine.cl`, and the value that it starts from unless that is the first element.
    let (acc_type, step, start) = match kind {
        Kind::Search(Extreme::Max) | Kind::Reduction(Combiner::Any | Combiner::Max) => {
            (node.compared_type(), "larger(acc, value, PROPAGATE)", None)
        }
        Kind::Search(Extreme::Min) | Kind::Reduction(Combiner::All | Combiner::Min) => {
            (node.compared_type(), "smaller(acc, value, PROPAGATE)", None)
        }
        Kind::Reduction(Combiner::Product) if dtype.is_float() => {
            (dtype, "times(acc, value)", Some(1))
        }
        Kind::Reduction(Combiner::Sum) => (sum_acc_type(dtype), "plus(acc, value, ok)", Some(0)),
        _ => return Err(NO_KERNEL.into()),
    };
    let (length, inner) = (shape[axis], element_count(&shape[axis + 1..]));
    node.check_loop(length)?;
    // Sums and products are not: floats round, and every partial sum of integers must fit.
    let is_associative = start.is_none();
    let lines = Lines { count, length, inner, width: dtype.width(), acc_type, is_associative };
    let mut launch = match lines.launch(node.abilities) {
        Some((launch, lanes)) => launch
            .define("in_vector_t", whole_type(lanes * dtype.width()))
            .flag("IS_PRODUCT", false)
            .with([node.input(0), words![count, length, Divisor(inner), Divisor(1), Divisor(1)]]),
        None => {
            Launch::new("reduce", sources!("accumulator", "combine", "reduce"), Work::Items(count))
                .with([node.input(0), words![length], words![Divisor(inner)], words![count]])
        }
    };
    if let Some(start) = start {
        launch = launch.define("START", start);
    }
    if let Kind::Search(extreme) = kind {
        launch = launch.flag("FINDS_MAX", extreme == Extreme::Max);
    }
    let launch = launch.typed("in", dtype).typed("acc", acc_type).typed("out", node.out_type());
    Ok(launch.define("COMBINED", step).flag("PROPAGATE", node.propagates_nans()).into())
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
