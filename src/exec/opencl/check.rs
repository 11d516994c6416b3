//! Comparing the device's results with the reference's.

use super::lower::is_transcendental;
use crate::error::{Error, Quoted, Result};
use crate::graph::{Block, Graph, GraphNode};
use crate::tensor::{Tensor, index_of};

pub(super) fn differs(block: &Block, node: &GraphNode, how: &str) -> Error {
    Error::Executor(format!("{} differs from the reference: {how}", node.describe(block)))
}

/// Checks one output of a node.
pub(super) fn output(
    block: &Block,
    node: &GraphNode,
    actual: &Tensor,
    expected: &Tensor,
) -> Result<()> {
    // An fp64 function errs so little that, rounded, it can miss only by one place.
    let tolerance = u64::from(is_transcendental(node.op));
    difference(actual, expected, tolerance).map_or(Ok(()), |how| Err(differs(block, node, &how)))
}

/// Checks that the fused kernels end as the nodes did when each was run and checked by itself.
pub(super) fn fused_run(
    graph: &Graph,
    fused: Result<Vec<Tensor>>,
    single: &[Tensor],
) -> Result<Vec<Tensor>> {
    let differ = |how| Error::Executor(format!("fused kernels differ from their nodes: {how}"));
    let fused =
        fused.map_err(|error| error.fault().map(|f| f.message.clone()).map_or(error, differ))?;
    for ((value, actual), expected) in graph.outputs().zip(&fused).zip(single) {
        if let Some(how) = difference(actual, expected, 0) {
            return Err(differ(format!("in {}, {how}", Quoted(&value.name))));
        }
    }
    Ok(fused)
}

/// Describes the elements whose stored codes are more than `tolerance` apart, if there are any.
fn difference(actual: &Tensor, expected: &Tensor, tolerance: u64) -> Option<String> {
    if actual == expected {
        return None;
    }
    let dtype = actual.dtype();
    let code = |tensor: &Tensor, offset: usize| {
        let bytes = &tensor.bytes()[offset * dtype.width()..][..dtype.width()];
        bytes.iter().rev().fold(0, |code, &byte| code << 8 | u64::from(byte))
    };
    let show = |tensor: &Tensor, offset| {
        if dtype.is_float() {
            format!("{:e} ({:#x})", tensor.at::<f64>(offset), code(tensor, offset))
        } else {
            tensor.at::<i64>(offset).to_string()
        }
    };
    let mut wrong =
        (0..actual.len()).filter(|&i| code(actual, i).abs_diff(code(expected, i)) > tolerance);
    let first = wrong.next()?;
    Some(format!(
        "output{:?} is {}, not {}; {} of {} elements differ",
        index_of(actual.shape(), first),
        show(actual, first),
        show(expected, first),
        1 + wrong.count(),
        actual.len()
    ))
}
