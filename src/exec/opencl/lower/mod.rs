//! From nodes to the launches that compute them. Nothing here needs a device, only its abilities.

mod custom;
mod depthwise;
mod dot_product;
mod elementwise;
mod epilogue;
mod indexed;
mod layout;
mod long_lines;
mod node;
mod parameters;
mod product;
mod spatial;
mod tile;
mod tiled;
mod whole_axis;

pub(super) use elementwise::is_transcendental;
pub(super) use node::Refusal;
#[cfg(test)]
pub(super) use tile::MOST_TILES;

use super::driver::{Abilities, Feature, Footprint};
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
        let needs: [(bool, &[Feature]); 4] = [
            (true, &[Feature::Comparison, Feature::Integers]),
            (
                has_floats && !only_moves || is_inexact,
                &[Feature::Rounding, Feature::Denormals, Feature::Halves],
            ),
            (has_floats && divides, &[Feature::Division]),
            (is_transcendental(self.op), &[Feature::Fp64]),
        ];
        let mut needed = needs.into_iter().filter(|(is_needed, _)| *is_needed);
        let missing = needed.find_map(|(_, features)| self.abilities.first_missing(features));
        missing.map_or(Ok(()), |feature| Err(Refusal::lacking(feature)))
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

/// [`group`], for a device that can run the launches. Only building a kernel tells its `footprint`,
/// so where that does not fit, smaller work-groups are tried.
pub(super) fn fitted(
    program: &Program,
    block: &Block,
    positions: &[usize],
    abilities: &Abilities,
    footprint: impl Fn(&Launch) -> crate::Result<Footprint>,
) -> crate::Result<Lowered<Vec<Launch>>> {
    let launches = group(program, block, positions, abilities);
    for launch in launches.iter().flatten() {
        if launch.argument_bytes() > abilities.max_argument_bytes {
            return Ok(Err("its kernel has more arguments than the device takes".into()));
        }
        let Work::Groups { size, local_bytes, .. } = launch.work else { continue };
        let smaller = match footprint(launch)? {
            built if built.largest_group < size => {
                Abilities { max_group_size: size - 1, ..*abilities }
            }
            built if !built.fits_local_memory => {
                Abilities { local_memory: local_bytes, ..*abilities }
            }
            _ => continue,
        };
        return fitted(program, block, positions, &smaller, footprint);
    }
    Ok(launches)
}

/// The launches that compute the outputs of a group of nodes, if the device's limits are all there
/// is to know.
pub(super) fn group(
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

    const FITS: Footprint = Footprint { largest_group: 256, fits_local_memory: true };

    fn refusal(op: Op, length: usize, abilities: &Abilities) -> Option<String> {
        let mut builder = GraphBuilder::new();
        let x = builder.input("x", DType::Fp32, [length]);
        let y = builder.op(op, Attributes::new(), &[x], "y", DType::Fp32);
        builder.output(y);
        let graph = builder.build().unwrap().validate(Level::None).unwrap();
        let program = Program::new(graph, Options::default());
        let lowered = fitted(&program, program.graph().main(), &[0], abilities, |_| Ok(FITS));
        lowered.unwrap().err().map(|refusal| refusal.0)
    }

    #[test]
    fn a_node_is_refused_only_for_what_it_needs() {
        let (ceil, reciprocal, exp) = (Op::Ceil, Op::Reciprocal, Op::Exp);
        // A feature that is listed twice has lost its workaround too.
        for (lacking, refused, lack) in [
            (&[][..], &[][..], ""),
            (&[Feature::Comparison, Feature::Rounding, Feature::Denormals, Feature::Fp64], &[], ""),
            (&[Feature::Denormals; 2], &[ceil, reciprocal, exp], "denormals"),
            (&[Feature::Division; 2], &[reciprocal], "division"),
            (&[Feature::Fp64; 2], &[exp], "fp64"),
            (&[Feature::Integers], &[Op::Reverse, ceil, reciprocal, exp], "integer arithmetic"),
        ] {
            let abilities = Abilities::for_tests(lacking);
            for op in [Op::Reverse, ceil, reciprocal, exp] {
                let names_lack = refusal(op, 4, &abilities).map(|reason| reason.ends_with(lack));
                assert_eq!(names_lack, refused.contains(&op).then_some(true), "{op} {lack}");
            }
        }
    }

    #[test]
    fn no_kernel_gets_more_arguments_than_the_device_takes() {
        for op in [Op::Reverse, Op::Ceil] {
            let reason =
                refusal(op, 4, &Abilities { max_argument_bytes: 16, ..Abilities::for_tests(&[]) });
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
        let work = |local_memory, footprint: &dyn Fn(&Launch) -> Footprint| {
            let (main, abilities) = (program.graph().main(), Abilities::for_tests(&[]));
            let abilities = Abilities { local_memory, ..abilities };
            let launches = fitted(&program, main, &[1], &abilities, |launch| Ok(footprint(launch)));
            match launches.unwrap().unwrap().last().unwrap().work {
                Work::Groups { size, local_bytes, .. } => Some((size, local_bytes)),
                Work::Items(_) => None,
            }
        };
        for (most, expected) in [(128, Some(128)), (127, Some(64)), (32, None)] {
            let chosen = work(48 << 10, &|_| Footprint { largest_group: most, ..FITS });
            assert_eq!(chosen.map(|(size, _)| size), expected);
        }
        // The largest tile would take all of 24 KiB.
        assert_eq!(work(48 << 10, &|_| FITS), Some((128, 24 << 10)));
        assert_eq!(work(24 << 10, &|_| FITS), Some((128, 16 << 10)));
        let greedy_driver = |launch: &Launch| {
            let is_small = matches!(launch.work, Work::Groups { local_bytes: ..=20_000, .. });
            Footprint { fits_local_memory: is_small, ..FITS }
        };
        assert_eq!(work(48 << 10, &greedy_driver), Some((128, 16 << 10)));
    }

    #[test]
    fn offsets_have_31_bits() {
        assert_eq!(refusal(Op::Ceil, MAX_ELEMENTS - 1, &Abilities::for_tests(&[])), None);
        let reason = refusal(Op::Ceil, MAX_ELEMENTS, &Abilities::for_tests(&[]));
        assert_eq!(reason.as_deref(), Some("a tensor has 2^31 elements or more"));
    }
}
