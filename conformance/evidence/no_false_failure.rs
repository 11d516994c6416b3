//! Lawful implementations on random graphs, with random subsets of the tensors exposed.

use anyhow::{Result, ensure};
use tosa_oracle::{DType, Error, Session, Tensor, Verdict, judge};

use crate::floats::{Format, changed};
use crate::lawful::{LIBERTIES, Lawful};
use crate::suites::{self, Chance, Counts, Test, computed, exposing, options};

const FAILED: &str = "FALSE FAILURES";

pub fn run(graphs: usize, seed: u64) -> Result<()> {
    let counts = Counts::default();
    suites::graphs(graphs, seed, &|test| try_graph(test, &counts))?;
    counts.print();
    ensure!(counts.get(FAILED) == 0, "a lawful implementation failed");
    println!("No lawful implementation failed.");
    Ok(())
}

fn try_graph(test: &Test, counts: &Counts) -> Result<()> {
    let (mut chance, names) = (Chance::new(&test.name), computed(&test.graph));
    let everything = exposing(&test.graph, &names)?;
    let reference = Session::new(everything.clone(), options())?;
    // Harsh inputs may make the graph unpredictable, which the generated ones never do.
    let mut inputs = harsh(&test.inputs, &mut chance);
    let references = reference.run(&inputs).or_else(|_| {
        inputs.clone_from(&test.inputs);
        reference.run(&inputs)
    })?;
    counts.add("graphs", 1);

    let mut seen = Vec::new();
    for (label, lawful) in family(&mut chance) {
        let session = Session::new(everything.clone(), options().with_executor(lawful.clone()))?;
        let tensors = match session.run(&inputs) {
            Err(Error::Fault(_)) => {
                counts.add("runs not judged: the implementation's own tensors break a REQUIRE", 1);
                continue;
            }
            tensors => tensors?,
        };
        // A liberty may hand on other values and yet write the same, but then one run shows it all.
        if seen.contains(&tensors) {
            counts.add("runs not judged: every tensor is as in another run", 1);
            continue;
        }
        let label = if tensors == references { "as the reference" } else { &label };
        for hidden_one_in in [usize::MAX, 2 + chance.below(3), 1] {
            // With a chance of 1, that leaves an eighth of the tensors and the graph's own last one.
            let mut is_shown = |i: &usize| {
                !chance.one_in(hidden_one_in) || chance.one_in(8) || i + 1 == names.len()
            };
            let shown: Vec<usize> = (0..names.len()).filter(&mut is_shown).collect();
            let graph = exposing(&test.graph, shown.iter().map(|&i| &names[i]))?;
            let outputs: Vec<Tensor> = shown.iter().map(|&i| tensors[i].clone()).collect();
            let judgement = judge(&graph, &inputs, &outputs, None, &options())?;
            let exposure = if shown.len() == names.len() { "all" } else { "some" };
            counts.add(format!("{exposure} tensors exposed, {label}: {}", judgement.verdict), 1);
            if judgement.verdict == Verdict::Fail {
                counts.add(FAILED, 1);
                println!("{}, {lawful:?}, exposing {shown:?}\n{judgement}", test.name);
            }
        }
        seen.push(tensors);
    }
    Ok(())
}

/// Each liberty alone at every node, some together at every node, and all at random nodes.
fn family(chance: &mut Chance) -> Vec<(String, Lawful)> {
    let seed = chance.below(1 << 30);
    let alone =
        |liberty| (format!("{liberty:?}"), Lawful { liberties: vec![liberty], one_in: 1, seed });
    let some = LIBERTIES.into_iter().filter(|_| chance.one_in(2)).collect();
    let mixed = [(some, 1), (LIBERTIES.to_vec(), 2)];
    let mixed =
        mixed.map(|(liberties, one_in)| ("mixed".into(), Lawful { liberties, one_in, seed }));
    LIBERTIES.map(alone).into_iter().chain(mixed).collect()
}

/// For three graphs in four, floats at which the liberties matter: subnormals, values near an
/// overflow, or halves, whose sums are ties.
fn harsh(inputs: &[Tensor], chance: &mut Chance) -> Vec<Tensor> {
    let kind = chance.below(4);
    let change = |tensor: &Tensor| match Format::of(tensor.dtype()) {
        Some(format) if kind > 0 && tensor.dtype() != DType::Fp8UE8M0 => {
            changed(tensor, tensor.dtype(), |x| match kind {
                _ if chance.one_in(2) => x,
                1 => x * format.least_normal / 4.0,
                2 => x * format.largest / 4.0,
                _ => (2.0 * x).round() / 2.0,
            })
        }
        _ => tensor.clone(),
    };
    inputs.iter().map(change).collect()
}
