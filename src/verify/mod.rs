//! Judging another implementation's outputs by the specification's accuracy rules.
//!
//! # The model
//!
//! An implementation's outputs do not show exactly what each node was given. If an fp16 ADD writes
//! 2.0, a fused FLOOR after it may have seen 1.9999, so both 1 and 2 are right. So we track, for
//! each element of each tensor, the set of values that a conforming implementation may hold there,
//! given what it wrote. These terms are used throughout:
//!
//! - A tensor is *written* if it is among the implementation's outputs, and *hidden* if not.
//! - An element's *plain* value is the one that was written or, if it is hidden, the reference's.
//! - A set is made of ranges called [spans](span). A span is *sure* if some conforming
//!   implementation has its values. Otherwise it merely cannot be ruled out.
//! - An element is *excused* if it is wrong for the plain operands, but not for others in the sets.
//!
//! A node is judged in four steps:
//!
//! 1. [`held`] gives a tensor's sets. An input has one value. A written result of an inexact node
//!    may have been any value that rounds to what was written. A hidden result of an exact node has
//!    whatever the node gives for its operands' sets. A hidden result of an inexact node is
//!    unknown.
//! 2. A [`reading`] is what an implementation chooses once for a node: which operands it flushes.
//! 3. [`reach`] gives the precise results that a node has for the values in its operands' sets.
//! 4. The node's [`criterion`], or its table of special values, says what each of those allows.
//!
//! A node's [`outputs`] pass if there is a reading in which every element is allowed by a sure
//! span. They fail if every reading has an element that no span allows. Anything else is
//! inconclusive. [`walk`] takes a graph's nodes through these steps in order.

mod allowed;
mod blocks;
mod check;
mod claim;
mod compliance;
mod criterion;
mod describe;
mod files;
mod held;
mod hidden;
mod judgement;
mod node;
mod outputs;
mod product;
mod reach;
mod reading;
mod rule;
mod span;
mod walk;
mod whole_graph;

use compliance::Compliance;
pub(crate) use describe::compliance_of;
pub(crate) use files::{ResultFiles, judge_files};
pub use judgement::{Deviation, Judgement, Number, OutputJudgement, Verdict};

use crate::error::{Error, Quoted, Result};
use crate::exec::Options;
use crate::graph::{Graph, Value};
use crate::ops::Mode;
use crate::tensor::Tensor;

/// Judges the `outputs`, in the graph's order, that an implementation gave for `inputs`.
///
/// `compliance` is a test descriptor's `meta.compliance`, and gives the rule for the outputs that
/// it names. Every other output is judged by the rule of the operator that writes it, provided
/// that the operator's inputs are known: they are the graph's inputs, are among `outputs`, or
/// follow exactly from those. Otherwise it passes if it equals the reference's output, and is
/// [`Verdict::Inconclusive`] if not. To judge every node, make every tensor an output with
/// [`Graph::set_outputs`].
///
/// The expected values are computed by `options.executor`; `options.mode` is ignored.
///
/// ```
/// use tosa_oracle::{Attributes, DType, GraphBuilder, Op, Options, Tensor, Verdict, judge};
///
/// let mut builder = GraphBuilder::new();
/// let x = builder.input("x", DType::Fp32, [1]);
/// let y = builder.op(Op::Reciprocal, Attributes::new(), &[x], "y", DType::Fp32);
/// builder.output(y);
/// let graph = builder.build()?;
///
/// let fp32 = |value| Tensor::from_f64(DType::Fp32, &[1], &[value]);
/// for (third, verdict) in [(0.33333334, Verdict::Pass), (0.3333, Verdict::Fail)] {
///     let judgement = judge(&graph, &[fp32(3.0)?], &[fp32(third)?], None, &Options::default())?;
///     assert_eq!(judgement.verdict, verdict);
/// }
/// # Ok::<(), tosa_oracle::Error>(())
/// ```
///
/// # Errors
/// [`Error::Fault`] if the graph is illegal, or unpredictable on these inputs; [`Error::Input`] if
/// the inputs or the number of outputs do not fit; [`Error::Format`] if `compliance` is damaged.
/// An output of the wrong type or shape is no error: it fails.
pub fn judge(
    graph: &Graph,
    inputs: &[Tensor],
    outputs: &[Tensor],
    compliance: Option<&serde_json::Value>,
    options: &Options,
) -> Result<Judgement> {
    let (needed, given) = (graph.outputs().len(), outputs.len());
    if needed != given {
        return Err(Error::Input(format!(
            "the graph has {needed} outputs, but {given} were given"
        )));
    }
    let compliance = compliance.map(Compliance::parse).transpose()?.unwrap_or_default();
    let mut graph = graph.clone();
    graph.bind_custom_operators(&options.custom_operators);
    let graph = graph.resolved_for(inputs, Mode::Native, options.level)?;
    let claims = compliance.claims(&graph, outputs)?;

    let inputs_held: Vec<_> = inputs.iter().cloned().map(held::Held::exact).collect();
    let by_node = |claims| walk::judge_nodes(&graph, &inputs_held, outputs, claims, options);
    let mut judged = if claims.is_empty() || walk::can_apply(&graph, &claims) {
        by_node(&claims)?
    } else {
        let described = whole_graph::judge(&graph, inputs, &claims, options)?;
        if claims.len() == needed {
            described
        } else {
            let mut judged = by_node(&[])?;
            claims.iter().zip(described).for_each(|(claim, output)| judged[claim.output] = output);
            judged
        }
    };
    let main = graph.main();
    let producers = main.producers();
    for (output, id) in judged.iter_mut().zip(&main.outputs) {
        output.name.clone_from(&main[*id].name);
        output.op = producers[id.index()].map(|node| main.nodes[node].op.to_string());
    }
    Ok(Judgement::of(judged))
}

/// Judges the node at position `node` of the main block by itself, by the rule of its operator.
///
/// `tensor` gives, by name, what the implementation had in the node's inputs, other than
/// constants, and in its outputs.
///
/// # Errors
/// [`Error::Input`] if there is no such node or `tensor` lacks one, and otherwise as for [`judge`].
pub fn judge_node(
    graph: &Graph,
    node: usize,
    tensor: impl Fn(&str) -> Option<Tensor>,
    options: &Options,
) -> Result<Judgement> {
    if node >= graph.main().nodes.len() {
        return Err(Error::Input(format!("the graph has no node {node}")));
    }
    let part = graph.cut(0, &[node])?;
    let find = |value: &Value| {
        let name = &value.name;
        tensor(name).ok_or_else(|| Error::Input(format!("tensor {} is missing", Quoted(name))))
    };
    let inputs: Vec<_> = part.inputs().map(find).collect::<Result<_>>()?;
    let outputs: Vec<_> = part.outputs().map(find).collect::<Result<_>>()?;
    judge(&part, &inputs, &outputs, None, options)
}
