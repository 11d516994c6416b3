//! `cpu` gives `reference`'s bits and verdict: on random graphs, on every instruction set of the
//! host, at several numbers of threads, and in every mode.
//!
//! The cases are the same in every run. `TOSA_ORACLE_TEST_CASES` asks for more of them.

mod chains;
mod dice;
mod elementwise;
mod faults;
mod images;
mod layouts;
mod lines;
mod networks;
mod windows;

use tosa_oracle::{Cpu, Graph, Mode, Options, Reference, Session, Tensor};

use self::dice::Dice;

/// Holds the executors equal on a graph, and tells whether it is valid for these inputs.
fn agree(graph: &Graph, inputs: &[Tensor], mode: Mode, context: &str) -> bool {
    let run = |options: Options, runs| {
        let session = Session::new(graph.clone(), options.with_mode(mode));
        let session = session.unwrap_or_else(|error| panic!("{context}: {error}"));
        (0..runs).map(|_| session.run(inputs).map_err(|e| e.to_string())).collect::<Vec<_>>()
    };
    let expected = run(Options::default().with_executor(Reference::new()), 1).remove(0);
    for (set, threads) in Cpu::instruction_sets().into_iter().rev().zip([2, 7, 1]) {
        // A second run packs its weights for good, and finds old contents in its buffers.
        for actual in
            run(Options::default().with_executor(Cpu::new(threads).with_instruction_set(set)), 2)
        {
            let ops: Vec<_> =
                graph.main().computed_nodes().map(|(_, node)| node.op.name()).collect();
            assert!(
                actual == expected,
                "{context}, {mode:?} on {set}: {ops:?} of {inputs:?}\ngives {actual:?}\nnot {expected:?}"
            );
        }
    }
    expected.is_ok()
}

/// How many of a valid graph's nodes `cpu` computes in kernels, and how many it has.
fn nodes_in_kernels(graph: &Graph, inputs: &[Tensor]) -> [usize; 2] {
    let session = Session::new(graph.clone(), Options::default().with_executor(Cpu::new(1)));
    let (_, steps) = session.unwrap().run_timed(inputs).unwrap();
    let count = |all: bool| {
        steps.iter().filter(|step| all || step.has_kernel).map(|step| step.nodes.len()).sum()
    };
    [count(false), count(true)]
}

/// Checks `cases` graphs from `make`. Most must be valid, and nearly all their nodes must run
/// in kernels: for a node that is left to `eval`, the reference is only compared with itself.
fn check(cases: u64, make: fn(&mut Dice)) {
    let cases = std::env::var("TOSA_ORACLE_TEST_CASES").map_or(cases, |n| n.parse().unwrap());
    let [mut in_kernels, mut nodes] = [0, 0];
    let valid = (0..cases).filter(|&seed| {
        let mut dice = Dice::new(seed);
        make(&mut dice);
        let other = dice.pick(&[Mode::Precise, Mode::Compliance, Mode::Bounds]);
        let (graph, inputs) = dice.finish();
        let context = format!("seed {seed}");
        if graph.main().computed_nodes().count() == 1 || other != Mode::Bounds {
            agree(&graph, &inputs, other, &context);
        }
        let is_valid = agree(&graph, &inputs, Mode::Native, &context);
        if is_valid {
            let counts = nodes_in_kernels(&graph, &inputs);
            in_kernels += counts[0];
            nodes += counts[1];
        }
        is_valid
    });
    let valid = valid.count() as u64;
    assert!(2 * valid > cases, "only {valid} of {cases} cases have a result to compare");
    assert!(100 * in_kernels > 85 * nodes, "only {in_kernels} of {nodes} nodes ran in a kernel");
}

#[test]
fn an_unknown_instruction_set_is_refused() {
    let mut dice = Dice::new(0);
    layouts::layout(&mut dice);
    let options = Options::default().with_executor(Cpu::new(1).with_instruction_set("mmx"));
    let error = Session::new(dice.finish().0, options).err().unwrap().to_string();
    assert!(error.contains("'mmx'") && error.contains("portable"), "{error}");
}
