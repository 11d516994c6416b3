//! A verdict on a whole network, the operator at fault, and a small graph that shows the fault.
//!
//! The [`survey`] exposes every tensor and judges each node on the implementation's own inputs.
//! What only the untouched graph shows is found by a [`search`] over parts of it. The part at fault
//! is then made smaller by [`shrink`]. Every run of the implementation goes through the [`lab`].

mod axes;
mod complaint;
mod estimate;
mod experiment;
mod findings;
mod inquiry;
mod lab;
mod search;
mod shrink;
mod survey;
mod symptom;

use std::sync::Arc;

pub(crate) use experiment::Experiment;
pub(crate) use findings::WrongElements;
pub use findings::{Conclusion, Diagnosis, Evidence, NodeRef, Place};
pub(crate) use inquiry::{inquire, judge_dump};
pub(crate) use lab::Lab;

use crate::error::Result;
use crate::exec::{Executor, Options, Reference};
use crate::graph::Graph;
use crate::suite::{Implementation, Judge};
use crate::tensor::Tensor;

/// Judges `executor` on a whole graph and, if it is wrong, finds where and makes a reproducer, in
/// at most `max_runs` runs. `options` are those of the judge. [`Reference`] confirms every failure,
/// and judges in place of a `cpu` executor that would judge `cpu`.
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
    let subject = Experiment::new(graph.clone(), inputs.to_vec(), options)?;
    let (implementation, options) = (Implementation::Executor(executor), options.clone());
    let is_own_judge = implementation.is_cpu() && options.executor.name() == Judge::Cpu.name();
    let options = if is_own_judge { options.with_executor(Reference) } else { options };
    inquire(&subject, Lab::new(implementation, options, max_runs, None, &|_, _| ()), &|_| ())
}
