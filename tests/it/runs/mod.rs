//! Runs that are interrupted, resumed and merged, and runs in which something goes wrong.

mod diagnoses;
mod judges;
mod outputs;
mod reports;
mod trouble;

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tosa_oracle::DType::Int32;
use tosa_oracle::Op;

use crate::command::{ORACLE, Ran, Sandbox};
use crate::common::ints;
use crate::stored::read;
use crate::test_command::add_test;

/// A suite of the valid tests `t0` to `t5`.
fn six_tests() -> Sandbox {
    let sandbox = Sandbox::new();
    for i in 0..6 {
        add_test(&sandbox, &format!("t{i}"), Op::Abs, ints(Int32, &[1], &[-i]), Value::Null);
    }
    sandbox
}

fn not_run(report: &Value) -> Vec<&str> {
    let tests = report["not_run"].as_array().unwrap();
    tests.iter().map(|test| test["name"].as_str().unwrap()).collect()
}

fn start(sandbox: &Sandbox, arguments: &str) -> Child {
    let mut command = sandbox.command(ORACLE);
    command.args(shlex::split(arguments).unwrap()).stdout(Stdio::null()).stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn stop(child: Child, signal: Signal) -> Ran {
    kill_process(Pid::from_child(&child), signal).unwrap();
    child.wait_with_output().unwrap().into()
}
