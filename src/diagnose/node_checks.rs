//! Judging every node on the inputs that the implementation itself produced.

use std::collections::HashSet;

use super::parts::Tensors;
use super::symptom::{FailingCase, Symptom};
use super::{Runner, TestGraph};
use crate::backend::Answer;
use crate::error::Result;
use crate::exec::Options;
use crate::graph::Value;
use crate::suite::confirmed;
use crate::tensor::{DType, Tensor};
use crate::verify::{Judgement, OutputJudgement, Verdict, judge};

/// Whether the value has a type that an implementation may use internally but be unable to output.
fn is_unusual(value: &Value) -> bool {
    matches!(value.dtype, DType::Int48 | DType::Int4) || value.dtype.block_values().is_some()
}

#[derive(Default)]
pub(super) struct NodeChecks {
    /// The verdict on each tensor that was seen, in the order in which they are computed.
    pub judged: Vec<OutputJudgement>,
    /// The implementation's values for those tensors, and the reference's for the ones not seen.
    pub known: Tensors,
    /// The run in which the first wrong tensor was seen.
    pub failed_run: Option<TestGraph>,
    /// How many nodes the implementation would not run with their outputs exposed.
    pub unseen_nodes: usize,
    /// Whether tensors of unusual types had to stay unexposed.
    pub hides_unusual_types: bool,
    /// The size of the smallest part that the implementation refused to run exposed, if any.
    pub too_many_nodes: Option<usize>,
}

impl NodeChecks {
    pub fn new(original: &TestGraph) -> Self {
        Self { known: original.given(), ..Self::default() }
    }

    pub fn first_failure(&self) -> Option<&OutputJudgement> {
        self.judged.iter().find(|output| output.verdict == Verdict::Fail)
    }

    /// The subgraph of `original` that computes `output` from the nearest tensors that were seen,
    /// with the inputs that it had in the implementation's run.
    pub fn suspect(
        &self,
        original: &TestGraph,
        output: &OutputJudgement,
    ) -> Result<Option<FailingCase>> {
        let is_observed = |name: &str| self.judged.iter().any(|output| output.name == name);
        let nodes = original.segment(&output.name, is_observed);
        if nodes.is_empty() {
            return Ok(None);
        }
        let test = original.part(&nodes, &self.known)?;
        let output = Some(output.clone());
        let given = |name: &String| Some((name.clone(), self.known.get(name)?.clone()));
        let actual = test.graph.outputs().filter_map(|value| given(&value.name)).collect();
        Ok(Some(FailingCase {
            test,
            symptom: Symptom::Wrong,
            output,
            ratio: f64::INFINITY,
            actual,
        }))
    }

    /// Chooses among the tensors that pass only if their operands were more precise than written,
    /// and gives their positions in `judged`. One of each operator and type comes first, and then
    /// one of each further shape.
    pub fn nodes_that_need_precise_operands(&self) -> Vec<usize> {
        let mut kinds = HashSet::new();
        let mut positions = Vec::new();
        for with_shape in [false, true] {
            for (position, output) in self.judged.iter().enumerate() {
                let Some(tensor) = self.known.get(&output.name) else { continue };
                let kind = (&output.op, tensor.dtype(), with_shape.then_some(tensor.shape()));
                if output.needs_unrounded && kinds.insert(kind) && !positions.contains(&position) {
                    positions.push(position);
                }
            }
        }
        positions
    }

    /// Runs the original graph with every tensor exposed. If the implementation refuses, tensors of
    /// unusual types are left unexposed. If it still refuses, the graph is halved until the parts
    /// run, each on the outputs of the parts before it. The first part with a fault ends the work.
    pub fn run(&mut self, runner: &mut Runner, original: &TestGraph) -> Result<()> {
        let nodes = original.nodes();
        let mut pending = vec![&nodes[..]];
        while let Some(part) = pending.pop().filter(|_| self.failed_run.is_none()) {
            let test = if part.len() == nodes.len() {
                original.clone()
            } else {
                original.part(part, &self.known)?
            };
            let is_worth_trying = self.too_many_nodes.is_none_or(|most| part.len() < most.max(2));
            if is_worth_trying && self.try_exposed(runner, &test)? {
                continue;
            }
            match split(original, part) {
                Some(middle) => {
                    self.too_many_nodes =
                        Some(self.too_many_nodes.map_or(part.len(), |most| most.min(part.len())));
                    pending.extend([&part[middle..], &part[..middle]]);
                }
                None if !is_worth_trying && self.try_exposed(runner, &test)? => {}
                None => {
                    self.unseen_nodes += part.len();
                    self.known.extend(test.reference_tensors(&runner.options)?);
                }
            }
        }
        Ok(())
    }

    fn try_exposed(&mut self, runner: &mut Runner, test: &TestGraph) -> Result<bool> {
        let has_unusual =
            test.graph.main().values.iter().any(|value| is_unusual(value) && value.data.is_none());
        let ways: &[bool] = match (has_unusual, self.hides_unusual_types) {
            (false, _) => &[false],
            (true, false) => &[false, true],
            (true, true) => &[true],
        };
        for &hides in ways {
            let exposed = &test.exposed(|value| !(hides && is_unusual(value)))?;
            let response = runner.run(exposed, "exposing the intermediates")?;
            if response.answer == Answer::Valid {
                self.hides_unusual_types |= hides;
                self.add(exposed, &response.outputs, &runner.options)?;
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Judges the outputs of a graph in which tensors are exposed.
    pub fn add(
        &mut self,
        exposed: &TestGraph,
        outputs: &[Tensor],
        options: &Options,
    ) -> Result<()> {
        let judgement = confirmed(
            options,
            |judgement: &Judgement| judgement.verdict == Verdict::Fail,
            |options| judge(&exposed.graph, &exposed.inputs, outputs, None, options),
        )?;
        if judgement.verdict == Verdict::Fail {
            self.failed_run.get_or_insert_with(|| exposed.clone());
        }
        self.judged.extend(judgement.outputs);
        if exposed.exposed(|_| true)?.graph.outputs().len() > outputs.len() {
            self.known.extend(exposed.reference_tensors(options)?);
        }
        self.known.extend(exposed.named(outputs));
        Ok(())
    }
}

/// Where to split `part`: as near its middle as possible, but not after a node of an unusual type.
fn split(original: &TestGraph, part: &[usize]) -> Option<usize> {
    let main = original.graph.main();
    let ends_unusually = |middle: usize| {
        main.nodes[part[middle - 1]].outputs.iter().any(|&id| is_unusual(&main[id]))
    };
    (1..part.len())
        .filter(|&middle| !ends_unusually(middle))
        .min_by_key(|middle| middle.abs_diff(part.len() / 2))
}
