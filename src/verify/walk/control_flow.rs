//! Following COND_IF and WHILE_LOOP.

use super::{Given, NO_RULE, UNCERTAIN, Unknown, Variables, Walk, judge_nodes};
use crate::error::Result;
use crate::exec::Session;
use crate::graph::{Graph, GraphNode};
use crate::ops::Mode;
use crate::ops::spec::Kind;
use crate::tensor::Tensor;
use crate::verify::check::compare;
use crate::verify::criterion::Criterion;
use crate::verify::held::{Held, has_subnormals};
use crate::verify::node::Node;

impl Walk<'_> {
    /// The names of the variables that the blocks which a node calls can read and write.
    pub(super) fn shared_variables(&self, position: usize) -> Result<Vec<String>> {
        if self.graph.main().nodes[position].called_blocks().is_empty() {
            return Ok(Vec::new());
        }
        let part = self.graph.cut(0, &[position])?;
        let values = part.blocks()[1..].iter().flat_map(|block| &block.values);
        Ok(values
            .filter(|value| value.variable.is_some())
            .map(|value| value.name.clone())
            .collect())
    }

    /// Judges the `given` outputs of a COND_IF or WHILE_LOOP, and returns what each output holds.
    /// The results are known only if every node in the blocks is exact, and the operands are
    /// certain and have no subnormals. Otherwise a COND_IF may still be judged by its chosen
    /// branch.
    pub(super) fn follow_blocks(
        &mut self,
        position: usize,
        operands: &[Held],
        given: &[Given],
        variables: &mut Variables,
    ) -> Result<Result<Vec<Held>, Unknown>> {
        let main = self.graph.main();
        let node = &main.nodes[position];
        let part = self.graph.cut(0, &[position])?;
        let shared = self.shared_variables(position)?;
        let state = shared.iter().filter_map(|name| variables.get(name).cloned());
        let state = match state.collect::<Result<Vec<Held>, Unknown>>() {
            Ok(state) => state,
            Err(unknown) => return Ok(Err(unknown)),
        };
        let is_exact = self.calls_only_exact(&part);
        let stored =
            part.blocks().iter().flat_map(|block| &block.values).filter_map(|v| v.data.as_ref());
        let mut tensors = operands.iter().chain(&state).map(|held| &held.plain).chain(stored);
        if !is_exact
            || operands.iter().chain(&state).any(Held::is_uncertain)
            || tensors.any(has_subnormals)
        {
            if node.op.kind() == Kind::Branch
                && shared.is_empty()
                && !given.is_empty()
                && !operands[0].is_uncertain()
            {
                self.judge_branch(node, &part, operands, given)?;
            }
            return Ok(Err(self.unknown(position, if is_exact { UNCERTAIN } else { NO_RULE })));
        }

        let operand = |name: &str| node.inputs.iter().position(|&id| main[id].name == name);
        let inputs = part.inputs().filter_map(|value| operand(&value.name));
        let inputs: Vec<Tensor> = inputs.map(|i| operands[i].plain.clone()).collect();
        let session = Session::new(
            self.with_variables(part, variables)?,
            self.options.clone().with_mode(Mode::Native),
        )?;
        let hidden = |tensor| Held::hidden(tensor, Vec::new());
        let mut results: Vec<Held> = session.run(&inputs)?.into_iter().map(hidden).collect();
        let written = shared
            .into_iter()
            .filter_map(|name| Some((Ok(hidden(session.variable(&name)?)), name)));
        variables.extend(written.map(|(known, name)| (name, known)));
        for &Given { output, position } in given {
            let judged = compare(Criterion::Exact, &self.outputs[position], &results[output].plain);
            self.judged[position] = Some(Ok(judged));
        }
        for &Given { output, position } in given {
            results[output] = Held::exact(self.outputs[position].clone());
        }
        Ok(Ok(results))
    }

    /// Whether each node in the blocks that are called has one result, if no value is subnormal.
    fn calls_only_exact(&self, part: &Graph) -> bool {
        part.blocks()[1..].iter().all(|block| {
            let nodes = block.computed_nodes().filter(|(_, node)| node.called_blocks().is_empty());
            let mut nodes = nodes.map(|(_, node)| Node::new(part, block, node, &[], self.options));
            nodes.all(|node| {
                node.has_exact_rule() && node.modes().len() == 1 && !node.may_order_zeros()
            })
        })
    }

    /// `part`, with the variables as they are now.
    fn with_variables(&self, part: Graph, variables: &Variables) -> Result<Graph> {
        let mut blocks = part.into_blocks();
        let values = blocks.iter_mut().flat_map(|block| &mut block.values);
        for value in values.filter(|value| value.variable.is_some()) {
            let held = variables.get(&value.name).and_then(|known| known.as_ref().ok());
            value.data = held.map(|held| held.plain.clone());
        }
        Graph::link(self.graph.version(), blocks)
    }

    /// Judges the `given` outputs of a COND_IF as those of the block that its condition chooses.
    fn judge_branch(
        &mut self,
        node: &GraphNode,
        part: &Graph,
        operands: &[Held],
        given: &[Given],
    ) -> Result<()> {
        let holds = operands[0].plain.at::<i64>(0) != 0;
        let name = if holds { &node.attributes.then_graph } else { &node.attributes.else_graph };
        let mut blocks = part.clone().into_blocks();
        let mut branch = blocks.remove(part.block_position(name).expect("the graph is linked"));
        branch.outputs = given.iter().map(|given| branch.outputs[given.output]).collect();
        blocks[0] = branch;
        let branch = Graph::link(part.version(), blocks)?;

        let outputs: Vec<_> =
            given.iter().map(|given| self.outputs[given.position].clone()).collect();
        let judged = judge_nodes(&branch, &operands[1..], &outputs, &[], self.options)?;
        for (given, judged) in given.iter().zip(judged) {
            self.judged[given.position] = Some(Ok(judged));
        }
        Ok(())
    }
}
