//! `cpu` must give `reference`'s bits, or its error word for word. If `TOSA_ORACLE_DEVICE` names a
//! device, `opencl` must do so instead.
//!
//! An input is a `.tosa` file, then the elements of the graph's inputs, then a byte of settings.

#![no_main]

use std::sync::LazyLock;

use libfuzzer_sys::{Corpus, fuzz_target};
use tosa_oracle::{Block, Cpu, DType, Graph, GraphBuilder, Level, Mode, Op, Options, Session};
use tosa_oracle::{OpenCl, Shape, Tensor, Value, ValueId};
use tosa_oracle_fuzz::{changed_graph, is_binary, mutate_with, small_options, tensor};

static CPUS: LazyLock<Vec<Cpu>> = LazyLock::new(|| {
    let sets = Cpu::instruction_sets().into_iter().zip([1, 2].into_iter().cycle());
    sets.map(|(set, threads)| Cpu::new(threads).with_instruction_set(set)).collect()
});

static OPENCL: LazyLock<Option<OpenCl>> = LazyLock::new(|| {
    let device = std::env::var("TOSA_ORACLE_DEVICE").ok()?;
    Some(OpenCl::on_device(&device).expect("the device can be used"))
});

/// A device may give a neighbour of the reference's result for these.
const TRANSCENDENTALS: [Op; 8] =
    [Op::Cos, Op::Erf, Op::Exp, Op::Log, Op::Pow, Op::Sigmoid, Op::Sin, Op::Tanh];

mutate_with!(changed, 3);

/// Another graph, with the same last bytes for its inputs and settings.
fn changed(bytes: &[u8], seed: u32) -> Option<Vec<u8>> {
    let size = input_bytes(&Graph::from_bytes(bytes.to_vec()).ok()?).min(bytes.len() - 1);
    Some([&changed_graph(bytes, seed)?, &bytes[bytes.len() - 1 - size..]].concat())
}

fuzz_target!(|bytes: &[u8]| -> Corpus {
    // Whatever cannot be run is for the other targets.
    if is_binary(bytes) && compare(bytes).is_some() { Corpus::Keep } else { Corpus::Reject }
});

fn compare(bytes: &[u8]) -> Option<()> {
    let (&settings, rest) = bytes.split_last()?;
    let graph = with_open_shapes(&Graph::from_bytes(rest.to_vec()).ok()?)?;
    let mode = if settings & 7 == 7 { Mode::Precise } else { Mode::Native };
    let level = if settings & 8 == 8 { Level::None } else { Level::EightK };
    let options = small_options().with_mode(mode).with_level(level);
    let inputs = inputs(&graph, rest, options.limits.memory)?;
    // A second run packs its weights for good, finds old contents in its buffers, and reads the
    // variables that the first one left.
    let run = |options: Options| {
        let session = Session::new(graph.clone(), options)?;
        Ok([(); 2].map(|()| session.run(&inputs).map_err(|error| error.to_string())))
    };
    let expected: Result<_, tosa_oracle::Error> = run(options.clone());
    let expected = expected.ok()?;
    if let Some(opencl) = &*OPENCL {
        // The executor's own check allows for that neighbour, node by node.
        let mut nodes = graph.blocks().iter().flat_map(|block| &block.nodes);
        let is_exact = !nodes.any(|node| TRANSCENDENTALS.contains(&node.op));
        let options = options.with_executor(opencl.clone().with_check(!is_exact));
        let actual = run(options).expect("the reference took it");
        if is_exact {
            assert_eq!(actual, expected);
        }
        for error in actual.iter().filter_map(|result| result.as_ref().err()) {
            assert!(
                !error.contains("differs from the") && !error.contains("fused kernels"),
                "{error}"
            );
        }
        return Some(());
    }
    let cpu = CPUS[usize::from(settings >> 4) % CPUS.len()].clone();
    assert_eq!(run(options.with_executor(cpu)).expect("the reference took it"), expected);
    Some(())
}

/// Unknown dimensions are 2.
fn shape(input: &Value) -> Vec<usize> {
    input.shape.dims().unwrap_or(vec![None]).iter().map(|dim| dim.unwrap_or(2)).collect()
}

fn input_bytes(graph: &Graph) -> usize {
    let size =
        |input: &Value| shape(input).into_iter().fold(input.dtype.width(), usize::saturating_mul);
    graph.inputs().map(size).fold(0, usize::saturating_add)
}

/// The inputs, from the end of `bytes`.
fn inputs(graph: &Graph, bytes: &[u8], most: u64) -> Option<Vec<Tensor>> {
    let total = Some(input_bytes(graph)).filter(|&total| total as u64 <= most)?;
    let mut bytes = bytes.iter().copied().cycle().skip(bytes.len().saturating_sub(total));
    graph.inputs().map(|input| tensor(input.dtype, &shape(input), &mut bytes)).collect()
}

/// The graph with the shapes of its computed tensors left to be derived. Otherwise nearly every
/// change to a size or an attribute would make it illegal.
fn with_open_shapes(graph: &Graph) -> Option<Graph> {
    let mut builder = rebuilt(graph.main());
    builder.set_version(graph.version());
    graph.blocks()[1..].iter().for_each(|block| builder.block(&block.name, rebuilt(block)));
    builder.build().ok()
}

fn rebuilt(block: &Block) -> GraphBuilder {
    let (mut builder, mut ids) = (GraphBuilder::new(), vec![None; block.values.len()]);
    for &id in &block.inputs {
        let Value { name, dtype, shape, .. } = &block[id];
        ids[id.index()] = Some(builder.input(name, *dtype, shape.clone()));
    }
    let mut copy = |builder: &mut GraphBuilder, old: &[ValueId], is_open: bool| -> Vec<ValueId> {
        let copy = |&id: &ValueId| {
            let Value { name, dtype, shape, data, variable, .. } = block[id].clone();
            *ids[id.index()].get_or_insert_with(|| match (variable, data) {
                (Some(_), data) => builder.variable(name, dtype, shape, data),
                (None, Some(data)) => builder.constant(name, data),
                _ if is_open && dtype != DType::Shape => {
                    builder.tensor(name, dtype, Shape::Unranked)
                }
                _ => builder.tensor(name, dtype, shape),
            })
        };
        old.iter().map(copy).collect()
    };
    for node in block.nodes.iter().filter(|node| !matches!(node.op, Op::Const | Op::ConstShape)) {
        // These take their outputs' shapes from the graph.
        let is_open = !matches!(node.op, Op::CondIf | Op::WhileLoop | Op::Custom);
        let inputs = copy(&mut builder, &node.inputs, false);
        let outputs = copy(&mut builder, &node.outputs, is_open);
        builder.node(node.op, node.attributes.clone(), &inputs, &outputs);
    }
    copy(&mut builder, &block.outputs, false).into_iter().for_each(|id| builder.output(id));
    builder
}
