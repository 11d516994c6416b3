//! What a valid graph needs of an implementation.

use super::{Block, Graph, GraphNode, Value, ValueId};
use crate::error::{Fault, Quoted, Result};
use crate::ops::spec::Argument;
use crate::ops::{Feature, Features, Level, Selection, Version};
use crate::tensor::{DType, Tensor, index_of};

/// What an implementation must have to run a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Requirements {
    /// The lowest version that has every operator and type, whatever the graph is stamped with.
    pub version: Version,
    /// The profiles that are all needed. If there is none, either will do.
    pub profiles: Features,
    /// The extensions that are all needed.
    pub extensions: Features,
}

/// The ways in which an implementation can support a node: what each needs, and since which version.
type Ways = Vec<(Features, Version)>;

/// Whether two nodes match the same type rows.
fn has_same_types(block: &Block, a: &GraphNode, b: &GraphNode) -> bool {
    let types = |id: &ValueId| block[*id].dtype;
    (a.op, a.attributes.acc_type) == (b.op, b.attributes.acc_type)
        && a.inputs.iter().map(types).eq(b.inputs.iter().map(types))
        && a.outputs.iter().map(types).eq(b.outputs.iter().map(types))
}

impl Graph {
    /// For each node of a valid graph, the ways in which an implementation can support it, the
    /// one of the oldest version first.
    fn supports(&self) -> impl Iterator<Item = (&Block, &GraphNode, Ways)> {
        self.blocks.iter().flat_map(move |block| {
            // A lazy constant has no data yet, but has a node.
            let producers = block.producers();
            let is_constant = move |id: &ValueId| {
                let made_by = producers[id.0].map(|node| &block.nodes[node]);
                block[*id].constant().is_some()
                    || made_by.is_some_and(|node| node.is_constant() || node.op.is_shape_operator())
            };
            // Matching the type rows takes long, and most nodes have the types of their operator's last.
            let mut last: Vec<(&GraphNode, Ways)> = Vec::new();
            block.nodes.iter().map(move |node| {
                let operator = node.op.operator();
                let operands = node.operands(block, self.version, Level::None);
                let (mut extra, least) = (operator.needs)(&operands);
                let arguments =
                    Argument::assign(operator.inputs, node.inputs.len()).into_iter().flatten();
                if arguments
                    .zip(&node.inputs)
                    .any(|((argument, _), id)| argument.is_constant && !is_constant(id))
                {
                    extra = extra | Feature::Dynamic.into();
                }
                let position =
                    last.iter().position(|(other, _)| has_same_types(block, node, other));
                let position = position.unwrap_or_else(|| {
                    let rows = operator.matching_rows(&operands).into_iter().flatten();
                    last.retain(|(other, _)| other.op != node.op);
                    last.push((
                        node,
                        rows.map(|(row, types)| (row.needs(&types), row.since)).collect(),
                    ));
                    last.len() - 1
                });
                let ways = last[position].1.iter().map(|&(needs, since)| {
                    (needs | extra, if since.includes(least) { since } else { least })
                });
                (block, node, ways.collect())
            })
        })
    }

    /// What an implementation must have to run this graph, which has been [validated](Self::validate).
    pub fn requirements(&self) -> Requirements {
        let mut all = Requirements {
            version: Version::V1_0,
            profiles: Features::default(),
            extensions: Features::default(),
        };
        if self.variables().next().is_some() {
            all.extensions = Feature::Variable.into();
        }
        for (needs, since) in self.supports().filter_map(|(_, _, ways)| ways.first().copied()) {
            if !all.version.includes(since) {
                all.version = since;
            }
            if needs.profiles().iter().count() == 1 {
                all.profiles = all.profiles | needs.profiles();
            }
            all.extensions = all.extensions | needs.extensions();
        }
        all
    }

    /// Checks that an implementation with these profiles and extensions supports this graph, which
    /// has been [validated](Self::validate).
    ///
    /// # Errors
    /// [`Error::Fault`](crate::Error::Fault) with the first node that it does not support.
    pub fn check_target(&self, target: Features) -> Result<()> {
        let lacking =
            |missing| Fault::of_graph("supported_by_target", format!("the target lacks {missing}"));
        for (block, node, ways) in self.supports() {
            let missing = ways.iter().map(|(needs, _)| needs.missing_from(target));
            if let Some(missing) =
                missing.min_by_key(|set| set.iter().count()).filter(|set| !set.is_empty())
            {
                return Err(node.blame(block, lacking(missing)));
            }
        }
        if self.variables().next().is_some() && !target.contains(Feature::Variable) {
            return Err(lacking(Feature::Variable.into()).into());
        }
        Ok(())
    }

    /// Whether the graph, which may be illegal, has an operator or a type that `selection` excludes.
    pub(crate) fn is_excluded_by(&self, selection: &Selection) -> bool {
        let excludes = |block: &Block, node: &GraphNode| {
            let arguments = Argument::assign(node.op.operator().inputs, node.inputs.len());
            let inputs = arguments.into_iter().flatten().zip(&node.inputs);
            let data = inputs.filter(|((argument, _), _)| !argument.is_constant).map(|(_, id)| id);
            let results = node.outputs.iter().filter(|_| !node.is_constant());
            let mut types = data.chain(results).chain(&block.outputs).map(|&id| block[id].dtype);
            selection.excluded_ops.contains(&node.op)
                || types.any(|dtype| selection.excluded_types.contains(&dtype))
        };
        selection.has_exclusions()
            && self.blocks.iter().any(|block| block.nodes.iter().any(|node| excludes(block, node)))
    }

    /// What is odd about a valid graph. Some of it the specification forbids, though Arm's tools
    /// run it and their suites have it. If `strict`, that is a fault.
    pub(crate) fn version_warnings(&self, strict: bool) -> Result<Vec<String>> {
        let mut warnings = [self.notes.clone(), self.stamp_warnings(strict)?].concat();
        let inputs = self.inputs().map(|value| value.check_is_tensor("input"));
        let outputs = self.outputs().map(|value| value.check_is_tensor("output"));
        let values = self.blocks.iter().flat_map(|block| &block.values);
        let int4 = values.filter_map(|value| Some(value.check_int4(value.data.as_ref()?)));
        // The first of each kind is enough: a network may have -8 in every layer.
        let firsts: [Result<()>; 3] = [inputs.collect(), outputs.collect(), int4.collect()];
        for error in firsts.into_iter().filter_map(Result::err) {
            match error.fault() {
                Some(fault) if !strict => warnings.push(fault.message.clone()),
                _ => return Err(error),
            }
        }
        Ok(warnings)
    }

    /// What is odd about the stamp: it is newer than we know, or older than what the graph uses.
    /// If `strict`, the latter is a fault.
    fn stamp_warnings(&self, strict: bool) -> Result<Vec<String>> {
        let (stamp, newest) = (self.version, Version::V1_1);
        if !newest.includes(stamp) {
            return Ok(vec![format!("the graph is stamped TOSA {stamp}, and is read as {newest}")]);
        }
        if stamp.includes(newest) {
            return Ok(Vec::new());
        }
        let is_newer = |ways: &[(Features, Version)]| ways.iter().all(|way| !stamp.includes(way.1));
        let Some((block, node, _)) = self.supports().find(|(_, _, ways)| is_newer(ways)) else {
            return Ok(Vec::new());
        };
        let problem = format!("needs TOSA {newest}, but the graph is stamped {stamp}");
        if strict {
            return Err(
                node.blame(block, Fault::of_graph("within_version", format!("it {problem}")))
            );
        }
        Ok(vec![format!("{} {problem}", node.describe(block))])
    }
}

impl Value {
    fn check_is_tensor(&self, role: &str) -> Result<()> {
        if self.dtype != DType::Shape {
            return Ok(());
        }
        let name = Quoted(&self.name);
        let message = format!("{role} {name} is a shape_t, but a graph's {role}s must be tensors");
        Err(Fault::of_graph("interface_is_tensors", message).into())
    }

    /// Checks that `data`, if it is int4, keeps to the specification's symmetric range.
    pub(crate) fn check_int4(&self, data: &Tensor) -> Result<()> {
        let codes = if data.dtype() == DType::Int4 { data.bytes() } else { &[] };
        let Some(offset) = memchr::memchr((-8_i8).cast_unsigned(), codes) else { return Ok(()) };
        let (name, index) = (Quoted(&self.name), index_of(data.shape(), offset));
        let message = format!("{name} has -8 at {index:?}, but int4 goes from -7 to 7");
        Err(Fault::of_graph("int4_in_range", message).into())
    }
}
