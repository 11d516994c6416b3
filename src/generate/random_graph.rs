//! Random graphs.
//!
//! A graph grows by one node at a time. Each node is run on the values of its operands before it
//! is added, and is dropped if it breaks a rule, so the whole is valid by construction.

use super::exactness::{Exactness, can_take, trust_in};
use super::graph_request::GraphRequest;
use super::motifs::{Motif, Pattern};
use super::purpose::Purpose;
use super::request::NodeRequest;
use super::rng::Random;
use super::test_node::{Binding, Input, TestBuilder, TestNode};
use super::values::{Domain, Scalar, is_varied, tensor};
use super::{TestGraph, unknown_sizes};
use crate::error::Result;
use crate::exec::Options;
use crate::graph::ValueId;
use crate::ops::spec::types::Combination;
use crate::ops::spec::{Accuracy, Kind};
use crate::ops::{Attributes, Feature, Features, Op};
use crate::tensor::{DType, Tensor};

const MOST_ELEMENTS: usize = 6000;
/// How many random nodes are tried before a step gives up.
const DRAWS: usize = 12;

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
    request: &'a GraphRequest,
    /// The purpose of the nodes that no motif has one for.
    purpose: Purpose,
    /// The motif that is being added, and its nodes so far.
    motif: Option<(Motif, Vec<TestNode>)>,
    /// How many more nodes the graph may have.
    room: usize,
    /// The profiles and extensions that the graph may use.
    target: Features,
    test_builder: TestBuilder,
    /// The tensors that later nodes may read.
    held: Vec<KnownTensor>,
    /// The tensors chosen as outputs. Any tensor that no node reads becomes one too.
    exposed: Vec<ValueId>,
}

/// Makes a random graph. `number` chooses its first motif, and its profiles and extensions. Gives `None`
/// if the graph got too few nodes, as it can when most operators are excluded.
pub(super) fn graph(
    number: usize,
    request: &GraphRequest,
    rng: &mut Random,
    options: &Options,
) -> Result<Option<TestGraph>> {
    let (pattern, motif) = request.motifs[number % request.motifs.len()];
    let profile = motif.profile.unwrap_or(rng.pick(&[Feature::ProInt, Feature::ProFp]));
    // Half of the graphs stay within one profile, so that any implementation has some to run.
    let target = match number / request.motifs.len() % 4 {
        0 | 2 => profile.into(),
        1 => Feature::ALL
            .iter()
            .copied()
            .filter(|f| *f == profile || f.extends().contains(profile))
            .collect(),
        _ => Feature::ALL.iter().copied().collect(),
    };
    let mut test_builder = TestBuilder::new(request.version);
    test_builder.shared_constants = rng.one_in(2).then(Vec::new);
    let size = request.nodes.clone().map_or(usize::MAX, |nodes| rng.size(nodes));
    let mut graph_maker = GraphMaker {
        rng,
        options,
        request,
        purpose: if pattern == Pattern::Layers { Purpose::Layer } else { Purpose::Plain },
        motif: None,
        room: size,
        target,
        test_builder,
        held: vec![],
        exposed: vec![],
    };
    graph_maker.follow(motif, true);
    let steps = if request.nodes.is_some() { 8 * size } else { graph_maker.rng.size(3..=10) };
    for _ in 0..steps {
        if graph_maker.room > 0 && !request.ops.is_empty() {
            graph_maker.grow();
        }
    }
    let GraphMaker { mut test_builder, held, mut exposed, room, rng, .. } = graph_maker;
    if size - room < request.nodes.as_ref().map_or(1, |nodes| *nodes.start()) {
        return Ok(None);
    }
    exposed.extend(held.iter().filter(|held| !held.is_read).map(|held| held.id));
    exposed.sort();
    exposed.dedup();
    exposed.into_iter().for_each(|id| test_builder.builder.output(id));
    let test = test_builder.finish()?;
    Ok(Some(if pattern == Pattern::Shapes {
        unknown_sizes::with_some_hidden(test, rng)
    } else {
        test
    }))
}

impl GraphMaker<'_> {
    /// Adds a motif, on new operands if it `is_fresh`, and otherwise on the newest tensor.
    fn follow(&mut self, motif: Motif, is_fresh: bool) -> Option<()> {
        self.motif = Some((motif, Vec::new()));
        let (first, rest) = (motif.ops[0], &motif.ops[1..]);
        let purpose = match motif.first {
            Purpose::Special if self.rng.one_in(4) => Purpose::Plain,
            purpose => purpose,
        };
        let added = match is_fresh {
            true => self.start(first, motif.rank, purpose, rest),
            false => self.read_in_some_way(first, &[self.held.len() - 1]),
        };
        let added = added.and_then(|()| {
            // The position in `held` of each of the motif's outputs.
            let mut outputs = vec![self.held.len().checked_sub(1)?];
            for (position, &op) in rest.iter().enumerate() {
                let previous = [position];
                let sources = motif.sources.get(position).copied().unwrap_or(&previous);
                self.read_in_some_way(
                    op,
                    &sources.iter().map(|&node| outputs[node]).collect::<Vec<_>>(),
                )?;
                outputs.push(self.held.len() - 1);
            }
            Some(())
        });
        self.motif = None;
        added
    }

    fn read_in_some_way(&mut self, op: Op, sources: &[usize]) -> Option<()> {
        (0..DRAWS).find_map(|_| self.read(op, sources))
    }

    fn grow(&mut self) -> Option<()> {
        let newest = self.held.len().checked_sub(1);
        let choice = self.rng.below(16);
        match (choice, newest) {
            (0 | 1, _) | (_, None) => {
                let purpose = if choice == 0 { Purpose::Folded } else { self.purpose };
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
                self.read(op, &[newest]).and(self.read(op, &[newest]))
            }
            (3..=6, Some(_)) => {
                let (_, motif) = self.rng.pick(&self.request.motifs);
                // The other purposes need operands of their own. A limit would make every graph large.
                let is_fresh =
                    !matches!(motif.first, Purpose::Plain | Purpose::Special | Purpose::Layer);
                (motif.first != Purpose::Limit).then(|| self.follow(motif, is_fresh))?
            }
            (_, Some(newest)) => (0..DRAWS * 4).find_map(|_| {
                let source = if self.rng.one_in(3) { self.rng.size(0..=newest) } else { newest };
                let op = self.any_op();
                self.read(op, &[source])
            }),
        }
    }

    /// Whether a motif is being added that needs larger tensors than graphs otherwise have.
    fn is_at_limit(&self) -> bool {
        self.motif.iter().any(|(motif, _)| motif.first == Purpose::Limit)
    }

    fn any_op(&mut self) -> Op {
        self.request.ops[self.rng.below(self.request.ops.len())].0
    }

    /// The requests for `op` that the target supports.
    fn requests(&mut self, op: Op, purpose: Purpose) -> Vec<NodeRequest> {
        let variant = match purpose {
            Purpose::Folded | Purpose::Neutral => self.rng.below(4),
            _ => self.rng.size(1..=240),
        };
        let GraphRequest { version, ops, .. } = self.request;
        let all =
            ops.iter().filter(|(own, _)| *own == op).flat_map(|(_, combinations)| combinations);
        let supported = all.filter(|(_, needs)| needs.missing_from(self.target).is_empty());
        supported
            .map(|(types, _)| NodeRequest::new(op, types, *version, purpose, variant))
            .collect()
    }

    /// Makes a node, fitted to the motif that is being added.
    fn make(&mut self, request: &NodeRequest) -> Option<TestNode> {
        let mut node = request.make(self.rng)?;
        if let Some((motif, earlier)) = &self.motif {
            (motif.fit)(&mut node, earlier, self.rng)?;
            node.derive_shapes();
        }
        Some(node)
    }

    /// Adds a node on new operands, with an output type that the first operator of `next` can read.
    fn start(&mut self, op: Op, rank: usize, purpose: Purpose, next: &[Op]) -> Option<()> {
        let readable: Option<Vec<_>> = next.first().map(|&next| {
            self.requests(next, Purpose::Plain).iter().map(NodeRequest::read_type).collect()
        });
        let is_readable = |request: &NodeRequest| {
            readable.iter().all(|types| types.contains(&request.type_of(&op.operator().outputs[0])))
        };
        (0..DRAWS).find_map(|_| {
            let mut requests = self.requests(op, purpose);
            requests.retain(is_readable);
            requests.first()?;
            let request = self.rng.pick(&requests);
            let shape = Some(self.first_shape(rank, &request));
            let node = self.make(&NodeRequest { shape, ..request.clone() })?;
            self.add(&node, &[], &request.types)
        })
    }

    fn first_shape(&mut self, rank: usize, request: &NodeRequest) -> Vec<usize> {
        let is_layer = self.purpose == Purpose::Layer;
        let mut shape: Vec<usize> = match is_layer {
            true => vec![self.rng.pick(&[4, 7, 8]); rank],
            false => (0..rank).map(|_| self.rng.size(2..=6)).collect(),
        };
        let width: usize = match request.purpose {
            Purpose::Special => 90,
            _ if is_layer => self.rng.pick(&[8, 16]),
            _ => self.rng.pick(&[3, 4, 5, 8, 17]),
        };
        shape[rank - 1] = width.next_multiple_of(request.unit());
        if rank == 4 || rank == 3 && is_layer {
            shape[0] = self.rng.size(1..=2);
        }
        shape
    }

    /// Adds a node that reads the held tensors at these positions, as its first operands.
    fn read(&mut self, op: Op, given: &[usize]) -> Option<()> {
        let source = given[0];
        let KnownTensor { data, is_constant, origin, .. } = self.held[source].clone();
        if data.len() > MOST_ELEMENTS && !self.is_at_limit() {
            return None;
        }
        let purpose = match &self.motif {
            _ if is_constant => Purpose::Folded,
            Some((motif, _)) => motif.rest,
            None => self.purpose,
        };
        let mut requests = self.requests(op, purpose);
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
        let data = (position == 0).then(|| data.clone());
        let mut node = self.make(&NodeRequest { shape, data, ..request.clone() })?;
        let mut sources = vec![None; node.inputs.len()];
        sources[position..].iter_mut().zip(given).for_each(|(source, &held)| *source = Some(held));
        // A motif with several branches has its operands as it needs them.
        let is_free = self.motif.iter().all(|(motif, _)| motif.sources.is_empty());
        let arguments = node.arguments().into_iter().enumerate();
        for (i, argument) in arguments.skip(position + 1).filter(|_| is_free) {
            if op.kind().is_pairwise() && i == 1 && self.rng.one_in(4) {
                sources[i] = Some(source);
            } else if !argument.is_constant {
                sources[i] = self.share(&mut node, i);
            }
        }
        if is_free && op.kind().is_pairwise() && self.rng.one_in(4) {
            node.inputs.swap(0, 1);
            sources.swap(0, 1);
        }
        for (input, source) in node.inputs.iter_mut().zip(&sources) {
            source.iter().for_each(|&source| input.replace(self.held[source].data.clone()));
        }
        node.derive_shapes();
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
        let is_at_limit = self.is_at_limit();
        if self.room == 0
            || !is_at_limit && node.outputs.iter().any(|output| is_large(&output.shape))
        {
            return None;
        }
        let trusts = node.inputs.iter().enumerate().map(|(i, input)| {
            let held = sources.get(i).copied().flatten().map(|source| self.held[source].exactness);
            held.unwrap_or_else(|| trust_in(&input.data))
        });
        let exactness = trusts.max().unwrap_or(Exactness::Exact);
        let test_graph = node.load().ok().filter(|_| can_take(node, exactness))?;
        if test_graph.graph.is_excluded_by(&self.request.selection) {
            return None;
        }
        test_graph.graph.check_target(self.target).ok()?;
        let outputs = test_graph.run(self.options).ok()?;
        let is_nearly_constant = !is_varied(&outputs[0], types);
        let is_constant = node.inputs.iter().enumerate().all(|(i, input)| {
            let held =
                sources.get(i).copied().flatten().map(|source| self.held[source].is_constant);
            held.unwrap_or(input.binding == Binding::Constant)
        });
        // Drop a node whose output is nearly constant, unless a compiler may simplify it: it has only
        // constants, or is like `x - x` or `x * 0`, or searches an axis of one element.
        let is_in_motif = self.motif.is_some();
        let may_be_simplified = is_constant
            || (is_in_motif || !sources.is_empty()) && node.op.kind().is_pairwise()
            || is_in_motif && (is_at_limit || matches!(node.op.kind(), Kind::Search(_)));
        if is_nearly_constant && !may_be_simplified {
            return None;
        }
        self.room -= 1;
        self.motif.iter_mut().for_each(|(_, earlier)| earlier.push(node.clone()));

        let known: Vec<_> = sources.iter().map(|source| source.map(|s| self.held[s].id)).collect();
        let ids = self.test_builder.add(node, &known);
        sources.iter().flatten().for_each(|&source| self.held[source].is_read = true);
        let accuracy = node.accuracy();
        // The verifier needs to see every inexact result, and the operand of RECIPROCAL, RSQRT and
        // LOG, where the sign of a zero can matter. A few others become outputs too, to test that a
        // fusion does not drop them.
        let is_exact =
            matches!(accuracy, Accuracy::Exact | Accuracy::Extremum | Accuracy::Unspecified);
        // Later nodes would learn nothing from a nearly constant tensor, but a folder can go on with it.
        let is_readable = !is_nearly_constant || is_constant || is_at_limit;
        if !is_readable || !is_exact || self.rng.one_in(8) {
            self.exposed.extend(&ids);
        }
        let has_pole = matches!(node.op, Op::Reciprocal | Op::Rsqrt | Op::Log);
        self.exposed.extend(known.iter().flatten().filter(|_| has_pole));
        let exactness = match accuracy {
            _ if has_pole && exactness == Exactness::Close => Exactness::Unbounded,
            Accuracy::Exact | Accuracy::Unspecified => exactness,
            _ => exactness.max(Exactness::Close),
        };
        for (id, data) in ids.into_iter().zip(outputs).rev().filter(|_| is_readable) {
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
            .filter(|_| self.target.contains(Feature::Variable) && self.room >= 3)?;
        let like = self.held[source].clone();
        let (dtype, shape) = (like.data.dtype(), like.data.shape());
        let initial = tensor(dtype, shape, &mut |_| self.rng.number(dtype, &Domain::ANY));
        let op = if dtype.is_float() { Op::Maximum } else { Op::BitwiseXor };
        let excluded = &self.request.selection.excluded_ops;
        if excluded.contains(&op) || excluded.contains(&Op::Identity) {
            return None;
        }
        let types = vec![Some(dtype)];
        let mut node =
            NodeRequest::new(op, &types, self.request.version, Purpose::Least, 0).make(self.rng)?;
        node.inputs =
            [&initial, &like.data].map(|data| Input::new(data.clone(), Binding::Input)).into();
        node.derive_shapes();

        let variable = self.test_builder.bind(&Input::new(initial.clone(), Binding::Variable));
        let id = self.test_builder.readable(variable);
        self.room -= 1;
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
        self.room -= 1;
        Some(())
    }
}
