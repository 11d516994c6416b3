//! `tosa-oracle generate`.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::command::Sandbox;

/// The bytes of each file of a suite's tests.
fn contents(sandbox: &Sandbox, suite: &str) -> BTreeMap<String, Vec<u8>> {
    let files = sandbox.files(suite).into_iter().filter(|file| file.contains('/'));
    files.map(|file| (file.clone(), fs::read(sandbox.path(suite).join(file)).unwrap())).collect()
}

fn json_of(sandbox: &Sandbox, file: &str) -> Value {
    serde_json::from_str(&sandbox.text(file)).unwrap()
}

/// Generates a suite, and checks that each of its tests passes.
fn generate_and_test(sandbox: &Sandbox, arguments: &str, test_arguments: &str) -> Value {
    let made = sandbox.oracle(&format!("generate -o suite --json {arguments}")).exits(0).json();
    let report = sandbox.oracle(&format!("test suite --json {test_arguments}")).exits(0).json();
    assert_eq!(report["passed"], made["tests"]);
    made
}

#[test]
fn operator_tests_cover_their_rows_and_rules_and_pass() {
    let sandbox = Sandbox::new();
    let made =
        generate_and_test(&sandbox, "--op sigmoid --op REDUCE_SUM,variable_write --seed 5", "");
    // The specification has three rows for SIGMOID and VARIABLE_WRITE, and four for REDUCE_SUM.
    assert_eq!(made["type_rows"], json!({ "covered": 10, "total": 10 }));
    assert_eq!(made["rules"]["covered"], made["rules"]["total"]);
    let manifest = json_of(&sandbox, "suite/manifest.json");
    assert_eq!((&manifest["format_version"], &manifest["seed"]), (&json!(1), &json!(5)));
    assert_eq!(manifest["options"]["ops"], json!(["SIGMOID", "REDUCE_SUM", "VARIABLE_WRITE"]));
    assert_eq!(json_of(&sandbox, "suite/coverage.json")["rules"]["reduce_sum.axis_in_range"], 2);

    let descriptor = json_of(&sandbox, "suite/reduction/reduce_sum/reduce_sum_fp32_set3/desc.json");
    let rule =
        &descriptor["meta"]["compliance"]["tensors"][descriptor["ofm_name"][0].as_str().unwrap()];
    assert_eq!((&rule["mode"], &rule["dot_product_info"]["s"]), (&json!("DOT_PRODUCT"), &json!(3)));
    assert_eq!(descriptor["test_requirements"]["bounds_file_required"], true);
}

#[test]
fn the_kinds_that_are_made_on_request_pass() {
    generate_and_test(&Sandbox::new(), "--unpredictable --op gather,add,variable", "");
    generate_and_test(&Sandbox::new(), "--graphs 40 --tosa-version 1.1", "");
    generate_and_test(&Sandbox::new(), "--op custom", "");
    generate_and_test(
        &Sandbox::new(),
        "--op cast_to_block_scaled,dim --tosa-version 1.1 --extension shape,mx-common,mx-int8",
        "",
    );
    let sandbox = Sandbox::new();
    generate_and_test(&sandbox, "--strict --op gather,cast,matmul", "--strict");
    sandbox.oracle("test suite").exits(1).says("it expects a fault, but the graph is valid");
}

#[test]
fn a_tensor_past_the_level_is_described_and_not_stored() {
    let sandbox = Sandbox::new();
    generate_and_test(&sandbox, "--unpredictable --op clz", "");
    let test = "suite/elementwise_unary/clz/clz_breaks_max_tensor_size_int";
    assert_eq!(sandbox.files(test), ["desc.json", "test.tosa"]);
    let descriptor = json_of(&sandbox, &format!("{test}/desc.json"));
    let input = &descriptor["meta"]["data_gen"]["tensors"]["input-0"];
    let sizes = input["shape"].as_array().unwrap().iter().map(|size| size.as_u64().unwrap());
    assert_eq!(sizes.product::<u64>() * 4, 1 << 31);
    sandbox.oracle(&format!("run {test} -o out")).exits(1).says("max_tensor_size");
}

#[test]
fn only_the_seed_changes_a_test() {
    let sandbox = Sandbox::new();
    for (kind, filter) in
        [("--op clz --op ceil", "--profile pro-int"), ("--graphs 30", "--op rescale")]
    {
        let made = |suite: &str, arguments: &str| {
            sandbox
                .oracle(&format!("generate -o {suite}{} {kind} {arguments}", kind.len()))
                .exits(0);
            contents(&sandbox, &format!("{suite}{}", kind.len()))
        };
        let whole = made("whole", "-j 1");
        assert!(whole == made("threaded", "-j 3"));
        assert!(whole != made("reseeded", "--seed 1"));
        let part = made("part", filter);
        let shared: Vec<_> = part.keys().filter(|file| whole.contains_key(*file)).collect();
        assert!(!shared.is_empty() && shared.len() < whole.len());
        assert!(shared.into_iter().all(|file| part[file] == whole[file]));
    }
}

#[test]
fn expected_outputs_are_those_of_a_run() {
    let (sandbox, test) = (Sandbox::new(), "suite/elementwise_unary/clz/clz_int32_tail0");
    sandbox.oracle("generate -o suite --op clz --expected").exits(0);
    let descriptor = json_of(&sandbox, &format!("{test}/desc.json"));
    let tensor = |key: &str| {
        sandbox
            .tensor(
                &format!("{test}/{}", descriptor[key][0].as_str().unwrap()),
                tosa_oracle::DType::Int32,
            )
            .to_i64()
    };
    assert_eq!(
        tensor("expected_result_file"),
        tensor("ifm_file").mapv(|x| i64::from((x as u32).leading_zeros()))
    );
}

#[test]
fn bad_names_and_empty_choices_write_nothing() {
    let sandbox = Sandbox::new();
    sandbox.oracle("generate -o suite --op conv2").exits(3).says("the nearest are CONV2D, ");
    sandbox.oracle("generate -o suite --profile pro-f").exits(3).says("one of PRO-FP, PRO-INT");
    sandbox.oracle("generate -o suite --extension bfloat16").exits(3).says("one of EXT-BF16, ");
    sandbox.oracle("generate -o suite --op exp --profile pro-int").exits(3).says("no test");
    sandbox.oracle("generate -o suite --op argmin").exits(3).says("no test");
    sandbox.oracle("generate -o suite --graphs 0").exits(3);
    assert!(!sandbox.path("suite").exists());
}

#[test]
fn files_are_replaced_only_by_force() {
    let sandbox = Sandbox::new();
    sandbox.write("suite/notes.txt", "mine");
    sandbox.write("suite/graphs/graph_000001/desc.json", "mine");
    sandbox.oracle("generate -o suite --graphs 2").exits(3).says("graph_000001 is already there");
    assert_eq!(sandbox.files("suite"), ["graphs/graph_000001/desc.json", "notes.txt"]);
    sandbox.oracle("generate -o suite --graphs 2 --force").exits(0);
    assert_eq!(sandbox.text("suite/notes.txt"), "mine");
    sandbox.oracle("test suite").exits(0);
    sandbox.oracle("generate -o suite --op clz").exits(3).says("manifest.json is already there");
}

#[test]
fn an_interrupted_run_leaves_only_whole_tests() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(crate::command::ORACLE);
    let child = command.args(["generate", "-o", "suite", "--graphs", "100000"]);
    let child = child.stderr(std::process::Stdio::piped()).spawn().unwrap();
    while !sandbox.path("suite/graphs/graph_000002").exists() {
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    let pid = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    crate::command::Ran::from(child.wait_with_output().unwrap()).exits(3).says("interrupted");
    assert!(sandbox.files("suite").iter().all(|file| file.starts_with("graphs/graph_")));
    sandbox.oracle("test suite").exits(0);
}

#[test]
fn only_narrow_operands_summed_in_fp32_get_the_relaxed_variance() {
    let sandbox = Sandbox::new();
    sandbox
        .oracle("generate -o suite --op MATMUL --tosa-version 1.1 --extension none,EXT-FP8E4M3")
        .exits(0);
    let files = sandbox.files("suite");
    for (types, factor) in
        [("fp32", 1.0), ("fp8e4m3-fp8e4m3-fp16", 1.0), ("fp8e4m3-fp8e4m3-fp32", 1048576.0)]
    {
        let suffix = format!("/matmul_{types}_least0/desc.json");
        let file = files.iter().find(|file| file.ends_with(&suffix)).expect(&suffix);
        let descriptor = json_of(&sandbox, &format!("suite/{file}"));
        let tensors = descriptor["meta"]["compliance"]["tensors"].as_object().unwrap();
        let info = &tensors.values().next().unwrap()["dot_product_info"];
        assert_eq!(
            (&info["ksb"], &info["variance_error_bound"]),
            (&json!(1), &json!(1.6 * factor))
        );
    }
}
