//! The commands, with drivers and caches in states that only a process of its own can be given.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;
use tosa_oracle::DType::Int32;
use tosa_oracle::{Attributes, DType, Op, OpenCl};

use super::{Case, opencl, skip};

/// A folder with a graph, which also takes the outputs and the cache.
struct Folder(TempDir);

impl Folder {
    fn with(case: &Case, output: tosa_oracle::ValueId) -> Self {
        let folder = tempfile::tempdir().unwrap();
        case.graph(&[output]).write(folder.path().join("graph.tosa")).unwrap();
        Self(folder)
    }

    fn with_one_node() -> Self {
        let mut case = Case::default();
        let x = case.random_input(Int32, &[300], 0..9);
        let y = case.op(Op::BitwiseNot, &[x]);
        Self::with(&case, y)
    }

    fn run(&self, flags: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tosa-oracle"));
        command.current_dir(&self.0).env("TOSA_ORACLE_CACHE_DIR", self.0.path());
        command.args("run graph.tosa --random-inputs 1 -o out --json --executor opencl".split(' '));
        command.args(flags.split_whitespace());
        command
    }

    fn cache_entries(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(self.0.path().join("opencl-1")).unwrap();
        entries.map(|entry| entry.unwrap().path()).collect()
    }
}

#[track_caller]
fn assert_all_on_device(output: &Output) {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((&report["status"], &report["fallback_nodes"]), (&"valid".into(), &0.into()));
}

#[track_caller]
fn assert_refused(folder: &Folder, command: &mut Command, cause: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(3), "{message}");
    assert!(message.contains(cause), "{message}");
    assert!(!folder.0.path().join("out").exists());
}

/// Whether PoCL is there, whose limits can be lowered.
fn has_pocl() -> bool {
    OpenCl::on_device("portable").inspect_err(|error| skip(&error.to_string())).is_ok()
}

#[test]
fn devices_are_listed_and_an_unknown_one_is_refused() {
    let Some(_) = opencl() else { return };
    let mut devices = Command::new(env!("CARGO_BIN_EXE_tosa-oracle"));
    let output = devices.args(["devices", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!(report["devices"][0]["name"], OpenCl::devices().unwrap()[0].name);

    let folder = Folder::with_one_node();
    assert_refused(&folder, &mut folder.run("--device abacus"), "no OpenCL device 'abacus'");
}

#[test]
#[cfg(target_os = "linux")]
fn without_a_driver_nothing_is_run() {
    let (folder, no_drivers) = (Folder::with_one_node(), tempfile::tempdir().unwrap());
    let mut command = folder.run("");
    command.env("OCL_ICD_VENDORS", no_drivers.path()).env_remove("OCL_ICD_FILENAMES");
    assert_refused(&folder, &mut command, "OpenCL");
}

#[test]
fn processes_share_the_cache_and_rebuild_what_is_damaged() {
    let Some(_) = opencl() else { return };
    let folder = Folder::with_one_node();
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_all_on_device(&folder.run("--check").output().unwrap()));
        }
    });
    let [entry] = &folder.cache_entries()[..] else { panic!("one node needs one program") };
    let written = || fs::metadata(entry).unwrap().modified().unwrap();
    let before = written();
    assert_all_on_device(&folder.run("--check").output().unwrap());
    assert_eq!(written(), before);

    let whole = fs::read(entry).unwrap();
    fs::write(entry, &whole[..whole.len() - 100]).unwrap();
    assert_all_on_device(&folder.run("--check").output().unwrap());
    assert!(fs::read(entry).unwrap().len() > whole.len() - 100);
}

#[test]
fn a_device_with_tiny_work_groups_runs_large_products() {
    if !has_pocl() {
        return;
    }
    let mut case = Case::default();
    let a = case.random_input(DType::Fp32, &[1, 100, 100], 0..9);
    let zero = case.scalar(DType::Fp32, 0);
    let y = case.op(Op::MatMul, &[a, a, zero, zero]);
    let folder = Folder::with(&case, y);
    let mut command = folder.run("--check --device portable");
    assert_all_on_device(&command.env("POCL_MAX_WORK_GROUP_SIZE", "6").output().unwrap());
}

#[test]
fn exhausted_device_memory_is_reported() {
    if !has_pocl() {
        return;
    }
    let mut case = Case::default();
    let (x, multiples) = (case.random_input(Int32, &[1], 0..9), case.shape(&[3 << 27]));
    let tiled = case.op(Op::Tile, &[x, multiples]);
    let y = case.op_with(Op::ReduceMax, Attributes::new().axis(0), &[tiled], Int32);
    let folder = Folder::with(&case, y);
    let mut command = folder.run("--device portable");
    assert_refused(&folder, command.env("POCL_MEMORY_LIMIT", "1"), "out of memory");
}

/// Oclgrind stands in for the OpenCL library, and watches every access that a kernel makes.
#[test]
fn oclgrind_finds_no_bad_access_or_race() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("log");
    let mut command = Command::new("oclgrind");
    command.args(["--data-races", "--uniform-writes", "--check-api", "--log"]).arg(&log);
    // The library is opened by name, which the one that Oclgrind preloads does not have.
    command.env("OPENCL_DYLIB_PATH", "liboclgrind-rt.so");
    command.arg(std::env::current_exe().unwrap()).args(["opencl::kernels", "--test-threads=1"]);
    let Ok(output) = command.env("TOSA_ORACLE_CACHE_DIR", folder.path()).output() else {
        return skip("oclgrind is not installed");
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(fs::read_to_string(log).unwrap(), "");
    assert!(!Folder(folder).cache_entries().is_empty(), "no kernel was built");
}
