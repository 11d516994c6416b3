//! Outputs appear together, and every input set is accounted for.

use std::collections::BTreeSet;
use std::fs::File;

use rustix::process::Signal;
use serde_json::Value;
use tosa_oracle::DType::Int32;
use tosa_oracle::{Attributes, GraphBuilder, Op};

use super::{start, stop};
use crate::command::Sandbox;
use crate::common::{ints, single};
use crate::test_command::eventually;

const MARKER: &str = "out/tosa-oracle-incomplete.txt";
const OUTPUTS: usize = 300;

/// The test `t`, each of whose many outputs equals its input, and the inputs `1.npy` to `3.npy`.
/// The outputs for the first are in `out`.
fn many_outputs() -> Sandbox {
    let (sandbox, mut b) = (Sandbox::new(), GraphBuilder::new());
    let x = b.input("x", Int32, [1]);
    for i in 0..OUTPUTS {
        let y = b.op(Op::Abs, Attributes::new(), &[x], format!("y{i}"), Int32);
        b.output(y);
    }
    sandbox.test("t", &b.build().unwrap(), &[], Value::Null);
    for value in 1..=3 {
        ints(Int32, &[1], &[value]).write_npy(sandbox.path(format!("{value}.npy"))).unwrap();
    }
    sandbox.oracle("run t -i 1.npy -o out").exits(0);
    sandbox
}

fn values(sandbox: &Sandbox) -> Vec<i64> {
    let value = |i| sandbox.tensor(&format!("out/output-{i}.npy"), Int32).to_i64().sum();
    (0..OUTPUTS).map(value).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Takes the lock on `out`, as a run does while it renames.
fn lock(sandbox: &Sandbox) -> File {
    let marker = File::create(sandbox.path(MARKER)).unwrap();
    marker.lock().unwrap();
    marker
}

fn staged(sandbox: &Sandbox) -> usize {
    sandbox.files("out").iter().filter(|file| file.starts_with('.')).count()
}

#[test]
fn a_signal_before_the_first_rename_leaves_the_old_files_and_no_others() {
    let sandbox = many_outputs();
    let _lock = lock(&sandbox);
    for signal in [Signal::INT, Signal::TERM] {
        let run = start(&sandbox, "run t -i 2.npy -o out --dump dump");
        eventually(|| !sandbox.files("dump").is_empty());
        stop(run, signal).exits(3).says("interrupted");
        assert_eq!((values(&sandbox), staged(&sandbox)), (vec![1], 0));
        assert!(sandbox.files("dump").is_empty());
    }
}

#[test]
fn a_signal_after_the_first_rename_lets_the_rest_follow() {
    let sandbox = many_outputs();
    let run = start(&sandbox, "run t -i 2.npy -o out");
    // With no pause, since the renames take only milliseconds.
    let is_renamed = |_| sandbox.tensor("out/output-0.npy", Int32).to_i64().sum() == 2;
    assert!((0..10_000_000).any(is_renamed));
    stop(run, Signal::INT).exits(0);
    assert_eq!((values(&sandbox), sandbox.files("out").len()), (vec![2], OUTPUTS));
}

#[test]
fn runs_into_one_folder_take_turns_and_clear_up_after_a_killed_one() {
    let sandbox = many_outputs();
    let held = lock(&sandbox);
    let killed = start(&sandbox, "run t -i 1.npy -o out");
    eventually(|| staged(&sandbox) > OUTPUTS);
    let runs = [2, 3].map(|input| start(&sandbox, &format!("run t -i {input}.npy -o out")));
    eventually(|| staged(&sandbox) > 3 * OUTPUTS);
    stop(killed, Signal::KILL);
    held.unlock().unwrap();
    assert!(runs.into_iter().all(|mut run| run.wait().unwrap().success()));
    assert!(matches!(values(&sandbox)[..], [2] | [3]));
    // That of a run that was killed before it had made its lock.
    sandbox.write("out/.tosa-oracle-staging-x/0", "");
    sandbox.oracle("run t -i 1.npy -o out").exits(0);
    assert_eq!(sandbox.files("out").len(), OUTPUTS);
}

#[test]
fn files_that_a_killed_run_may_have_mixed_are_not_judged() {
    let sandbox = many_outputs();
    sandbox.write(MARKER, "output-7.npy\nother.npy\n");
    sandbox.oracle("verify t -i 1.npy --outputs out").exits(3).says("has not finished");
    sandbox.oracle("run t -i 1.npy -o out").exits(0);
    sandbox.oracle("verify t -i 1.npy --outputs out").exits(0);
    assert_eq!(sandbox.text(MARKER).lines().skip(1).collect::<Vec<_>>(), ["other.npy"]);
}

#[test]
fn every_input_set_is_run_or_named_and_a_failed_one_has_no_output() {
    let (sandbox, x) = (Sandbox::new(), [ints(Int32, &[1], &[-1])]);
    sandbox.test("t", &single(Op::Abs, Attributes::new(), &x, Int32), &x, Value::Null);
    for file in ["a.npy", "b.NPY", "c/x.npy", "d.txt"] {
        x[0].write_npy(sandbox.path("sets").join(file)).unwrap();
    }
    let run = || sandbox.oracle("run t --input-sets sets -o out");
    run().exits(0).says("not run: sets/d.txt");
    assert_eq!(sandbox.files("out"), ["a/output-0.npy", "b/output-0.npy", "c/output-0.npy"]);

    ints(Int32, &[1], &[i32::MIN.into()]).write_npy(sandbox.path("sets/a.npy")).unwrap();
    run().exits(1).says("a: unpredictable");
    assert_eq!(sandbox.files("out"), ["b/output-0.npy", "c/output-0.npy"]);

    x[0].write_npy(sandbox.path("sets/c.npy")).unwrap();
    run().exits(3).says("one output folder");
}

#[test]
fn a_suite_that_is_half_replaced_has_no_manifest() {
    let sandbox = Sandbox::new();
    sandbox.oracle("generate -o suite --graphs 2").exits(0);
    let run = start(&sandbox, "generate -o suite --graphs 100000 --seed 1 --force");
    eventually(|| sandbox.path("suite/graphs/graph_000002").exists());
    stop(run, Signal::KILL);
    assert!(!sandbox.path("suite/manifest.json").exists());
    // What was being written is no test.
    sandbox.write("suite/graphs/.tosa-oracle-staging-x/test/desc.json", "{");
    sandbox.oracle("test suite --name staging").exits(3).says("none of the");
}
