//! The `opencl` executor's side of `gpu_benchmark.py`: times each case, compares its output with
//! the `cpu` executor's, and prints a line of JSON.
//!
//! Usage: `gpu_cases MODELS_FOLDER [TEXT_IN_CASE_NAMES]...`

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::json;
use tosa_oracle::DType::{Fp16, Fp32, Int8, Int32};
use tosa_oracle::{
    Attributes, DType, Graph, GraphBuilder, Op, OpenCl, Options, RoundingMode, Session, Tensor,
};

const OPERATOR_RUNS: usize = 5;
const NETWORK_TIME: Duration = Duration::from_millis(500);
const MATRIX: usize = 4096;
/// The side of an fp32 square of 256 MiB, several times a GPU's cache.
const N: usize = 8192;
/// The input of a depthwise convolution: a layer of MobileNetV2, at batch 128.
const IMAGES: [usize; 4] = [128, 56, 56, 144];
const NETWORKS: [(&str, usize); 5] = [
    ("resnet18_int8", 1),
    ("resnet18_fp32", 1),
    ("mobilenetv2_int8", 1),
    ("mobilenetv2_fp32", 1),
    ("resnet18_int8", 256),
];

/// Floats from -1 to 1, and integers of 8 bits or, for int32, of 13 that are not negative.
fn random(dtype: DType, shape: &[usize], seed: u64) -> Result<Tensor> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let words = (0..shape.iter().product()).map(|_: usize| rng.next_u32() as i32);
    Ok(match dtype {
        Int8 => Tensor::new(dtype, shape, words.map(|x| x as i8).collect())?,
        Int32 => Tensor::new(dtype, shape, words.map(|x| x & (N as i32 - 1)).collect())?,
        Fp16 => Tensor::new(dtype, shape, words.map(|x| x as u16 & 0xbbff).collect())?,
        _ => Tensor::new(dtype, shape, words.map(|x| x as f32 / i32::MAX as f32).collect())?,
    })
}

fn filled(dtype: DType, length: usize, value: i64) -> Tensor {
    let tensor = if dtype.is_float() {
        Tensor::from_f64(dtype, &[length], &vec![value as f64; length])
    } else {
        Tensor::from_i64(dtype, &[length], &vec![value; length])
    };
    tensor.expect("the value is of the type")
}

fn sizes(entries: &[usize]) -> Tensor {
    let entries: Vec<i64> = entries.iter().map(|&entry| entry as i64).collect();
    Tensor::new(DType::Shape, &[entries.len()], entries).expect("any entries make a shape")
}

/// A graph of one node, whose operands are `inputs` and then `constants`.
fn single(
    op: Op,
    attributes: Attributes,
    inputs: &[(DType, &[usize])],
    constants: &[Tensor],
    output: DType,
) -> Result<Graph> {
    let (mut builder, mut ids) = (GraphBuilder::new(), Vec::new());
    for &(dtype, shape) in inputs {
        ids.push(builder.input(format!("x{}", ids.len()), dtype, shape));
    }
    for constant in constants {
        ids.push(builder.constant(format!("c{}", ids.len()), constant.clone()));
    }
    let y = builder.op(op, attributes, &ids, "y", output);
    builder.output(y);
    Ok(builder.build()?)
}

/// A 3 by 3 window, with padding.
fn depthwise(from: DType, to: DType) -> Result<Graph> {
    let window = Attributes::new().pad([1; 4]).stride([1; 2]).dilation([1; 2]).acc_type(to);
    let constants = [
        random(from, &[3, 3, IMAGES[3], 1], 1)?,
        random(to, &[IMAGES[3]], 2)?,
        filled(from, 1, if from == Int8 { -128 } else { 0 }),
        filled(from, 1, 0),
    ];
    single(Op::DepthwiseConv2d, window, &[(from, &IMAGES)], &constants, to)
}

fn operators() -> Vec<(&'static str, Result<Graph>)> {
    let (none, square, matrix) = (Attributes::new, &[N, N][..], &[1, MATRIX, MATRIX][..]);
    let (fp32, int32) = ((Fp32, square), (Int32, square));
    let (fp16, int8) = ((Fp16, &[2 * N, N][..]), (Int8, &[2 * N, 2 * N][..]));
    let matmul = |from, a: &[usize], b: &[usize], to| {
        single(Op::MatMul, none(), &[(from, a), (from, b)], &[0; 2].map(|z| filled(from, 1, z)), to)
    };
    let reduce = |op, input, to| single(op, none().axis(1), &[input], &[], to);
    let transpose = |input: (DType, &[usize]), perms: &[i32]| {
        single(Op::Transpose, none().perms(perms), &[input], &[], input.0)
    };
    let rescale = none().scale32(true).per_channel(true).rounding_mode(RoundingMode::Single);
    let scales = [(Int32, N, 1 << 30), (Int8, N, 36), (Int32, 1, 0), (Int8, 1, -3)];
    let scales = scales.map(|(dtype, length, value)| filled(dtype, length, value));
    let (clamp, table) = (none().min_val(-9.0).max_val(99.0), random(Int8, &[256], 0));
    let padding = [sizes(&[1; 4]), filled(Fp32, 1, 0)];
    let part = [sizes(&[1, 1]), sizes(&[N - 4; 2])];
    let rows = [(Fp32, &[1, N, N][..]), (Int32, &[1, N])];
    vec![
        ("MATMUL int8", matmul(Int8, matrix, matrix, Int32)),
        ("MATMUL fp32", matmul(Fp32, matrix, matrix, Fp32)),
        ("vector by matrix fp32", matmul(Fp32, &[1, 1, N], &[1, N, N], Fp32)),
        ("matrix by vector fp32", matmul(Fp32, &[1, N, N], &[1, N, 1], Fp32)),
        ("vector by matrix int8", matmul(Int8, &[1, 1, N], &[1, N, N], Int32)),
        ("matrix by vector int8", matmul(Int8, &[1, N, N], &[1, N, 1], Int32)),
        ("DEPTHWISE_CONV2D fp32", depthwise(Fp32, Fp32)),
        ("DEPTHWISE_CONV2D int8", depthwise(Int8, Int32)),
        ("REDUCE_SUM fp32", reduce(Op::ReduceSum, fp32, Fp32)),
        ("REDUCE_SUM fp32, short rows", reduce(Op::ReduceSum, (Fp32, &[N * 64, N / 64]), Fp32)),
        ("REDUCE_SUM int32", reduce(Op::ReduceSum, int32, Int32)),
        ("REDUCE_MAX fp32", reduce(Op::ReduceMax, fp32, Fp32)),
        ("ARGMAX fp32", reduce(Op::ArgMax, fp32, Int32)),
        ("ADD fp32", single(Op::Add, none(), &[fp32; 2], &[], Fp32)),
        ("ADD fp16", single(Op::Add, none(), &[fp16; 2], &[], Fp16)),
        ("ADD int32", single(Op::Add, none(), &[int32; 2], &[], Int32)),
        ("SUB fp32, broadcast", single(Op::Sub, none(), &[fp32, (Fp32, &[N, 1])], &[], Fp32)),
        ("CLAMP int8", single(Op::Clamp, clamp, &[int8], &[], Int8)),
        ("TABLE int8", table.and_then(|t| single(Op::Table, none(), &[int8], &[t], Int8))),
        ("EXP fp32", single(Op::Exp, none(), &[fp32], &[], Fp32)),
        ("CAST fp32 to fp16", single(Op::Cast, none(), &[fp32], &[], Fp16)),
        ("RESCALE int32 to int8", single(Op::Rescale, rescale, &[int32], &scales, Int8)),
        ("TRANSPOSE fp32", transpose(fp32, &[1, 0])),
        ("TRANSPOSE int8", transpose(int8, &[1, 0])),
        ("TRANSPOSE fp32, NCHW to NHWC", transpose((Fp32, &[64, 64, 128, 128]), &[0, 2, 3, 1])),
        ("CONCAT fp32", single(Op::Concat, none().axis(1), &[fp32; 2], &[], Fp32)),
        ("PAD fp32", single(Op::Pad, none(), &[fp32], &padding, Fp32)),
        ("SLICE fp32", single(Op::Slice, none(), &[fp32], &part, Fp32)),
        ("REVERSE fp32", single(Op::Reverse, none().axis(1), &[fp32], &[], Fp32)),
        ("GATHER fp32", single(Op::Gather, none(), &rows, &[], Fp32)),
    ]
}

/// A network that was exported for one image, made to take `batch` of them.
fn batched(graph: &Graph, batch: usize) -> Result<Graph> {
    let (main, mut builder, mut ids) = (graph.main(), GraphBuilder::new(), HashMap::new());
    for &id in &main.inputs {
        let shape = main[id].shape.as_static().context("the input has an unknown shape")?;
        let shape = [&[batch], &shape[1..]].concat();
        ids.insert(id, builder.input(&main[id].name, main[id].dtype, shape));
    }
    for node in &main.nodes {
        let (id, value) = (node.outputs[0], &main[node.outputs[0]]);
        if let Some(data) = value.constant() {
            ids.insert(id, builder.constant(&value.name, data.clone()));
            continue;
        }
        let mut inputs: Vec<_> = node.inputs.iter().map(|id| ids[id]).collect();
        if let (Op::Reshape | Op::Slice, Some(shape)) = (node.op, value.shape.as_static()) {
            let size = sizes(&[&[batch], &shape[1..]].concat());
            inputs[node.inputs.len() - 1] = builder.constant(format!("{} size", value.name), size);
        }
        let attributes = node.attributes.clone();
        ids.insert(id, builder.op(node.op, attributes, &inputs, &value.name, value.dtype));
    }
    main.outputs.iter().for_each(|id| builder.output(ids[id]));
    Ok(builder.build()?)
}

fn median_ms(mut times: Vec<Duration>) -> f64 {
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

/// On the host's clock, with the transfers.
fn network_times(session: &Session, inputs: &[Tensor]) -> Result<Vec<Duration>> {
    let (mut times, began) = (Vec::new(), Instant::now());
    while began.elapsed() < NETWORK_TIME {
        let start = Instant::now();
        session.run(inputs)?;
        times.push(start.elapsed());
    }
    Ok(times)
}

/// On the device's clock.
fn operator_times(session: &Session, inputs: &[Tensor]) -> Result<Vec<Duration>> {
    let time = |_| Ok(session.run_timed(inputs)?.1.iter().map(|step| step.duration).sum());
    (0..OPERATOR_RUNS).map(time).collect()
}

fn measure(name: &str, graph: Graph, opencl: &OpenCl) -> Result<()> {
    let inputs = graph.inputs().zip(0..).map(|(value, seed)| {
        random(value.dtype, value.shape.as_static().context("an input has no shape")?, seed)
    });
    let inputs = inputs.collect::<Result<Vec<_>>>()?;
    let session = Session::new(graph.clone(), Options::default().with_executor(opencl.clone()))?;
    ensure!(session.fallback_nodes().is_empty(), "{name} is not all on the device");
    let outputs = session.run(&inputs)?;

    let is_network = graph.main().computed_nodes().count() > 1;
    let times = if is_network { network_times } else { operator_times };
    let ms = median_ms(times(&session, &inputs)?);
    let bytes: usize = inputs.iter().chain(&outputs).map(|tensor| tensor.bytes().len()).sum();
    let same_bits = Session::new(graph, Options::default())?.run(&inputs)? == outputs;
    let device = &opencl.device().name;
    let line =
        json!({"case": name, "ms": ms, "bytes": bytes, "same_bits": same_bits, "device": device});
    println!("{line}");
    Ok(())
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let (models, wanted) = args.split_first().context("give the folder of the networks")?;
    let is_wanted = |name: &str| wanted.is_empty() || wanted.iter().any(|text| name.contains(text));
    let opencl = OpenCl::new()?;
    for (name, graph) in operators().into_iter().filter(|(name, _)| is_wanted(name)) {
        measure(name, graph?, &opencl).context(name)?;
    }
    for (network, batch) in NETWORKS {
        let name = format!("{network}, batch {batch}");
        if is_wanted(&name) {
            let graph = Graph::read(format!("{models}/{network}/model.tosa"))?;
            measure(&name, batched(&graph, batch)?, &opencl).context(name)?;
        }
    }
    Ok(())
}
