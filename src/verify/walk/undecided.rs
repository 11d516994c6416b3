//! The outputs to which no rule applies. The reference is a conforming implementation, so an output
//! passes if it equals the reference's. Otherwise it is inconclusive.

use std::collections::HashMap;

use super::{Unknown, Walk};
use crate::error::{Error, Result};
use crate::exec::Session;
use crate::graph::{Graph, Value, ValueId};
use crate::ops::Mode;
use crate::tensor::Tensor;
use crate::verify::check::compare;
use crate::verify::criterion::Criterion;
use crate::verify::{OutputJudgement, Verdict};

impl Walk<'_> {
    /// A verdict on each output, given those that a rule has decided.
    pub(super) fn conclude(
        &self,
        judged: Vec<Result<OutputJudgement, Unknown>>,
        inputs: &[Tensor],
    ) -> Result<Vec<OutputJudgement>> {
        // The walk used the implementation's tensors. If one was wrong, the walk may have missed a
        // REQUIRE that the right values break, so the reference must run the graph.
        let may_have_missed_fault = self.graph.main().computed_nodes().count() > 1
            && judged.iter().flatten().any(|output| output.verdict != Verdict::Pass);
        let has_undecided = judged.iter().any(Result::is_err);
        let mut references = Vec::new();
        if self.has_skipped || may_have_missed_fault || has_undecided {
            references = self.run(self.graph.clone(), inputs)?;
        }
        let mut runs_on_given = true;
        if has_undecided {
            match self.run_on_given(inputs, &references) {
                Err(Error::Fault(_)) => runs_on_given = false,
                results => references = results?,
            }
        }
        let decide = |(position, judged): (usize, Result<_, Unknown>)| {
            judged.unwrap_or_else(|unknown| {
                let mut judged =
                    compare(Criterion::Equal, &self.outputs[position], &references[position]);
                if !runs_on_given {
                    judged.verdict = Verdict::Fail;
                }
                judged.with_doubt(&unknown.reason)
            })
        };
        Ok(judged.into_iter().enumerate().map(decide).collect())
    }

    fn run(&self, graph: Graph, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        Session::new(graph, self.options.clone().with_mode(Mode::Native))?.run(inputs)
    }

    /// The reference's outputs when each node reads the implementation's tensors, where those were
    /// written. `references` are its outputs for the unchanged graph.
    fn run_on_given(&self, inputs: &[Tensor], references: &[Tensor]) -> Result<Vec<Tensor>> {
        let main = self.graph.main();
        let is_computed =
            |id: &ValueId| main[*id].constant().is_none() && !main.inputs.contains(id);
        let given =
            self.positions.iter().filter(|(id, _)| self.read.contains_key(id) && is_computed(id));
        let given: Vec<(ValueId, usize)> =
            given.map(|(&id, positions)| (id, positions[0])).collect();
        if given.iter().all(|&(_, position)| self.outputs[position] == references[position]) {
            return Ok(references.to_vec());
        }
        let mut blocks = self.graph.clone().into_blocks();
        let mut inputs = inputs.to_vec();
        let block = &mut blocks[0];
        let mut replacements = HashMap::new();
        // Make the new names longer than any in the graph, so that they cannot clash.
        let longest = main.values.iter().map(|value| value.name.len()).max().unwrap_or(0);
        for (id, position) in given {
            let name = format!("{}{position}", "'".repeat(longest));
            let replacement = block.add(Value { name, ..main[id].clone() });
            block.inputs.push(replacement);
            inputs.push(self.outputs[position].clone());
            replacements.insert(id, replacement);
        }
        for id in block.nodes.iter_mut().flat_map(|node| &mut node.inputs) {
            *id = replacements.get(id).copied().unwrap_or(*id);
        }
        self.run(Graph::link(self.graph.version(), blocks)?, &inputs)
    }
}
