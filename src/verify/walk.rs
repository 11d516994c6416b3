//! Judging a graph node by node.
//!
//! The walk follows what the implementation must have held in each tensor. That is known for the
//! graph's inputs and constants, for the outputs that it gave, and for whatever follows exactly
//! from those. An error bound belongs to one operator, and is never carried to the next.

use std::collections::HashMap;
use std::rc::Rc;

use super::case::{Case, has_subnormals, least_normal, misfit};
use super::check::{Evidence, check};
use super::criterion::Criterion;
use super::node::{Node, equal_or_inconclusive};
use super::{OutputJudgement, Verdict};
use crate::error::{Error, Quoted, Result};
use crate::exec::{Options, Session};
use crate::graph::{Block, Graph, GraphNode, ValueId};
use crate::ops::spec::Accuracy;
use crate::ops::{Attributes, Mode, Op};
use crate::tensor::{DType, Tensor};

/// A tensor's elements in the implementation, or why they are not known.
type Known = Result<Tensor, Rc<str>>;

struct Walk<'a> {
    graph: &'a Graph,
    options: &'a Options,
    outputs: &'a [Tensor],
    /// Where each value is among the graph's outputs.
    positions: HashMap<ValueId, Vec<usize>>,
    /// The values that are written and still needed, other than constants and variables.
    values: HashMap<ValueId, Held>,
    /// The variables that have a value, by name.
    variables: HashMap<String, Known>,
    /// For each output that has been reached, its verdict or why no rule applies.
    judged: Vec<Option<Result<OutputJudgement, Rc<str>>>>,
    /// Whether a node was not run, so that it may hide a broken `REQUIRE`.
    has_skipped: bool,
}

struct Held {
    known: Known,
    origin: Origin,
}

/// How near a tensor that is known is to what the implementation computed on with.
#[derive(Clone, Copy, Default)]
pub(super) struct Origin {
    /// Whether these are the implementation's own bits, down to the signs of the zeros.
    is_given: bool,
    /// Whether they come from an inexact node, which may have handed on more precise values.
    is_rounded: bool,
}

impl Origin {
    /// That of an input or a constant.
    pub const EXACT: Self = Self { is_given: true, is_rounded: false };
}

/// A verdict on each output of a graph whose shapes are all known.
pub(super) fn judge_nodes(
    graph: &Graph,
    inputs: &[(&Tensor, Origin)],
    outputs: &[Tensor],
    options: &Options,
) -> Result<Vec<OutputJudgement>> {
    let main = graph.main();
    let mut walk = Walk::new(graph, inputs, outputs, options);
    let nodes: Vec<_> = main.computed_nodes().collect();
    let touched = nodes.iter().map(|(_, node)| node.inputs.iter().chain(&node.outputs).copied());
    for (&(position, node), freed) in nodes.iter().zip(main.last_uses(touched)) {
        walk.visit(position, node)?;
        freed.iter().for_each(|id| drop(walk.values.remove(id)));
    }
    let judged: Vec<_> = (0..outputs.len()).map(|output| walk.finish(output)).collect();

    // A wrong tensor can steer the walk past a REQUIRE that the right one breaks.
    let may_have_strayed =
        nodes.len() > 1 && judged.iter().flatten().any(|output| output.verdict != Verdict::Pass);
    let mut references = Vec::new();
    if walk.has_skipped || may_have_strayed || judged.iter().any(Result::is_err) {
        let native = options.clone().with_mode(Mode::Native);
        let inputs: Vec<Tensor> = inputs.iter().map(|&(input, _)| input.clone()).collect();
        references = Session::new(graph.clone(), native)?.run(&inputs)?;
    }
    let producers = main.producers();
    let conclude = |(i, judged): (usize, Result<_, Rc<str>>)| OutputJudgement {
        name: main[main.outputs[i]].name.clone(),
        op: producers[main.outputs[i].index()].map(|node| main.nodes[node].op.to_string()),
        ..judged.unwrap_or_else(|why| equal_or_inconclusive(&outputs[i], &references[i], &why))
    };
    Ok(judged.into_iter().enumerate().map(conclude).collect())
}

impl<'a> Walk<'a> {
    fn new(
        graph: &'a Graph,
        inputs: &[(&Tensor, Origin)],
        outputs: &'a [Tensor],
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
        // Reversed, so that of several declarations with data the first one counts.
        let declared = graph.blocks().iter().rev().flat_map(|block| &block.values);
        let variables = declared.filter(|value| value.variable.is_some());
        let variables =
            variables.filter_map(|v| Some((v.name.clone(), Ok(v.data.clone()?)))).collect();
        let values = HashMap::new();
        let mut walk = Self {
            graph,
            options,
            outputs,
            positions,
            values,
            variables,
            judged,
            has_skipped: false,
        };
        for (&id, &(input, origin)) in main.inputs.iter().zip(inputs) {
            walk.write(id, Ok(input.clone()), origin);
        }
        walk
    }

    fn read(&self, id: ValueId) -> Known {
        let value = &self.graph.main()[id];
        let known = match value.constant() {
            Some(constant) => return Ok(constant.clone()),
            None if value.variable.is_some() => self.variables.get(&value.name),
            None => self.values.get(&id).map(|held| &held.known),
        };
        known
            .cloned()
            .unwrap_or_else(|| Err(format!("{} has no value", Quoted(&value.name)).into()))
    }

    fn origin(&self, id: ValueId) -> Origin {
        match self.values.get(&id) {
            Some(held) => held.origin,
            None if self.graph.main()[id].constant().is_some() => Origin::EXACT,
            None => Origin::default(),
        }
    }

    fn write(&mut self, id: ValueId, known: Known, origin: Origin) {
        let value = &self.graph.main()[id];
        if value.variable.is_some() {
            self.variables.insert(value.name.clone(), known);
        } else {
            self.values.insert(id, Held { known, origin });
        }
    }

    fn visit(&mut self, position: usize, node: &GraphNode) -> Result<()> {
        let part = self.graph.cut(0, &[position])?;
        // Those that the node's blocks may write, until a run shows what they hold.
        let blocks = part.blocks()[1..].iter().flat_map(|block| &block.values);
        let shared: Vec<_> =
            blocks.filter(|value| value.variable.is_some()).map(|v| v.name.clone()).collect();
        let given: Vec<(usize, usize)> = (node.outputs.iter().enumerate())
            .flat_map(|(i, id)| self.positions.get(id).into_iter().flatten().map(move |&p| (i, p)))
            .collect();

        let results = match self.follow(node, part, &shared, &given) {
            // Whether the graph is to blame, or a wrong tensor, is for the reference's run to say.
            Err(Error::Fault(fault)) => {
                let node = node.describe(self.graph.main());
                Err(format!("{node} breaks {} on the implementation's tensors", fault.rule).into())
            }
            other => other?,
        };
        if let Err(why) = &results {
            self.has_skipped |= given.iter().all(|&(_, p)| self.judged[p].is_none());
            self.variables.extend(shared.into_iter().map(|name| (name, Err(why.clone()))));
            for &(_, position) in &given {
                self.judged[position].get_or_insert_with(|| Err(why.clone()));
            }
        }
        let main = self.graph.main();
        let accuracy = Node::new(self.graph, main, node, &[], self.options.level).accuracy;
        let may_round = !is_exact(accuracy, main, node)
            || node.inputs.iter().any(|&id| self.origin(id).is_rounded);
        for (i, &id) in node.outputs.iter().enumerate() {
            let position = given.iter().find(|&&(output, _)| output == i).map(|given| given.1);
            let known = match position {
                Some(position) => Ok(self.outputs[position].clone()),
                None => results.clone().map(|tensors| tensors[i].clone()),
            };
            let is_rounded = may_round && is_plain_float(main[id].dtype);
            self.write(id, known, Origin { is_given: position.is_some(), is_rounded });
        }
        Ok(())
    }

    /// Judges the `given` outputs of a node, each as its position there and in the graph's outputs.
    /// Returns the node's outputs if they are needed and exact, and otherwise why they are unknown.
    fn follow(
        &mut self,
        node: &GraphNode,
        part: Graph,
        shared: &[String],
        given: &[(usize, usize)],
    ) -> Result<Result<Vec<Tensor>, Rc<str>>> {
        let (graph, options, main) = (self.graph, self.options, self.graph.main());
        let inputs = match self.inputs_of(node, shared) {
            Ok(inputs) => inputs,
            Err(why) => return Ok(Err(why)),
        };
        let mut subject = Node::new(graph, main, node, &inputs, options.level);
        if part.blocks().len() > 1 && self.calls_only_exact(&part) {
            subject.accuracy = Accuracy::Exact;
        } else if node.op == Op::CondIf && shared.is_empty() && !given.is_empty() {
            self.judge_branch(node, &part, &inputs, given)?;
        }
        let case = self.case(node, part, &inputs)?;
        let tensors: Vec<_> = given.iter().map(|&(i, p)| (i, &self.outputs[p])).collect();
        if !given.is_empty() && subject.can_judge(&tensors) {
            for (&(_, p), judged) in given.iter().zip(subject.judge(&case, &tensors, options)?) {
                self.judged[p] = Some(Ok(judged));
            }
            if shared.is_empty() && (0..node.outputs.len()).all(|i| given.iter().any(|g| g.0 == i))
            {
                return Ok(Ok(Vec::new()));
            }
        }
        let is_exact = is_exact(subject.accuracy, main, node)
            || subject.accuracy == Accuracy::ExactUnlessFlushed
                && !inputs.iter().any(has_subnormals);
        if !is_exact {
            return Ok(Err(inexact(subject.accuracy, &node.describe(main))));
        }
        let session = case.session(Mode::Native, options)?;
        let results = session.run(&case.inputs)?;
        let written =
            shared.iter().filter_map(|name| Some((name.clone(), Ok(session.variable(name)?))));
        self.variables.extend(written);
        Ok(Ok(results))
    }

    /// Judges the `given` outputs of a COND_IF as those of the block that its condition chooses.
    fn judge_branch(
        &mut self,
        node: &GraphNode,
        part: &Graph,
        operands: &[Tensor],
        given: &[(usize, usize)],
    ) -> Result<()> {
        let Attributes { then_graph, else_graph, .. } = &node.attributes;
        let name = if operands[0].at::<i64>(0) != 0 { then_graph } else { else_graph };
        let mut blocks = part.clone().into_blocks();
        let mut branch = blocks.remove(part.block_position(name).expect("the graph is linked"));
        branch.outputs = given.iter().map(|&(i, _)| branch.outputs[i]).collect();
        blocks[0] = branch;
        let branch = Graph::link(part.version(), blocks)?;

        let origins = node.inputs.iter().map(|&id| self.origin(id));
        let inputs: Vec<_> = operands.iter().zip(origins).skip(1).collect();
        let outputs: Vec<_> = given.iter().map(|&(_, p)| self.outputs[p].clone()).collect();
        for (&(_, p), judged) in
            given.iter().zip(judge_nodes(&branch, &inputs, &outputs, self.options)?)
        {
            self.judged[p] = Some(Ok(judged));
        }
        Ok(())
    }

    /// A node's inputs, if they and the variables that its blocks share are known well enough.
    fn inputs_of(&self, node: &GraphNode, shared: &[String]) -> Result<Vec<Tensor>, Rc<str>> {
        let inputs: Vec<_> =
            node.inputs.iter().map(|&id| self.read(id)).collect::<Result<_, _>>()?;
        for known in shared.iter().filter_map(|name| self.variables.get(name)) {
            known.as_ref().map_err(Rc::clone)?;
        }
        // No rule fixes the sign of a zero, and these two turn it into the sign of an infinity.
        if let (Op::Reciprocal | Op::Rsqrt, [id], [input]) = (node.op, &*node.inputs, &*inputs) {
            let (value, least) = (&self.graph.main()[*id], least_normal(input.dtype()));
            if !self.origin(*id).is_given && input.to_vec::<f64>().iter().any(|x| x.abs() < least) {
                let name = Quoted(&value.name);
                return Err(format!("the zeros in {name} may have either sign").into());
            }
        }
        Ok(inputs)
    }

    /// The node that was cut out as `part`, with its inputs and with the variables as they are now.
    fn case(&self, node: &GraphNode, part: Graph, operands: &[Tensor]) -> Result<Case> {
        let main = self.graph.main();
        let operands = node.inputs.iter().zip(operands);
        let operands: HashMap<_, _> = operands.map(|(&id, x)| (&main[id].name, (id, x))).collect();
        let (ids, inputs): (Vec<_>, _) = (part.inputs().map(|value| operands[&value.name]))
            .map(|(id, x)| (id, x.clone()))
            .unzip();
        // No operator that computes has more floating-point operands than this.
        let unrounded = (0..ids.len()).filter(|&i| self.origin(ids[i]).is_rounded).take(3);
        let has_rule =
            part.blocks().len() == 1 && part.outputs().all(|y| y.dtype.block_values().is_none());
        let unrounded = unrounded.filter(|_| has_rule).collect();
        let mut blocks = part.into_blocks();
        for value in blocks.iter_mut().flat_map(|block| &mut block.values) {
            if value.variable.is_some() {
                value.data = self.variables.get(&value.name).and_then(|known| known.clone().ok());
            }
        }
        Ok(Case { graph: Graph::link(self.graph.version(), blocks)?, inputs, unrounded })
    }

    /// Whether the blocks that a node calls give one result only, whatever the data.
    fn calls_only_exact(&self, part: &Graph) -> bool {
        part.blocks()[1..].iter().all(|block| {
            block.nodes.iter().filter(|node| node.called_blocks().is_empty()).all(|node| {
                let accuracy = Node::new(part, block, node, &[], self.options.level).accuracy;
                is_exact(accuracy, block, node)
            })
        })
    }

    /// The verdict on an output. Those that no node computes are compared now.
    fn finish(&mut self, output: usize) -> Result<OutputJudgement, Rc<str>> {
        self.judged[output].take().unwrap_or_else(|| {
            let (actual, reference) =
                (&self.outputs[output], &self.read(self.graph.main().outputs[output])?);
            Ok(check(&Criterion::Exact, Evidence { actual, reference, bounds: None }))
        })
    }
}

/// Whether a node has one result, apart from what the next node's rule allows for anyway: that
/// subnormals are flushed.
fn is_exact(accuracy: Accuracy, block: &Block, node: &GraphNode) -> bool {
    match accuracy {
        Accuracy::Exact | Accuracy::Extremum => true,
        Accuracy::ExactUnlessFlushed => node.outputs.iter().all(|&id| block[id].dtype.is_float()),
        _ => false,
    }
}

fn is_plain_float(dtype: DType) -> bool {
    dtype.is_float() && dtype.block_values().is_none() && dtype != DType::Fp8UE8M0
}

/// Why what follows a node is not known.
fn inexact(accuracy: Accuracy, node: &str) -> Rc<str> {
    match accuracy {
        Accuracy::Unspecified => {
            format!("{node} is not exact, and has no accuracy rule")
        }
        _ => format!("it depends on {node}, which is not exact and not among the outputs"),
    }
    .into()
}
