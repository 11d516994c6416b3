//! The commands, with drivers and caches in states that only a process of its own can be given.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;
use tosa_oracle::DType::Int32;
use tosa_oracle::{Attributes, DType, Op, OpenCl, Tensor};

use super::{Case, opencl, skip};
use crate::common::{floats, ints};

const WITHOUT: &str = "TOSA_ORACLE_DEVICE_WITHOUT";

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
fn a_device_is_tested_once_and_the_outcome_can_be_shown() {
    let Some(opencl) = opencl() else { return };
    let folder = Folder::with_one_node();
    let run = || {
        let mut command = folder.run("");
        assert_all_on_device(&command.env(WITHOUT, "fp64,denormals,division").output().unwrap());
        let entries = fs::read_dir(folder.0.path().join("opencl-tests-1")).unwrap();
        entries.map(|entry| entry.unwrap().metadata().unwrap().modified().unwrap()).collect()
    };
    let written: Vec<_> = run();
    assert_eq!((written.len(), &written), (1, &run()));

    let mut devices = Command::new(env!("CARGO_BIN_EXE_tosa-oracle"));
    devices.env("TOSA_ORACLE_CACHE_DIR", folder.0.path()).env(WITHOUT, "fp64,denormals,division");
    let output = devices.args(["devices", "--test", "--json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let tests = report["devices"][opencl.device().index]["tests"].as_array().unwrap();
    for (feature, support) in
        [("integers", "native"), ("denormals", "worked_around"), ("fp64", "worked_around")]
    {
        let test = tests.iter().find(|test| test["feature"] == feature).unwrap();
        assert_eq!(test["support"], support, "{test}");
    }
}

/// PoCL adds these options to every build, as a careless driver might by itself.
#[test]
fn a_driver_that_breaks_its_promises_is_found_out() {
    if !has_pocl() {
        return;
    }
    let mut case = Case::default();
    let tiny = case.constant(floats(DType::Fp32, &[1], &[1e-40]));
    let x = case.random_input(DType::Fp32, &[1], 0..1);
    let zero = case.op(Op::Sub, &[x, x]);
    let y = case.op(Op::Add, &[zero, tiny]);
    let folder = Folder::with(&case, y);
    let mut command = folder.run("--check --device portable");
    command.env("POCL_EXTRA_BUILD_FLAGS", "-cl-denorms-are-zero").env(WITHOUT, "fp64");
    assert_all_on_device(&command.output().unwrap());
    let mut entries = fs::read_dir(folder.0.path().join("opencl-tests-1")).unwrap();
    let outcome = fs::read(entries.next().unwrap().unwrap().path()).unwrap();
    let found =
        r#""feature":"denormals","support":"worked_around","reason":"encode_fp32(add_float"#;
    assert!(String::from_utf8_lossy(&outcome).contains(found));
}

#[test]
fn input_sets_run_side_by_side_and_keep_their_own_results() {
    let Some(_) = opencl() else { return };
    let mut case = Case::default();
    let x = case.random_input(Int32, &[300], 0..9);
    let y = case.builder.op(Op::Abs, Attributes::new(), &[x], "y", Int32);
    let folder = Folder::with(&case, y);
    let path = |name: String| folder.0.path().join(name);
    fs::create_dir(path("sets".into())).unwrap();
    for set in 10..50 {
        let value = if set % 20 == 13 { i32::MIN.into() } else { -set };
        ints(Int32, &[300], &[value; 300]).write_npy(path(format!("sets/{set}.npy"))).unwrap();
    }
    let mut command = Command::new(env!("CARGO_BIN_EXE_tosa-oracle"));
    command.args("run graph.tosa --input-sets sets -o out --json --executor opencl".split(' '));
    let output = command.current_dir(&folder.0).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap();
    let failed = report["failures"].as_array().unwrap().iter().map(|failure| &failure["set"]);
    assert_eq!(failed.collect::<Vec<_>>(), ["13", "33"]);
    assert_eq!(output.status.code(), Some(1));
    for set in (10..50).filter(|set| set % 20 != 13) {
        let y = Tensor::read_npy(path(format!("out/{set}/y.npy")), Int32, &[300].into()).unwrap();
        assert_eq!(y, ints(Int32, &[300], &[set; 300]));
    }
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
    for (mebibytes, cause) in [(1536, "out of memory"), (300, "largest allocation is 256 MiB")] {
        let mut case = Case::default();
        let (x, multiples) = (case.random_input(Int32, &[1], 0..9), case.shape(&[mebibytes << 18]));
        let tiled = case.op(Op::Tile, &[x, multiples]);
        let y = case.op_with(Op::ReduceMax, Attributes::new().axis(0), &[tiled], Int32);
        let folder = Folder::with(&case, y);
        let mut command = folder.run("--device portable");
        assert_refused(&folder, command.env("POCL_MEMORY_LIMIT", "1"), cause);
    }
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
    command.env("TOSA_ORACLE_TEST_NO_SKIPS", "1");
    command.arg(std::env::current_exe().unwrap()).args(["opencl::kernels", "--test-threads=1"]);
    let Ok(output) = command.env("TOSA_ORACLE_CACHE_DIR", folder.path()).output() else {
        return skip("oclgrind is not installed");
    };
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stdout));
    assert_eq!(fs::read_to_string(log).unwrap(), "");
    assert!(!Folder(folder).cache_entries().is_empty(), "no kernel was built");
}
