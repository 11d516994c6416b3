//! Cutting subgraphs out of a test, and exposing its tensors. The test's graph must be valid, with
//! every shape known.

use std::collections::{HashMap, HashSet};

use crate::error::{Error, Quoted, Result};
use crate::exec::Options;
use crate::generate::TestGraph;
use crate::graph::{Value, ValueId};
use crate::ops::Mode;
use crate::suite::confirmed;
use crate::tensor::{DType, Tensor};

/// Tensors of the main block, by name.
pub(crate) type Tensors = HashMap<String, Tensor>;

/// Whether a value can be made an output, to be looked at.
fn is_observable(value: &Value) -> bool {
    value.dtype != DType::Shape && value.variable.is_none()
}

impl TestGraph {
    /// The positions of the nodes that a run computes.
    pub(super) fn nodes(&self) -> Vec<usize> {
        self.graph.main().computed_nodes().map(|(position, _)| position).collect()
    }

    /// The inputs, by name.
    pub fn given(&self) -> Tensors {
        self.graph
            .inputs()
            .map(|value| value.name.clone())
            .zip(self.inputs.iter().cloned())
            .collect()
    }

    /// These outputs of the graph, by name.
    pub(super) fn named(&self, outputs: &[Tensor]) -> impl Iterator<Item = (String, Tensor)> {
        self.graph.outputs().map(|value| value.name.clone()).zip(outputs.iter().cloned())
    }

    /// The reference's outputs.
    pub(super) fn run_in(&self, options: &Options, mode: Mode) -> Result<Vec<Tensor>> {
        self.run(&options.clone().with_mode(mode))
    }

    /// Checks that the graph is valid for its inputs. The reference confirms a fault.
    pub(super) fn check_valid(&self, options: &Options) -> Result<()> {
        confirmed(options, |_| false, |options| self.run_in(options, Mode::Native)).map(drop)
    }

    /// The inputs, and every tensor that the reference computes from them.
    pub fn reference_tensors(&self, options: &Options) -> Result<Tensors> {
        let exposed = self.exposed(|_| true)?;
        let outputs = exposed.run_in(options, Mode::Native)?;
        Ok(self.given().into_iter().chain(exposed.named(&outputs)).collect())
    }

    /// The same graph, in which each computed tensor that is `wanted` is an output too. The
    /// outputs are in the order in which they are computed.
    pub fn exposed(&self, wanted: impl Fn(&Value) -> bool) -> Result<Self> {
        let main = self.graph.main();
        let mut outputs: HashSet<ValueId> = main.outputs.iter().copied().collect();
        let computed = main
            .computed_nodes()
            .flat_map(|(_, node)| &node.outputs)
            .filter(|&&id| is_observable(&main[id]));
        let mut ids: Vec<ValueId> =
            computed.copied().filter(|id| outputs.remove(id) || wanted(&main[*id])).collect();
        ids.extend(main.outputs.iter().filter(|id| outputs.remove(id)));
        self.with_outputs(ids.iter().map(|&id| &main[id].name))
    }

    pub(super) fn with_outputs<S: AsRef<str>>(
        &self,
        names: impl IntoIterator<Item = S>,
    ) -> Result<Self> {
        let mut changed = self.clone();
        changed.graph.set_outputs(names)?;
        Ok(changed)
    }

    /// These nodes as a graph of their own, with inputs from `known`. A tensor that only these
    /// nodes read is not made an output, so a compiler can still fuse it away or reuse its buffer.
    pub(super) fn part(&self, nodes: &[usize], known: &Tensors) -> Result<Self> {
        let main = self.graph.main();
        let (mut read_inside, mut read_outside) = (HashSet::new(), HashSet::new());
        for (position, node) in main.nodes.iter().enumerate() {
            let readers = if nodes.binary_search(&position).is_ok() {
                &mut read_inside
            } else {
                &mut read_outside
            };
            readers.extend(node.inputs.iter().copied());
        }
        read_outside.extend(&main.outputs);
        let written = nodes.iter().flat_map(|&position| &main.nodes[position].outputs);
        let outputs = written.filter(|&id| {
            is_observable(&main[*id]) && (read_outside.contains(id) || !read_inside.contains(id))
        });

        let mut graph = self.graph.cut(0, nodes)?;
        graph.set_outputs(outputs.map(|&id| &main[id].name))?;
        let input = |value: &Value| {
            known
                .get(&value.name)
                .cloned()
                .ok_or_else(|| Error::Input(format!("tensor {} is not known", Quoted(&value.name))))
        };
        Ok(Self { inputs: graph.inputs().map(input).collect::<Result<_>>()?, graph })
    }

    /// All but the last node, if there are several.
    pub fn without_last_node(&self) -> Result<Option<Self>> {
        let nodes = self.nodes();
        let earlier =
            nodes.split_last().map(|(_, earlier)| earlier).filter(|earlier| !earlier.is_empty());
        earlier.map(|earlier| self.part(earlier, &self.given())).transpose()
    }

    /// The names of the tensors that depend on no input and no variable.
    pub fn computed_from_constants(&self) -> HashSet<String> {
        let main = self.graph.main();
        let mut known = HashSet::new();
        for (_, node) in main.computed_nodes().filter(|(_, node)| !node.touches_variable(main)) {
            let is_known =
                |&id: &ValueId| main[id].constant().is_some() || known.contains(&main[id].name);
            if node.inputs.iter().all(is_known) {
                known.extend(node.outputs.iter().map(|&id| main[id].name.clone()));
            }
        }
        known
    }

    /// The test in which the inputs of these names are constants. `None` if it has no such input.
    pub(super) fn with_constants(self, names: &HashSet<String>) -> Option<Self> {
        let (mut graph, mut inputs) = (self.graph.clone(), Vec::new());
        for (value, data) in self.graph.inputs().zip(self.inputs) {
            match names.contains(&value.name) {
                true => graph.bind_constant(&value.name, data).ok()?,
                false => inputs.push(data),
            }
        }
        (inputs.len() < self.graph.inputs().len()).then_some(Self { graph, inputs })
    }

    /// The positions, in ascending order, of the nodes that compute the tensor `name` from the
    /// nearest tensors that were `observed`.
    pub fn segment(&self, name: &str, observed: impl Fn(&str) -> bool) -> Vec<usize> {
        let main = self.graph.main();
        let producers = main.producers();
        let mut nodes = std::collections::BTreeSet::new();
        let mut pending = Vec::from_iter(main.find(name));
        while let Some(id) = pending.pop() {
            let producer =
                producers[id.index()].filter(|&node| main.is_computed(&main.nodes[node]));
            if let Some(node) = producer.filter(|&node| nodes.insert(node)) {
                pending.extend(
                    main.nodes[node].inputs.iter().filter(|&&id| !observed(&main[id].name)),
                );
            }
        }
        nodes.into_iter().collect()
    }
}
