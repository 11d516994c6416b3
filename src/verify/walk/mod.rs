//! Judging a graph node by node.
//!
//! The walk tracks what the implementation may hold in each tensor. That is known for the graph's
//! inputs and constants, for the outputs that it wrote, and for the results of exact nodes on
//! those. An error bound belongs to one operator, and is never carried to the next.

mod control_flow;
mod undecided;

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::check::compare;
use super::claim::{Claim, misfit};
use super::criterion::Criterion;
use super::held::Held;
use super::node::Node;
use super::{OutputJudgement, Verdict};
use crate::error::{Error, Result};
use crate::exec::{Frame, Options, Processor, Run, Step, interpret};
use crate::graph::{Graph, GraphNode, Value, ValueId};
use crate::ops::spec::{Accuracy, Elementwise, Kind};
use crate::tensor::{DType, Tensor, element_count};

/// Why nothing is known of a tensor.
#[derive(Clone)]
struct Unknown {
    /// The position of the node that is the cause. Of several causes, the last is reported.
    position: usize,
    reason: Rc<str>,
}

type Known = Result<Held, Unknown>;
/// The variables that have a value, by name.
type Variables = BTreeMap<String, Known>;

/// An output of a node that the implementation gave.
#[derive(Clone, Copy)]
struct Given {
    /// The position among the node's outputs.
    output: usize,
    /// The position among the graph's.
    position: usize,
}

struct Walk<'a> {
    graph: &'a Graph,
    options: &'a Options,
    outputs: &'a [Tensor],
    /// The rules that a descriptor gives.
    described: &'a [Claim<'a>],
    /// Where each value is among the graph's outputs.
    positions: HashMap<ValueId, Vec<usize>>,
    /// The values that some node reads, and how often.
    read: HashMap<ValueId, usize>,
    /// For each output that has been reached, its verdict or why no rule applies.
    judged: Vec<Option<Result<OutputJudgement, Unknown>>>,
    /// Whether some node was not run, so that a broken `REQUIRE` in it may have gone unnoticed.
    has_skipped: bool,
}

/// A verdict on each output of a graph whose shapes are all known.
pub(super) fn judge_nodes(
    graph: &Graph,
    inputs: &[Held],
    outputs: &[Tensor],
    described: &[Claim],
    options: &Options,
) -> Result<Vec<OutputJudgement>> {
    let mut walk = Walk::new(graph, outputs, described, options);
    let ends = interpret(graph, options, &mut walk, inputs.iter().cloned().map(Ok).collect())?;
    let finish = |(position, known)| walk.finish(position, known);
    let judged = ends.into_iter().enumerate().map(finish).collect::<Result<_>>()?;
    let inputs: Vec<Tensor> = inputs.iter().map(|held| held.plain.clone()).collect();
    walk.conclude(judged, &inputs)
}

/// Whether a descriptor's rules, which are for the whole graph's result, can be applied node by
/// node. They can if a node computes each output that they name, and the only nodes before it are
/// hidden ones that change no bytes, such as RESHAPE.
pub(super) fn can_apply(graph: &Graph, described: &[Claim]) -> bool {
    let main = graph.main();
    let read = read_values(graph);
    let is_computed =
        |id: ValueId| main.computed_nodes().any(|(_, node)| node.outputs.contains(&id));
    let mut claimed = described.iter().map(|claim| main.outputs[claim.output]);
    let changes_nothing = |node: &GraphNode| {
        node.op.kind().shares_bytes()
            && node.outputs.len() == 1
            && !node.outputs.iter().any(|id| main.outputs.contains(id))
    };
    let is_last = |node: &GraphNode| !node.outputs.iter().any(|id| read.contains_key(id));
    graph.blocks().len() == 1
        && claimed.all(|id| is_computed(id) && main[id].variable.is_none())
        && main.computed_nodes().all(|(_, node)| is_last(node) || changes_nothing(node))
}

fn read_values(graph: &Graph) -> HashMap<ValueId, usize> {
    let mut counts = HashMap::new();
    for (_, node) in graph.main().computed_nodes() {
        node.inputs.iter().for_each(|&id| *counts.entry(id).or_default() += 1);
    }
    counts
}

/// The walk runs on the executors' scheduler. In place of a buffer, a tensor has what is known of
/// it.
impl Processor<()> for Walk<'_> {
    type Buffer = Known;

    fn upload(&mut self, tensor: &Tensor) -> Result<Known> {
        Ok(Ok(Held::exact(tensor.clone())))
    }

    fn download(&mut self, _: &Value, known: &Known) -> Result<Tensor> {
        known
            .clone()
            .map(|held| held.plain)
            .map_err(|unknown| Error::Unsupported(unknown.reason.to_string()))
    }

    fn launch(
        &mut self,
        _: &(),
        step: &Step<()>,
        frame: &mut Frame<Known>,
        _: &mut Run,
    ) -> Result<Option<Vec<Known>>> {
        let operands = frame.buffers(self, &step.inputs)?;
        self.visit(step.last(), operands, frame.variables).map(Some)
    }
}

impl<'a> Walk<'a> {
    fn new(
        graph: &'a Graph,
        outputs: &'a [Tensor],
        described: &'a [Claim<'a>],
        options: &'a Options,
    ) -> Self {
        let main = graph.main();
        let judged: Vec<_> =
            graph.outputs().zip(outputs).map(|(value, x)| misfit(value, x).map(Ok)).collect();
        let mut positions: HashMap<_, Vec<_>> = HashMap::new();
        for (position, &id) in main.outputs.iter().enumerate() {
            // A variable's output is its last value, and not what each node writes to it.
            if judged[position].is_none() && main[id].variable.is_none() {
                positions.entry(id).or_default().push(position);
            }
        }
        let read = read_values(graph);
        Self { graph, options, outputs, described, positions, read, judged, has_skipped: false }
    }

    /// Whether an element of the operand `id` is used more than once: because the tensor has
    /// several readers, or because `node` repeats it, as a broadcast does.
    fn is_shared(&self, node: &GraphNode, id: ValueId) -> bool {
        let main = self.graph.main();
        let size = |id: &ValueId| main[*id].shape.as_static().map(element_count);
        let tensors = node.inputs.iter().filter(|&&id| main[id].dtype != DType::Shape);
        let joins = node.op.kind() == Kind::Copy && tensors.count() > 1;
        self.read[&id] > 1 || !joins && node.outputs.first().and_then(size) > size(&id)
    }

    /// The node at `position` as the reason why a tensor is unknown. `what` follows its name.
    fn unknown(&self, position: usize, what: &str) -> Unknown {
        let main = self.graph.main();
        let node = main.nodes[position].describe(main);
        let reason = format!(
            "it depends on {node}, {what}; `tosa-oracle diagnose` judges each node by itself"
        );
        Unknown { position, reason: reason.into() }
    }

    /// Judges those of a node's outputs that the implementation gave, and tells what each holds.
    fn visit(
        &mut self,
        position: usize,
        operands: Vec<Known>,
        variables: &mut Variables,
    ) -> Result<Vec<Known>> {
        let node = &self.graph.main().nodes[position];
        let given = node.outputs.iter().enumerate().flat_map(|(output, id)| {
            self.positions
                .get(id)
                .into_iter()
                .flatten()
                .map(move |&position| Given { output, position })
        });
        let given: Vec<Given> = given.collect();
        let unknown = operands.iter().filter_map(|known| known.as_ref().err());
        let unknown = unknown.max_by_key(|unknown| unknown.position).cloned();
        let read =
            |(held, &id): (Held, _)| if self.is_shared(node, id) { held.shared() } else { held };
        let operands: Vec<Held> =
            operands.into_iter().flatten().zip(&node.inputs).map(read).collect();

        let results = match unknown {
            Some(unknown) => Ok(Err(unknown)),
            None if node.called_blocks().is_empty() => self.follow(position, &operands, &given),
            None => self.follow_blocks(position, &operands, &given, variables),
        };
        let results = match results {
            // Either the graph is at fault or the implementation wrote a wrong operand. The
            // reference's run in `conclude` tells which.
            Err(Error::Fault(fault)) => {
                let what = format!("which breaks {} on the implementation's tensors", fault.rule);
                Err(self.unknown(position, &what))
            }
            other => other?,
        };
        match results {
            Ok(results) => Ok(results.into_iter().map(Ok).collect()),
            Err(unknown) => {
                for name in self.shared_variables(position)? {
                    variables.insert(name, Err(unknown.clone()));
                }
                Ok(self.mark_unknown(position, &given, unknown))
            }
        }
    }

    /// Handles a node that cannot be followed: its outputs become unknown, except for those that
    /// the implementation wrote.
    fn mark_unknown(&mut self, position: usize, given: &[Given], unknown: Unknown) -> Vec<Known> {
        let main = self.graph.main();
        let node = &main.nodes[position];
        self.has_skipped |= given.iter().all(|given| self.judged[given.position].is_none());
        // If this node is inexact, name it as the cause. An earlier node's error may have vanished.
        let alone = Node::new(self.graph, main, node, &[], self.options);
        let is_inexact = !alone.has_exact_rule()
            && alone.accuracy != Accuracy::Unspecified
            && node.op.kind() != Kind::Elementwise(Elementwise::Cast);
        let hidden = if is_inexact { self.unknown(position, INEXACT) } else { unknown.clone() };
        let mut results = vec![Err(hidden); node.outputs.len()];
        for given in given {
            self.judged[given.position].get_or_insert_with(|| Err(unknown.clone()));
            results[given.output] = Ok(Held::rounded(self.outputs[given.position].clone(), None));
        }
        results
    }

    /// Judges the `given` outputs of a node that calls no block, and tells what each output holds.
    fn follow(
        &mut self,
        position: usize,
        operands: &[Held],
        given: &[Given],
    ) -> Result<Result<Vec<Held>, Unknown>> {
        let main = self.graph.main();
        let node = &main.nodes[position];
        let mut subject = Node::new(self.graph, main, node, operands, self.options);
        subject.is_described = given.iter().any(|given| self.described_rule(given).is_some());
        let mut results = vec![None; node.outputs.len()];
        if let Some(claims) = self.claims(&subject, node, given) {
            let judged = subject.judge(&claims)?;
            for (given, output) in given.iter().zip(judged.outputs) {
                let actual = self.outputs[given.position].clone();
                let is_read = self.read.contains_key(&node.outputs[given.output]);
                let may_have_flushed = output.verdict == Verdict::Pass && output.worst.is_some();
                let is_certain = !may_have_flushed && !operands.iter().any(Held::is_uncertain);
                results[given.output] =
                    Some(match !is_read || is_certain && subject.is_exact()? {
                        true => Held::exact(actual),
                        false => {
                            Held::rounded(actual, Some(&judged.expected.references[given.output]))
                        }
                    });
                self.judged[given.position] = Some(Ok(output));
            }
        }
        if !results.is_empty() && results.iter().all(Option::is_some) {
            return Ok(Ok(results.into_iter().flatten().collect()));
        }
        if !subject.is_exact()? {
            let has_rule = subject.accuracy != Accuracy::Unspecified;
            return Ok(Err(self.unknown(position, if has_rule { INEXACT } else { NO_RULE })));
        }
        let Some(hidden) = subject.hidden_outputs()? else {
            return Ok(Err(self.unknown(position, UNCERTAIN)));
        };
        Ok(Ok(results
            .into_iter()
            .zip(hidden)
            .map(|(given, hidden)| given.unwrap_or(hidden))
            .collect()))
    }

    fn described_rule(&self, given: &Given) -> Option<Criterion> {
        self.described
            .iter()
            .find(|claim| claim.output == given.position)
            .map(|claim| claim.criterion)
    }

    /// A claim for each of the `given` outputs, if there are any and each has a rule.
    fn claims(&self, subject: &Node, node: &GraphNode, given: &[Given]) -> Option<Vec<Claim<'a>>> {
        let last = given.last()?;
        let scales = (last.output == 1).then(|| (1, &self.outputs[last.position]));
        // The values of blocks mean nothing without the scales that were chosen for them.
        if subject.accuracy == Accuracy::ToBlock && last.output + 1 < node.outputs.len() {
            return None;
        }
        let claim = |given: &Given| {
            let criterion = match (self.described_rule(given), subject.criterion(given.output)) {
                // A descriptor cannot say where a CAST overflows, or that it keeps the sign.
                (
                    Some(Criterion::Ulp { inward: 1.0, outward: 0.5 }),
                    own @ Criterion::Narrowing,
                ) => own,
                (Some(described), _) => described,
                (None, _) if subject.accuracy == Accuracy::Unspecified => return None,
                (None, own) => own,
            };
            let name = &self.graph.main()[node.outputs[given.output]].name;
            let actual = &self.outputs[given.position];
            Some(Claim { output: given.output, name, actual, criterion, scales })
        };
        given.iter().map(claim).collect()
    }

    /// The verdict on an output. If the walk has not judged it, as for a variable or an input, it
    /// is judged now as an IDENTITY of what the tensor holds.
    fn finish(
        &mut self,
        position: usize,
        known: Known,
    ) -> Result<Result<OutputJudgement, Unknown>> {
        if let Some(judged) = self.judged[position].take() {
            return Ok(judged);
        }
        let main = self.graph.main();
        let actual = &self.outputs[position];
        let id = main.outputs[position];
        let held = match known {
            Ok(held) if held.is_uncertain() => [held],
            known => return Ok(known.map(|held| compare(Criterion::Exact, actual, &held.plain))),
        };
        let copy = GraphNode::identity(id, id);
        let claim = Claim {
            output: 0,
            name: &main[id].name,
            actual,
            criterion: Criterion::Exact,
            scales: None,
        };
        Ok(Ok(Node::new(self.graph, main, &copy, &held, self.options)
            .judge(&[claim])?
            .outputs
            .remove(0)))
    }
}

const INEXACT: &str = "which is not exact and not among the outputs";
const NO_RULE: &str = "which is not exact, and has no accuracy rule";
const UNCERTAIN: &str = "which is not among the outputs, and whose operands are uncertain";
