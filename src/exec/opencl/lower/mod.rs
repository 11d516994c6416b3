//! From nodes to the launches that compute them. Nothing here needs a device, only its abilities.

mod custom;
mod dot_product;
mod elementwise;
mod epilogue;
mod indexed;
mod layout;
mod node;
mod product;
mod spatial;
mod tiled;
mod whole_axis;

pub(super) use elementwise::is_transcendental;
pub(super) use node::Refusal;

use super::driver::Abilities;
use super::launch::{Launch, MAX_ELEMENTS, Work};
use crate::exec::Program;
use crate::exec::schedule::fusion::Role;
use crate::graph::{Block, GraphNode};
use crate::ops::spec::{Elementwise, Kind, Operands};
use crate::ops::{Op, RoundingMode};
use crate::tensor::element_count;
use epilogue::Root;
use node::{Lowered, NO_KERNEL, Node};

impl Node<'_> {
    /// Refuses what the device could not compute exactly.
    fn check_abilities(&self) -> Lowered<()> {
        let mut has_floats = false;
        for operand in self.inputs.iter().chain(&self.outputs) {
            has_floats |= operand.dtype.is_float();
            if operand.shape.as_static().is_none_or(|dims| element_count(dims) >= MAX_ELEMENTS) {
                return Err("a tensor has 2^31 elements or more".into());
            }
        }
        let kind = self.op.kind();
        let only_moves = kind.only_moves() || kind == Kind::Elementwise(Elementwise::Select);
        let is_inexact = self.attributes.rounding_mode == Some(RoundingMode::Inexact);
        let divides = matches!(self.op, Op::Reciprocal | Op::Rsqrt) || kind == Kind::AveragePool;
        let needs = [
            (has_floats && !only_moves || is_inexact, Abilities::IEEE_FLOATS),
            (has_floats && divides, Abilities::EXACT_DIVISION),
            (is_transcendental(self.op), Abilities::FP64),
        ];
        let lacks = self.abilities.lacks();
        match needs.into_iter().find(|(is_needed, what)| *is_needed && lacks.contains(what)) {
            Some((_, what)) => Err(Refusal::lacking(what)),
            None => Ok(()),
        }
    }
}

/// The function that describes a node's kernels.
enum Lowering {
    Elementwise,
    Root(fn(&Node) -> Lowered<Root>),
    Alone(fn(&Node) -> Lowered<Vec<Launch>>),
}

fn lowering(op: Op, node: &Operands) -> Lowering {
    use Lowering::{Alone, Root};
    match op.kind_of(node) {
        Kind::Elementwise(_) => Lowering::Elementwise,
        Kind::Convolution(_) | Kind::MatMul { .. } => Root(dot_product::lower),
        Kind::AveragePool | Kind::MaxPool => Root(spatial::pool),
        Kind::Resize => Root(spatial::resize),
        Kind::Fft => Alone(spatial::fft),
        Kind::Reduction(_) | Kind::Search(_) => Root(whole_axis::reduce),
        Kind::ToBlocks => Alone(whole_axis::to_blocks),
        // Its two copies would write most of the output twice.
        Kind::Copy if op == Op::Pad => Alone(layout::pad),
        Kind::Copy => Alone(layout::copies),
        Kind::Gather => Alone(indexed::gather),
        Kind::Scatter => Alone(indexed::scatter),
        Kind::Custom => Alone(custom::kernels),
        _ => Alone(|_| Err(NO_KERNEL.into())),
    }
}

pub(super) fn role(program: &Program, block: &Block, node: &GraphNode) -> Role {
    match lowering(node.op, &program.operands(block, node)) {
        Lowering::Elementwise => Role::Elementwise,
        Lowering::Root(_) => Role::Root,
        Lowering::Alone(_) => Role::Alone,
    }
}

/// The launches that compute the outputs of a group of nodes. Only building a
/// kernel tells its `largest_group`, so where that is too small, smaller groups are tried.
pub(super) fn fitted(
    program: &Program,
    block: &Block,
    positions: &[usize],
    abilities: &Abilities,
    largest_group: impl Fn(&Launch) -> crate::Result<usize>,
) -> crate::Result<Lowered<Vec<Launch>>> {
    let launches = group(program, block, positions, abilities);
    for launch in launches.iter().flatten() {
        if launch.argument_bytes() > abilities.max_argument_bytes {
            return Ok(Err("its kernel has more arguments than the device takes".into()));
        }
        if let Work::Groups { size, .. } = launch.work
            && size > largest_group(launch)?
        {
            let abilities = Abilities { max_group_size: size - 1, ..*abilities };
            return fitted(program, block, positions, &abilities, largest_group);
        }
    }
    Ok(launches)
}

fn group(
    program: &Program,
    block: &Block,
    positions: &[usize],
    abilities: &Abilities,
) -> Lowered<Vec<Launch>> {
    let (mut root, mut elementwise) = (None, Vec::new());
    for graph_node in positions.iter().map(|&position| &block.nodes[position]) {
        let operands = program.operands(block, graph_node);
        let node = Node { op: graph_node.op, operands, graph_node, abilities };
        node.check_abilities()?;
        match lowering(node.op, &node) {
            Lowering::Alone(lower) => return lower(&node),
            Lowering::Root(lower) => root = Some((lower(&node)?, node)),
            Lowering::Elementwise => elementwise.push(node),
        }
    }
    epilogue::attach(root, &elementwise, elementwise::expression)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Options;
    use crate::graph::GraphBuilder;
    use crate::ops::{Attributes, Level};
    use crate::tensor::DType;

    const ABLE: Abilities = Abilities {
        is_gpu: true,
        is_nvidia: false,
        has_tensor_cores: false,
        has_ieee_floats: true,
        has_exact_division: true,
        has_fp64: true,
        compute_units: 1,
        max_group_size: 256,
        local_memory: 32 << 10,
        max_argument_bytes: 1024,
    };

    fn refusal(op: Op, length: usize, abilities: &Abilities) -> Option<String> {
        let mut builder = GraphBuilder::new();
        let x = builder.input("x", DType::Fp32, [length]);
        let y = builder.op(op, Attributes::new(), &[x], "y", DType::Fp32);
        builder.output(y);
        let graph = builder.build().unwrap().validate(Level::None).unwrap();
        let program = Program::new(graph, Options::default());
        let lowered = fitted(&program, program.graph().main(), &[0], abilities, |_| Ok(256));
        lowered.unwrap().err().map(|refusal| refusal.0)
    }

    #[test]
    fn a_node_is_refused_only_for_what_it_needs() {
        let (ceil, reciprocal, exp) = (Op::Ceil, Op::Reciprocal, Op::Exp);
        for (abilities, refused, lack) in [
            (ABLE, &[][..], ""),
            (Abilities { has_ieee_floats: false, ..ABLE }, &[ceil, reciprocal, exp], "denormals"),
            (Abilities { has_exact_division: false, ..ABLE }, &[reciprocal], "division"),
            (Abilities { has_fp64: false, ..ABLE }, &[exp], "fp64"),
        ] {
            for op in [Op::Reverse, ceil, reciprocal, exp] {
                let names_lack = refusal(op, 4, &abilities).map(|reason| reason.ends_with(lack));
                assert_eq!(names_lack, refused.contains(&op).then_some(true), "{op} {lack}");
            }
        }
    }

    #[test]
    fn no_kernel_gets_more_arguments_than_the_device_takes() {
        for op in [Op::Reverse, Op::Ceil] {
            let reason = refusal(op, 4, &Abilities { max_argument_bytes: 16, ..ABLE });
            assert!(reason.unwrap().contains("more arguments"), "{op}");
        }
    }

    #[test]
    fn a_tile_is_no_larger_than_its_built_kernel_allows() {
        let mut builder = GraphBuilder::new();
        let x = builder.input("x", DType::Fp32, [1, 256, 256]);
        let zero = builder.constant("zero", crate::Tensor::narrowed(DType::Fp32, &[1], &[0.0]));
        builder.op(Op::MatMul, Attributes::new(), &[x, x, zero, zero], "y", DType::Fp32);
        let graph = builder.build().unwrap().validate(Level::None).unwrap();
        let program = Program::new(graph, Options::default());
        for (most, expected) in [(256, Some(256)), (200, Some(128)), (64, Some(64)), (32, None)] {
            let launches = fitted(&program, program.graph().main(), &[1], &ABLE, |_| Ok(most));
            let size = match launches.unwrap().unwrap().last().unwrap().work {
                Work::Groups { size, .. } => Some(size),
                Work::Items(_) => None,
            };
            assert_eq!(size, expected);
        }
    }

    #[test]
    fn offsets_have_31_bits() {
        assert_eq!(refusal(Op::Ceil, MAX_ELEMENTS - 1, &ABLE), None);
        let reason = refusal(Op::Ceil, MAX_ELEMENTS, &ABLE);
        assert_eq!(reason.as_deref(), Some("a tensor has 2^31 elements or more"));
    }
}
