//! A verdict on a whole network, the operator at fault, and a small graph that shows the fault.
//!
//! The [`diagnoser`] runs the steps in order. [`node_checks`] *exposes* every tensor, by making it
//! an output of the graph, and judges each node on the implementation's own inputs. A fault that
//! only the *untouched* graph shows is found by a binary [`search`] over its nodes. [`shrink`] then
//! makes the failing part smaller. Every run of the implementation goes through the [`runner`].

mod axes;
mod diagnoser;
mod estimate;
mod findings;
mod node_checks;
mod parts;
mod runner;
mod search;
mod shrink;
mod symptom;

use std::sync::Arc;

pub(crate) use diagnoser::{diagnose_for_grouping, diagnose_with, judge_dump};
pub use findings::{Conclusion, Diagnosis, Evidence, NodeRef, Place};
pub(crate) use parts::Tensors;
pub(crate) use runner::Runner;

use crate::error::Result;
use crate::exec::{Executor, Options, Reference};
use crate::generate::TestGraph;
use crate::graph::Graph;
use crate::suite::{Implementation, Judge};
use crate::tensor::Tensor;

/// Judges `executor` on a whole graph and, if it is wrong, finds where and makes a reproducer, in
/// at most `max_runs` runs. The expected values are computed with `options`, and [`Reference`]
/// confirms every failure. If `executor` and `options.executor` are both `cpu`, the reference
/// computes them instead, so that `cpu` never judges itself.
///
/// # Errors
/// [`Error::Fault`](crate::Error::Fault) if the graph is illegal, or unpredictable on these inputs,
/// and otherwise as for [`Session::run`](crate::Session::run).
pub fn diagnose(
    graph: &Graph,
    inputs: &[Tensor],
    executor: Arc<dyn Executor>,
    max_runs: usize,
    options: &Options,
) -> Result<Diagnosis> {
    let original = TestGraph::resolved(graph.clone(), inputs.to_vec(), options)?;
    let options = options.clone();
    let is_own_judge = executor.is_cpu() && options.executor.name() == Judge::Cpu.name();
    let options = if is_own_judge { options.with_executor(Reference) } else { options };
    diagnose_with(&original, Runner::new(&executor, options, max_runs, None, &|_, _| ()), &|_| ())
}
