//! A comparison under way: it is set up on the first input, and then takes any number of others.

use std::collections::HashSet;

use super::blame::Correction;
use super::energy::{Agreement, Energy, LocalEnergy};
use super::inputs::InputMatcher;
use super::layers::{Isolated, Layer, Pair, Rounded, ScaleFrom};
use super::network::{Network, Probe, Tensors};
use super::pairing::Pairing;
use super::sampling::range;
use super::scales;
use crate::error::{Error, Quoted, Result};
use crate::exec::Options;
use crate::graph::{Graph, GraphNode, Value};
use crate::ops::Mode;
use crate::tensor::{DType, Tensor};

mod summary;

/// How many inputs are kept, to follow the worst layers' errors to the outputs.
const KEPT: usize = 2;

/// One input of the network, in the form of A's inputs, of B's, or of both.
#[derive(Clone, Default)]
pub struct InputSet {
    /// In the order of that graph.
    pub a: Option<Vec<Tensor>>,
    /// Likewise.
    pub b: Option<Vec<Tensor>>,
    /// If B is no graph, what it made of its inputs.
    pub arrays: Vec<(String, Tensor)>,
}

#[derive(Clone, Default)]
struct Totals {
    so_far: Energy,
    local: LocalEnergy,
    agreement: Agreement,
}

/// The memory that it takes does not grow with the number of input sets.
pub struct Comparer {
    subject: Network,
    reference: Network,
    /// Whether B is the subject.
    is_swapped: bool,
    layers: Vec<Layer>,
    corrections: Vec<Correction>,
    probes: [Probe; 2],
    totals: Vec<Totals>,
    input_sets: usize,
    /// The first few inputs, for the subject and for the reference.
    kept: Vec<[Vec<Tensor>; 2]>,
}

impl InputSet {
    /// The subject's inputs, and the reference's.
    fn sides(&self, is_swapped: bool) -> [Option<&[Tensor]>; 2] {
        let (a, b) = (self.a.as_deref(), self.b.as_deref());
        if is_swapped { [b, a] } else { [a, b] }
    }

    /// The inputs and then the arrays, as the graph that stands for them takes them.
    fn all_arrays(&self) -> Vec<(String, Tensor)> {
        let inputs = self
            .b
            .iter()
            .flatten()
            .enumerate()
            .map(|(i, input)| (format!("<input {i}>"), input.clone()));
        inputs.chain(self.arrays.iter().filter(|(_, array)| !array.is_empty()).cloned()).collect()
    }
}

impl Comparer {
    /// Whether B is less precise than A, so that its errors are the ones to measure.
    pub fn is_b_the_subject(a: &Graph, b: &Graph) -> bool {
        precision(b) < precision(a)
    }

    /// Pairs the tensors on the `first` input, which is counted too. With no graph `b`, the input sets
    /// have its arrays. `example` has one input in the form of both, to show how they correspond.
    pub fn new(
        a: Graph,
        b: Option<Graph>,
        example: Option<&InputSet>,
        first: &InputSet,
        options: &Options,
    ) -> Result<Self> {
        let is_swapped = b.as_ref().is_some_and(|b| Self::is_b_the_subject(&a, b));
        let subject = resolved(a, first.a.as_deref(), first.b.as_deref(), options)?;
        let reference = match b {
            Some(b) => resolved(b, first.b.as_deref(), first.a.as_deref(), options)?,
            None => Network::of_arrays(&first.all_arrays(), options)?,
        };
        let (subject, reference) =
            if is_swapped { (reference, subject) } else { (subject, reference) };

        let given = first.sides(is_swapped);
        let count = given[1].map_or(reference.main().inputs.len(), <[Tensor]>::len);
        let matcher = InputMatcher {
            subject: &subject,
            reference: &reference,
            theirs: &reference.main().inputs[..count],
        };
        let inputs = match (given, example.map(|example| example.sides(is_swapped))) {
            ([Some(own), Some(theirs)], _) => matcher.pairs(Some([own, theirs]), Some(theirs))?,
            // The tests' own inputs are no longer used, so they need not correspond.
            (_, Some([Some(own), Some(theirs)]))
                if fits(&subject, own) && fits(&reference, theirs) =>
            {
                matcher
                    .pairs(Some([own, theirs]), given[1])
                    .or_else(|_| matcher.pairs(None, given[1]))?
            }
            _ => matcher.pairs(None, given[1])?,
        };
        let [own, theirs] = complete(&subject, &reference, &inputs, first, is_swapped)?;
        if let Some(pair) =
            inputs.iter().find(|pair| range(&theirs[position_of(&reference, pair)]).is_none())
        {
            let name = Quoted(&reference.main()[pair.partner].name);
            return Err(Error::Input(format!(
                "input {name} has no finite value, so nothing can be compared"
            )));
        }

        let mut clean = reference.probe(reference.layer_ends())?.run(&theirs)?;
        let codes = subject.probe(subject.layer_ends())?.run(&own)?;
        let pairs = Pairing::new(&subject, &reference, &clean, codes).run(inputs)?;
        let partners: HashSet<_> = pairs.iter().map(|pair| pair.partner).collect();
        clean.retain(|id, _| partners.contains(id) || reference.writer(*id).is_none());
        let probes =
            [subject.probe(pairs.iter().map(|pair| pair.own))?, reference.probe(partners)?];
        let mut layers = Layer::all(&subject, &reference, pairs)?;
        let corrections = scales::fit(&subject, &mut layers, &clean)?;
        drop(clean);

        let totals = vec![Totals::default(); layers.len()];
        let mut comparer = Self {
            subject,
            reference,
            is_swapped,
            layers,
            corrections,
            probes,
            totals,
            input_sets: 0,
            kept: Vec::new(),
        };
        comparer.add(first)?;
        Ok(comparer)
    }

    /// Counts a further input set.
    pub fn add(&mut self, set: &InputSet) -> Result<()> {
        let input_layers = self.layers.iter().take_while(|layer| layer.is_input());
        let pairs: Vec<Pair> = input_layers.map(|layer| layer.pair.clone()).collect();
        let inputs = complete(&self.subject, &self.reference, &pairs, set, self.is_swapped)?;
        let [codes, clean] = self.run(&inputs)?;
        let rounded = self.rounded(&clean);
        for (position, (Layer { pair, .. }, totals)) in
            self.layers.iter().zip(&mut self.totals).enumerate()
        {
            let (own, partner) = (&codes[&pair.own], &clean[&pair.partner]);
            totals.so_far.add_pair(pair, own, partner);
            if self.subject.main().outputs.contains(&pair.own) {
                totals.agreement.add(pair, own, partner);
            }
            Isolated::run(&self.layers, position, &rounded, &clean)?
                .inspect(|isolated| totals.local.add(pair, isolated));
        }
        self.input_sets += 1;
        if self.kept.len() < KEPT {
            self.kept.push(inputs);
        }
        Ok(())
    }

    /// A, and its first inputs.
    pub(crate) fn first_run_of_a(&self) -> (&Graph, &[Tensor]) {
        let network = if self.is_swapped { &self.reference } else { &self.subject };
        (&network.graph, &self.kept[0][usize::from(self.is_swapped)])
    }

    /// The subject's tensors, and the reference's.
    fn run(&self, [own, theirs]: &[Vec<Tensor>; 2]) -> Result<[Tensors; 2]> {
        Ok([self.probes[0].run(own)?, self.probes[1].run(theirs)?])
    }

    fn rounded(&self, clean: &Tensors) -> Vec<Rounded> {
        self.layers.iter().map(|layer| Rounded::new(&layer.pair, clean)).collect()
    }
}

/// Higher for a graph that keeps more of its values' bits between layers.
fn precision(graph: &Graph) -> (bool, u32) {
    let main = graph.main();
    let computed =
        || main.computed_nodes().flat_map(|(_, node)| &node.outputs).map(|&id| main[id].dtype);
    let stored =
        computed().filter(|&dtype| dtype.is_float() || matches!(dtype, DType::Int8 | DType::Int16));
    let bits =
        |dtype: DType| dtype.float_format().map_or(dtype.bits(), |format| format.frac_bits + 1);
    (computed().any(DType::is_float), stored.map(bits).min().unwrap_or(u32::MAX))
}

/// The valid graph. Unknown sizes follow from its `own` inputs or else from the `other` side's.
fn resolved(
    mut graph: Graph,
    own: Option<&[Tensor]>,
    other: Option<&[Tensor]>,
    options: &Options,
) -> Result<Network> {
    graph.bind_custom_operators(&options.custom_operators);
    let mut graph = graph.validate(options.level)?;
    if graph.outputs().all(|output| output.dtype == DType::Shape) {
        return Err(Error::Input("a graph has no outputs, so nothing can be compared".into()));
    }
    if graph.inputs().any(|input| input.shape.as_static().is_none()) {
        let given = graph.inputs().zip(own.or(other).unwrap_or_default());
        let blanks: Vec<Tensor> =
            given.map(|(value, like)| Tensor::filled(value.dtype, like.shape(), |_| ())).collect();
        graph = graph.resolved_for(&blanks, Mode::Native, options.level)?;
    }
    graph.check_static()?;
    Ok(Network::new(with_computed_outputs(graph)?, options))
}

/// The graph in which each output is a node's, and no other output's, so that it can end a layer.
fn with_computed_outputs(graph: Graph) -> Result<Graph> {
    let (version, mut blocks) = (graph.version(), graph.into_blocks());
    let (main, mut seen) = (&mut blocks[0], HashSet::new());
    for (position, id) in std::mem::take(&mut main.outputs).into_iter().enumerate() {
        let value = &main[id];
        let is_own = seen.insert(id)
            && value.data.is_none()
            && value.variable.is_none()
            && !main.inputs.contains(&id);
        match value.dtype {
            DType::Shape => {}
            _ if is_own => main.outputs.push(id),
            _ => {
                let name = format!("{} (output {position})", value.name);
                let copy = main.add(Value { name, data: None, variable: None, ..value.clone() });
                main.nodes.push(GraphNode::identity(id, copy));
                main.outputs.push(copy);
            }
        }
    }
    Graph::link(version, blocks)
}

fn fits(network: &Network, inputs: &[Tensor]) -> bool {
    network.graph.check_inputs(inputs, Mode::Native).is_ok()
}

fn position_of(reference: &Network, pair: &Pair) -> usize {
    reference
        .main()
        .inputs
        .iter()
        .position(|&id| id == pair.partner)
        .expect("an input's partner is an input")
}

/// The inputs of the subject and of the reference, of which `set` may have only one.
fn complete(
    subject: &Network,
    reference: &Network,
    pairs: &[Pair],
    set: &InputSet,
    is_swapped: bool,
) -> Result<[Vec<Tensor>; 2]> {
    let like_first =
        |error: Error| error.about("all input sets must have the types and shapes of the first");
    let [own, theirs] = set.sides(is_swapped);
    own.map(|own| subject.graph.check_inputs(own, Mode::Native)).transpose().map_err(like_first)?;
    let theirs = match (theirs, own) {
        _ if reference.is_arrays() => {
            let (names, arrays): (Vec<String>, Vec<Tensor>) = set.all_arrays().into_iter().unzip();
            if !names.iter().eq(reference.graph.inputs().map(|value| &value.name)) {
                return Err(Error::Input(
                    "all input sets must have the arrays of the first, in its order".into(),
                ));
            }
            arrays
        }
        (Some(theirs), _) => theirs.to_vec(),
        (None, own) => {
            let mut made: Vec<_> = pairs.iter().zip(own.unwrap_or_default()).collect();
            made.sort_by_key(|(pair, _)| position_of(reference, pair));
            made.into_iter().map(|(pair, codes)| pair.to_partner(codes, pair.coding)).collect()
        }
    };
    reference.graph.check_inputs(&theirs, Mode::Native).map_err(like_first)?;
    let quantised = |pair: &Pair| {
        let partner = &theirs[position_of(reference, pair)];
        match subject.main()[pair.own].quantization {
            // The same codes as `run` makes of the same file.
            Some(known) if pair.scale_from == ScaleFrom::File && partner.dtype().is_float() => {
                known.quantize(&pair.reordered(partner), pair.coding.dtype)
            }
            _ => pair.to_own(partner),
        }
    };
    Ok([own.map_or_else(|| pairs.iter().map(quantised).collect(), <[Tensor]>::to_vec), theirs])
}
