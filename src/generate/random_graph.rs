//! Random graphs.
//!
//! A graph grows by one node at a time. Each node is run on the values of its operands before it
//! is added, and is dropped if it breaks a rule, so the whole is valid by construction.

use super::TestGraph;
use super::motifs::{MOTIFS, Motif};
use super::purpose::Purpose;
use super::request::{NodeRequest, combinations};
use super::rng::Random;
use super::test_node::{Binding, Input, TestBuilder, TestNode};
use super::values::{Domain, Scalar, is_varied, tensor};
use crate::error::Result;
use crate::exec::Options;
use crate::graph::ValueId;
use crate::ops::spec::types::Combination;
use crate::ops::spec::{Accuracy, Kind, RuleKind};
use crate::ops::{Attributes, Feature, Features, Op, Version};
use crate::tensor::{DType, Tensor};

const MOST_ELEMENTS: usize = 6000;
/// How many random nodes are tried before a step gives up.
const DRAWS: usize = 12;

/// How closely a conforming implementation's values for a tensor must match ours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Exactness {
    Exact,
    /// They come after an inexact operator, so they are close to ours but may differ.
    Close,
    /// They may be huge, infinite or NaN.
    Unbounded,
}

#[derive(Clone)]
struct KnownTensor {
    id: ValueId,
    data: Tensor,
    exactness: Exactness,
    is_constant: bool,
    is_read: bool,
    /// The types of the node that wrote it.
    origin: Combination,
}

struct GraphMaker<'a> {
    rng: &'a mut Random,
    options: &'a Options,
    version: Version,
    /// The profiles and extensions that the graph may use.
    target: Features,
    test_builder: TestBuilder,
    /// The tensors that later nodes may read.
    held: Vec<KnownTensor>,
    /// The tensors chosen as outputs. Any tensor that no node reads becomes one too.
    exposed: Vec<ValueId>,
}

/// Makes a random graph. `number` chooses its first motif, and its profiles and extensions.
pub(super) fn graph(
    number: usize,
    version: Version,
    rng: &mut Random,
    options: &Options,
) -> Result<TestGraph> {
    let motif = &MOTIFS[number % MOTIFS.len()];
    let profile = motif.profile.unwrap_or(rng.pick(&[Feature::ProInt, Feature::ProFp]));
    // Half of the graphs stay within one profile, so that any implementation has some to run.
    let target = match number / MOTIFS.len() % 4 {
        0 | 2 => profile.into(),
        1 => Feature::ALL
            .iter()
            .copied()
            .filter(|f| *f == profile || f.extends().contains(profile))
            .collect(),
        _ => Feature::ALL.iter().copied().collect(),
    };
    let test_builder = TestBuilder::new(version);
    let mut graph_maker =
        GraphMaker { rng, options, version, target, test_builder, held: vec![], exposed: vec![] };
    graph_maker.follow(motif);
    for _ in 0..graph_maker.rng.size(4..=12) {
        graph_maker.grow();
    }
    let GraphMaker { mut test_builder, held, mut exposed, .. } = graph_maker;
    exposed.extend(held.iter().filter(|held| !held.is_read).map(|held| held.id));
    exposed.sort();
    exposed.dedup();
    exposed.into_iter().for_each(|id| test_builder.builder.output(id));
    test_builder.finish()
}

impl GraphMaker<'_> {
    fn follow(&mut self, motif: &Motif) {
        let purpose = if motif.has_specials && !self.rng.one_in(4) {
            Purpose::Special
        } else {
            Purpose::Plain
        };
        if self.start(motif.ops[0], motif.rank, purpose, &motif.ops[1..]).is_some() {
            self.extend(&motif.ops[1..]);
        }
    }

    /// Adds operators that each read the newest tensor.
    fn extend(&mut self, ops: &[Op]) -> Option<()> {
        ops.iter().try_for_each(|&op| {
            (0..DRAWS).find_map(|_| self.read(op, self.held.len().checked_sub(1)?))
        })
    }

    fn grow(&mut self) -> Option<()> {
        let newest = self.held.len().checked_sub(1);
        let motif = &MOTIFS[self.rng.below(MOTIFS.len())];
        let choice = self.rng.below(16);
        match (choice, newest) {
            (0 | 1, _) | (_, None) => {
                let purpose = if choice == 0 { Purpose::Folded } else { Purpose::Plain };
                (0..DRAWS * 4).find_map(|_| {
                    let op = self.any_op();
                    let rank = self.rng.size(1..=4);
                    self.start(op, rank, purpose, &[])
                })
            }
            (2, Some(_)) => self.use_variable(),
            (7, Some(newest)) => {
                // Two nodes that differ in their attributes alone, which a compiler must not merge.
                let op = self.rng.pick(&[Op::Clamp, Op::ReduceMax, Op::Reverse, Op::Transpose]);
                self.read(op, newest).and(self.read(op, newest))
            }
            (3..=6, Some(_)) => self.extend(motif.ops),
            (_, Some(newest)) => (0..DRAWS * 4).find_map(|_| {
                let source = if self.rng.one_in(3) { self.rng.size(0..=newest) } else { newest };
                let op = self.any_op();
                self.read(op, source)
            }),
        }
    }

    fn any_op(&mut self) -> Op {
        loop {
            let op = self.rng.pick(Op::ALL);
            let is_excluded =
                matches!(op.kind(), Kind::Constant | Kind::Custom | Kind::Variable(_));
            if !is_excluded && !op.is_shape_operator() {
                return op;
            }
        }
    }

    /// The requests for `op` that the target supports.
    fn requests(&mut self, op: Op, purpose: Purpose) -> Vec<NodeRequest> {
        let variant = if purpose == Purpose::Folded { 0 } else { self.rng.size(1..=240) };
        let supported = combinations(op, self.version).into_iter();
        let supported = supported.filter(|(_, needs)| needs.missing_from(self.target).is_empty());
        supported
            .map(|(types, _)| NodeRequest::new(op, &types, self.version, purpose, variant))
            .collect()
    }

    /// Adds a node on new operands, with an output type that the first operator of `next` can read.
    fn start(&mut self, op: Op, rank: usize, purpose: Purpose, next: &[Op]) -> Option<()> {
        let mut requests = self.requests(op, purpose);
        if let Some(&next) = next.first() {
            let readable: Vec<_> =
                self.requests(next, purpose).iter().map(NodeRequest::read_type).collect();
            requests
                .retain(|request| readable.contains(&request.type_of(&op.operator().outputs[0])));
        }
        requests.first()?;
        (0..DRAWS).find_map(|_| {
            let request = self.rng.pick(&requests);
            let mut shape: Vec<usize> = (0..rank).map(|_| self.rng.size(2..=6)).collect();
            let width: usize =
                if purpose == Purpose::Special { 90 } else { self.rng.pick(&[3, 4, 5, 8, 17]) };
            shape[rank - 1] = width.next_multiple_of(request.unit());
            if rank == 4 {
                shape[0] = self.rng.size(1..=2);
            }
            let node = NodeRequest { shape: Some(shape), ..request.clone() }.make(self.rng)?;
            self.add(&node, &[], &request.types)
        })
    }

    /// Adds a node that reads the held tensor at position `source`.
    fn read(&mut self, op: Op, source: usize) -> Option<()> {
        let KnownTensor { data, is_constant, origin, .. } = self.held[source].clone();
        let mut requests =
            self.requests(op, if is_constant { Purpose::Folded } else { Purpose::Plain });
        requests.retain(|request| request.read_type() == Some(data.dtype()));
        requests.first()?;
        // Prefer a conversion back to the previous type, since compilers like to remove such pairs.
        let back = requests.iter().find(|request| request.types.iter().rev().eq(&origin));
        let request = back
            .filter(|_| !self.rng.one_in(3))
            .cloned()
            .unwrap_or_else(|| self.rng.pick(&requests));
        let position = usize::from(op == Op::CondIf);
        let shape = Some(data.shape().to_vec());
        let given = (position == 0).then(|| data.clone());
        let mut node = NodeRequest { shape, data: given, ..request.clone() }.make(self.rng)?;
        let mut sources = vec![None; node.inputs.len()];
        sources[position] = Some(source);
        for (i, argument) in node.arguments().into_iter().enumerate().skip(position + 1) {
            if op.kind().is_pairwise() && i == 1 && self.rng.one_in(4) {
                sources[i] = Some(source);
            } else if !argument.is_constant {
                sources[i] = self.share(&mut node, i);
            }
        }
        if op.kind().is_pairwise() && self.rng.one_in(4) {
            node.inputs.swap(0, 1);
            sources.swap(0, 1);
        }
        for (input, source) in node.inputs.iter_mut().zip(&sources) {
            source.iter().for_each(|&source| input.replace(self.held[source].data.clone()));
        }
        self.add(&node, &sources, &request.types)
    }

    /// Chooses an earlier tensor to use as this input, or `None` to keep the node's own data.
    /// Sometimes it replaces that data by a constant 0 or 1, which a compiler may wrongly fold
    /// away.
    fn share(&mut self, node: &mut TestNode, input: usize) -> Option<usize> {
        let own = node.inputs[input].data.clone();
        if node.op.kind().is_pairwise() && self.rng.one_in(4) {
            let neutral = Scalar::Int(self.rng.int(0..=1));
            let data = tensor(own.dtype(), own.shape(), &mut |_| neutral);
            node.inputs[input] = Input::new(data, Binding::Constant);
            return None;
        }
        let fits = |held: &KnownTensor| {
            (held.data.dtype(), held.data.shape()) == (own.dtype(), own.shape())
        };
        let fitting: Vec<usize> = (0..self.held.len()).filter(|&i| fits(&self.held[i])).collect();
        // A loop's counter is its only scalar, and must stay small.
        let is_shared = !fitting.is_empty() && !own.shape().is_empty() && !self.rng.one_in(3);
        is_shared.then(|| self.rng.pick(&fitting))
    }

    /// Adds the node if it is valid and can be judged. `sources` gives, for each input that is an
    /// earlier tensor, its position in `held`.
    fn add(
        &mut self,
        node: &TestNode,
        sources: &[Option<usize>],
        types: &Combination,
    ) -> Option<()> {
        let is_large = |shape: &[usize]| shape.iter().product::<usize>() > MOST_ELEMENTS;
        if node.outputs.iter().any(|output| is_large(&output.shape)) {
            return None;
        }
        let trusts = node.inputs.iter().enumerate().map(|(i, input)| {
            let held = sources.get(i).copied().flatten().map(|source| self.held[source].exactness);
            held.unwrap_or_else(|| trust_in(&input.data))
        });
        let exactness = trusts.max().unwrap_or(Exactness::Exact);
        let test_graph = node.load().ok().filter(|_| can_take(node, exactness))?;
        test_graph.graph.check_target(self.target).ok()?;
        let outputs = test_graph.run(self.options).ok()?;
        let is_nearly_constant = !is_varied(&outputs[0], types);
        // Drop a node whose output is nearly constant, unless a compiler may simplify it, as it may
        // `x - x`.
        if is_nearly_constant && (sources.is_empty() || !node.op.kind().is_pairwise()) {
            return None;
        }

        let known: Vec<_> = sources.iter().map(|source| source.map(|s| self.held[s].id)).collect();
        let ids = self.test_builder.add(node, &known);
        sources.iter().flatten().for_each(|&source| self.held[source].is_read = true);
        let accuracy = node.accuracy();
        // The verifier needs to see every inexact result, and the operand of RECIPROCAL, RSQRT and
        // LOG, where the sign of a zero can matter. A few others become outputs too, to test that a
        // fusion does not drop them.
        let is_exact =
            matches!(accuracy, Accuracy::Exact | Accuracy::Extremum | Accuracy::Unspecified);
        if is_nearly_constant || !is_exact || self.rng.one_in(8) {
            self.exposed.extend(&ids);
        }
        let has_pole = matches!(node.op, Op::Reciprocal | Op::Rsqrt | Op::Log);
        self.exposed.extend(known.iter().flatten().filter(|_| has_pole));
        let exactness = match accuracy {
            _ if has_pole && exactness == Exactness::Close => Exactness::Unbounded,
            Accuracy::Exact | Accuracy::Unspecified => exactness,
            _ => exactness.max(Exactness::Close),
        };
        let is_constant = node.inputs.iter().enumerate().all(|(i, input)| {
            let held =
                sources.get(i).copied().flatten().map(|source| self.held[source].is_constant);
            held.unwrap_or(input.binding == Binding::Constant)
        });
        for (id, data) in ids.into_iter().zip(outputs).rev().filter(|_| !is_nearly_constant) {
            let exactness = exactness.max(trust_in(&data));
            let origin = types.clone();
            self.held.push(KnownTensor {
                id,
                data,
                exactness,
                is_constant,
                is_read: false,
                origin,
            });
        }
        Some(())
    }

    /// Reads a variable, and writes to it what is computed from that and from a held tensor.
    fn use_variable(&mut self) -> Option<()> {
        let is_storable = |held: &KnownTensor| {
            matches!(held.data.dtype(), DType::Int8 | DType::Fp16 | DType::Fp32)
        };
        let source = self
            .held
            .iter()
            .rposition(is_storable)
            .filter(|_| self.target.contains(Feature::Variable))?;
        let like = self.held[source].clone();
        let (dtype, shape) = (like.data.dtype(), like.data.shape());
        let initial = tensor(dtype, shape, &mut |_| self.rng.number(dtype, &Domain::ANY));
        let op = if dtype.is_float() { Op::Maximum } else { Op::BitwiseXor };
        let types = vec![Some(dtype)];
        let mut node =
            NodeRequest::new(op, &types, self.version, Purpose::Least, 0).make(self.rng)?;
        node.inputs =
            [&initial, &like.data].map(|data| Input::new(data.clone(), Binding::Input)).into();
        node.derive_shapes();

        let variable = self.test_builder.bind(&Input::new(initial.clone(), Binding::Variable));
        let id = self.test_builder.readable(variable);
        let read = self.held.len();
        self.held.push(KnownTensor {
            id,
            data: initial,
            exactness: Exactness::Exact,
            is_constant: false,
            is_read: false,
            origin: vec![],
        });
        self.add(&node, &[Some(read), Some(source)], &types)?;
        let written = self.held.get(read + 1)?.id;
        self.test_builder.builder.node(Op::Identity, Attributes::new(), &[written], &[variable]);
        Some(())
    }
}

fn trust_in(data: &Tensor) -> Exactness {
    let is_tame = !data.dtype().is_float() || data.to_vec::<f64>().iter().all(|x| x.abs() < 1000.0);
    if is_tame { Exactness::Exact } else { Exactness::Unbounded }
}

/// Whether the node stays valid, and its accuracy rule still applies, when the implementation's
/// inputs differ from ours as much as `exactness` allows.
fn can_take(node: &TestNode, exactness: Exactness) -> bool {
    let op = node.op;
    let own_rules = || op.operator().rules.iter().copied().flatten();
    let has_integers = !node.inputs[0].data.dtype().is_float();
    let makes_integers = op == Op::Cast && !node.outputs[0].dtype.is_float();
    let has_blocks =
        node.outputs[0].dtype.block_values().is_some() || node.attributes.block_size > 1;
    match exactness {
        Exactness::Exact => true,
        _ if op == Op::Pow || !node.blocks.is_empty() || op.kind().is_indexed() => false,
        _ if has_integers => own_rules().all(|rule| rule.kind != RuleKind::Require),
        Exactness::Close => true,
        Exactness::Unbounded => {
            !(makes_integers
                || has_blocks
                || op.kind().is_dot_product()
                || matches!(op, Op::ReduceProduct | Op::Resize))
        }
    }
}
