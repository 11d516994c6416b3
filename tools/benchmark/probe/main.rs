//! The parts of the benchmark that need the library or the processor's own instructions.
//!
//! ```text
//! benchmark-probe ceiling THREADS               multiply-adds a second that the cores can do
//! benchmark-probe steps TEST THREADS            each step's steady-state time and arithmetic
//! benchmark-probe graph KIND SIZE FILE.tosa     writes a graph whose cost should follow SIZE
//! ```

mod ceiling;
mod graphs;

use anyhow::{Result, bail};
use serde_json::{Value, json};
use tosa_oracle::{Block, Cpu, GraphNode, Op, Options, Session, TestCase};

const RUNS: usize = 31;

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["ceiling", threads] => println!("{}", ceiling::measure(threads.parse()?)),
        ["steps", test, threads] => println!("{}", steps(test, threads.parse()?)?),
        ["graph", kind, size, file] => graphs::make(kind, size.parse()?)?.write(file)?,
        _ => bail!("usage: ceiling THREADS | steps TEST THREADS | graph KIND SIZE FILE"),
    }
    Ok(())
}

fn steps(test: &str, threads: usize) -> Result<Value> {
    let (case, options) =
        (TestCase::open(test)?, Options::default().with_executor(Cpu::new(threads)));
    let session = Session::new(case.graph(&options)?, options)?;
    let inputs = case.inputs(session.graph(), session.options())?;
    let runs: Vec<_> =
        (0..RUNS).map(|_| Ok(session.run_timed(&inputs)?.1)).collect::<Result<_>>()?;
    let step = |i: usize| {
        let mut times: Vec<_> = runs.iter().map(|run| run[i].duration).collect();
        times.sort();
        let block = &session.graph().blocks()[runs[0][i].block];
        let nodes = || runs[0][i].nodes.iter().map(|&node| &block.nodes[node]);
        let products =
            || nodes().filter_map(|node| Some((node.op.name(), multiply_adds(block, node)?)));
        json!({
            "ops": nodes().map(|node| node.op.name()).collect::<Vec<_>>(),
            "product": products().next().map(|product| product.0),
            "multiply_adds": products().map(|product| product.1).sum::<usize>(),
            "ms": times[RUNS / 2].as_secs_f64() * 1e3,
        })
    };
    Ok((0..runs[0].len()).map(step).collect())
}

/// For the products that the networks have. Taps in the padding count, as is usual.
fn multiply_adds(block: &Block, node: &GraphNode) -> Option<usize> {
    let weights = block[*node.inputs.get(1)?].shape.as_static()?;
    let depth = match node.op {
        Op::Conv2d => &weights[1..],
        Op::DepthwiseConv2d => &weights[..2],
        Op::MatMul => &weights[1..2],
        _ => return None,
    };
    Some(block[node.outputs[0]].shape.as_static()?.iter().chain(depth).product())
}
