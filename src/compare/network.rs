//! One side of a comparison: a graph, the tensors at which its layers may end, and running parts of it.

use std::collections::{BTreeSet, HashMap};

use super::coding::Coding;
use crate::error::{Error, Result};
use crate::exec::{Options, Session};
use crate::graph::{Block, Graph, GraphNode, Origin, Value, ValueId};
use crate::ops::spec::{Combiner, Elementwise, Kind};
use crate::ops::{Op, Version};
use crate::tensor::{DType, Tensor};

/// A smaller tensor could resemble any other by chance, so it ends no layer unless it is an output.
const LEAST_ELEMENTS: usize = 8;

pub(super) type Tensors = HashMap<ValueId, Tensor>;

pub(super) struct Network {
    pub graph: Graph,
    options: Options,
    producers: Vec<Option<usize>>,
    /// For each value, the positions of the nodes that read it.
    pub readers: Vec<Vec<usize>>,
    /// For each value, whether it depends on the inputs.
    pub varies: Vec<bool>,
    /// For each value, what the file says of its coding.
    stated: Vec<Stated>,
}

#[derive(Clone, Copy, Default)]
struct Stated {
    scale: Option<f64>,
    /// The zero point as the value's writer has it, and as a reader has it.
    written: Option<f64>,
    read: Option<f64>,
}

impl Stated {
    fn or(self, other: Self) -> Self {
        Self {
            scale: self.scale.or(other.scale),
            written: self.written.or(other.written),
            read: self.read.or(other.read),
        }
    }
}

/// Some nodes, by ascending position, and what they read from other nodes or from the inputs.
#[derive(Clone, Default)]
pub(super) struct Span {
    pub nodes: Vec<usize>,
    pub inputs: Vec<ValueId>,
}

/// Whether the node's output has the codes of its data operands, and so their coding.
pub(super) fn keeps_codes(node: &GraphNode) -> bool {
    let kind = node.op.kind();
    kind.only_moves()
        || matches!(kind, Kind::MaxPool | Kind::Reduction(Combiner::Max | Combiner::Min))
        || node.op == Op::Clamp
}

impl Network {
    /// For a validated graph whose shapes are known.
    pub fn new(graph: Graph, options: &Options) -> Self {
        let main = graph.main();
        let mut readers = vec![Vec::new(); main.values.len()];
        let mut varies = vec![false; main.values.len()];
        main.inputs.iter().for_each(|id| varies[id.index()] = true);
        for (position, node) in main.computed_nodes() {
            let inputs: BTreeSet<_> = node.inputs.iter().map(|id| id.index()).collect();
            let is_varying = inputs.iter().any(|&input| varies[input]);
            inputs.into_iter().for_each(|input| readers[input].push(position));
            node.outputs.iter().for_each(|id| varies[id.index()] |= is_varying);
        }
        let (producers, stated) = (main.producers(), stated_codings(main));
        Self { graph, options: options.clone(), producers, readers, varies, stated }
    }

    /// Named arrays, as a graph that has them all as inputs and computes nothing.
    pub fn of_arrays(arrays: &[(String, Tensor)], options: &Options) -> Result<Self> {
        let mut main = Block::default();
        for (name, array) in arrays {
            let id = main.add(Value::new(name, array.dtype(), array.shape().into()));
            main.inputs.push(id);
        }
        let graph = Graph::link(Version::V1_0, vec![main]);
        let graph = graph.map_err(|_| Error::Input("two of the arrays have one name".into()))?;
        Ok(Self::new(graph, options))
    }

    pub fn main(&self) -> &Block {
        self.graph.main()
    }

    pub fn is_arrays(&self) -> bool {
        self.main().outputs.is_empty()
    }

    pub fn shape(&self, id: ValueId) -> &[usize] {
        self.main()[id].shape.as_static().unwrap_or_default()
    }

    /// That of the value's writer. An input comes before all others.
    pub fn position(&self, id: ValueId) -> Option<usize> {
        self.producers[id.index()]
    }

    pub fn writer(&self, id: ValueId) -> Option<&GraphNode> {
        Some(&self.main().nodes[self.position(id)?])
    }

    /// That of the value's writer and, if that is an activation, of the node that it may be fused with.
    pub fn origins(&self, id: ValueId) -> Vec<Origin> {
        let writer = self.writer(id);
        let before =
            writer.filter(|node| node.op == Op::Clamp).and_then(|node| self.writer(node.inputs[0]));
        [writer, before].into_iter().flatten().filter_map(GraphNode::origin).collect()
    }

    pub fn known_scale(&self, id: ValueId) -> Option<f64> {
        self.stated[id.index()].scale
    }

    /// The writer's zero point and a reader's, as far as there are any. They can differ in a right
    /// graph too: the RESCALE after a RESIZE passes codes on with zero points of 0.
    pub fn zero_points(&self, id: ValueId) -> impl Iterator<Item = f64> {
        let Stated { written, read, .. } = self.stated[id.index()];
        // Only int8 can have another than 0.
        [written, read, (self.main()[id].dtype != DType::Int8).then_some(0.0)].into_iter().flatten()
    }

    pub fn agrees_on_zero_point(&self, id: ValueId) -> bool {
        let Stated { written, read, .. } = self.stated[id.index()];
        written.is_some() && written == read
    }

    /// The nodes of a span that read a tensor with another zero point than its writer's, with both.
    pub fn misreaders<'a>(
        &'a self,
        span: &'a Span,
    ) -> impl Iterator<Item = (&'a GraphNode, [f64; 2])> {
        span.nodes.iter().map(|&position| &self.main().nodes[position]).flat_map(move |node| {
            let read = zero_points(self.main(), node).filter(|(id, _)| node.inputs.contains(id));
            let both = read.filter_map(|(id, read)| Some([self.stated[id.index()].written?, read]));
            both.filter(|[written, read]| written != read).map(move |both| (node, both))
        })
    }

    /// The coding as far as the file gives it. With no scale, a code counts as one unit.
    pub fn coding(&self, id: ValueId) -> Coding {
        let (scale, zero_point) = (self.known_scale(id), self.zero_points(id).last());
        let dtype = self.main()[id].dtype;
        Coding { dtype, scale: scale.unwrap_or(1.0), zero_point: zero_point.unwrap_or(0.0) }
    }

    /// The computed tensors at which a layer may end, in order. The outputs are among them.
    pub fn layer_ends(&self) -> Vec<ValueId> {
        let main = self.main();
        let ends = main.computed_nodes().flat_map(|(_, node)| {
            node.outputs
                .iter()
                .filter(|&&id| main.outputs.contains(&id) || self.ends_layer(node, id))
        });
        ends.copied().filter(|&id| main[id].variable.is_none()).collect()
    }

    fn ends_layer(&self, node: &GraphNode, id: ValueId) -> bool {
        let (value, readers) = (&self.main()[id], &self.readers[id.index()]);
        let kind = node.op.kind();
        // The range of an activation's input does not matter, only that of its output.
        let is_before_clamp =
            matches!(readers[..], [only] if self.main().nodes[only].op == Op::Clamp);
        // A wide integer is a step on the way to a narrow one, unless several layers start from it.
        let is_stored = value.dtype.is_float()
            || matches!(value.dtype, DType::Int8 | DType::Int16)
            || value.dtype == DType::Int32
                && readers.len() > 1
                && kind == Kind::Elementwise(Elementwise::Binary);
        let adds_error = !keeps_codes(node) || node.op == Op::Clamp || kind == Kind::Gather;
        self.varies[id.index()]
            && node.outputs.len() == 1
            && self.shape(id).iter().product::<usize>() >= LEAST_ELEMENTS
            && is_stored
            && adds_error
            && !is_before_clamp
    }

    /// Whether a span interpolates in a table, or multiplies by a scalar of so few codes that its rounding is felt.
    pub fn has_coarse_constant(&self, span: &Span) -> bool {
        let main = self.main();
        span.nodes.iter().map(|&position| &main.nodes[position]).any(|node| match node.op {
            Op::Table => main[node.inputs[0]].dtype == DType::Int16,
            Op::Rescale => main[node.inputs[0]].constant().is_some_and(|scalar| {
                let zero_point = main[node.inputs[3]].constant().map_or(0.0, |zero| zero.at(0));
                scalar.len() == 1 && (scalar.at::<f64>(0) - zero_point).abs() < 100.0
            }),
            _ => false,
        })
    }

    /// The nodes that compute `id` from the graph's inputs and the values that `is_given`. `None` if
    /// more than `most` of them depend on those.
    pub fn span(
        &self,
        id: ValueId,
        is_given: impl Fn(ValueId) -> bool,
        most: usize,
    ) -> Option<Span> {
        let main = self.main();
        let (mut nodes, mut inputs, mut count) = (BTreeSet::new(), BTreeSet::new(), 0);
        let mut wanted = vec![(id, usize::MAX)];
        while let Some((id, reader)) = wanted.pop() {
            // A variable may be written after it was read.
            match self.producers[id.index()].filter(|&writer| writer < reader) {
                _ if is_given(id) => drop(inputs.insert(id)),
                Some(writer) if nodes.contains(&writer) => {}
                Some(writer) if main.is_computed(&main.nodes[writer]) => {
                    nodes.insert(writer);
                    count += usize::from(self.varies[id.index()]);
                    wanted.extend(main.nodes[writer].inputs.iter().map(|&id| (id, writer)));
                }
                _ if main.inputs.contains(&id) => drop(inputs.insert(id)),
                _ => {}
            }
            if count > most {
                return None;
            }
        }
        Some(Span { nodes: Vec::from_iter(nodes), inputs: Vec::from_iter(inputs) })
    }

    /// The nodes that compute `id` from the values that `is_given`, ready to run.
    pub fn part(&self, id: ValueId, is_given: impl Fn(ValueId) -> bool) -> Result<Part> {
        let mut span = self.span(id, is_given, usize::MAX).unwrap_or_default();
        if span.nodes.is_empty() {
            return Ok(Part { span, session: None });
        }
        let mut graph = self.graph.cut(0, &span.nodes)?;
        graph.set_outputs([&self.main()[id].name])?;
        let position =
            |id: &ValueId| graph.inputs().position(|input| input.name == self.main()[*id].name);
        span.inputs.sort_by_key(position);
        Ok(Part { span, session: Some(Session::new(graph, self.options.clone())?) })
    }

    /// The whole graph, ready to give these tensors.
    pub fn probe(&self, ids: impl IntoIterator<Item = ValueId>) -> Result<Probe> {
        let (main, inputs) = (self.main(), self.main().inputs.clone());
        let outputs: BTreeSet<_> =
            ids.into_iter().filter(|&id| self.writer(id).is_some()).collect();
        let mut graph = self.graph.clone();
        graph.set_outputs(outputs.iter().map(|&id| &main[id].name))?;
        let session = (!self.is_arrays()).then(|| Session::new(graph, self.options.clone()));
        Ok(Probe { session: session.transpose()?, inputs, outputs: Vec::from_iter(outputs) })
    }
}

/// A node's zero points say what they are for its own tensors, and for all that have the same codes.
fn stated_codings(main: &Block) -> Vec<Stated> {
    let of_file = |value: &Value| Stated {
        scale: value.quantization.map(|known| known.scale),
        written: None,
        read: value.quantization.map(|known| known.zero_point as f64),
    };
    let mut stated: Vec<Stated> = main.values.iter().map(of_file).collect();
    let sharing = |node: &GraphNode| -> Vec<(ValueId, ValueId)> {
        let Some(&output) = node.outputs.first().filter(|_| keeps_codes(node)) else {
            return Vec::new();
        };
        let data = node.inputs.iter().filter(|&&id| main[id].dtype == main[output].dtype);
        data.filter(|&&id| main[id].constant().is_none()).map(|&id| (id, output)).collect()
    };
    for node in main.nodes.iter().rev() {
        for (id, zero_point) in zero_points(main, node) {
            let Stated { written, read, .. } = &mut stated[id.index()];
            if node.outputs.contains(&id) { written } else { read }.get_or_insert(zero_point);
        }
        for (input, output) in sharing(node) {
            stated[input.index()] =
                stated[input.index()].or(Stated { written: None, ..stated[output.index()] });
        }
    }
    for (input, output) in main.nodes.iter().flat_map(sharing) {
        stated[output.index()] = stated[output.index()].or(stated[input.index()]);
    }
    stated
}

/// The node's constant zero points, each with the tensor that it is for.
fn zero_points<'a>(main: &'a Block, node: &'a GraphNode) -> impl Iterator<Item = (ValueId, f64)> {
    let arguments = node.op.operator().inputs.iter().zip(&node.inputs);
    let values = arguments
        .filter(|(argument, _)| argument.is_zero_point())
        .map(|(_, &id)| main[id].constant());
    let second =
        if node.op.kind().multiplies() { node.inputs.get(1) } else { node.outputs.first() };
    let tensors = node.inputs.first().into_iter().chain(second);
    let found: Vec<(ValueId, f64)> =
        tensors.zip(values).filter_map(|(&id, value)| Some((id, value?.at(0)))).collect();
    // An average is the same for any zero point that its input and its output share.
    let is_arbitrary = node.op.kind() == Kind::AveragePool
        && matches!(found[..], [(_, input), (_, output)] if input == output);
    found.into_iter().filter(move |_| !is_arbitrary)
}

/// A span with one output. With no nodes, that is its input.
pub(super) struct Part {
    pub span: Span,
    session: Option<Session>,
}

impl Part {
    /// The output for the span's inputs. `None` if they break a rule, as values that the graph itself
    /// never had may.
    pub fn run(&self, inputs: &[Tensor]) -> Result<Option<Tensor>> {
        let Some(session) = &self.session else { return Ok(inputs.first().cloned()) };
        session.reset_variables();
        match session.run(inputs) {
            Err(Error::Fault(_)) => Ok(None),
            outputs => Ok(outputs?.pop()),
        }
    }
}

pub(super) struct Probe {
    session: Option<Session>,
    inputs: Vec<ValueId>,
    outputs: Vec<ValueId>,
}

impl Probe {
    /// The tensors that it was made for, and the inputs.
    pub fn run(&self, inputs: &[Tensor]) -> Result<Tensors> {
        let mut tensors: Tensors =
            self.inputs.iter().copied().zip(inputs.iter().cloned()).collect();
        if let Some(session) = &self.session {
            session.reset_variables();
            tensors.extend(self.outputs.iter().copied().zip(session.run(inputs)?));
        }
        Ok(tensors)
    }
}
