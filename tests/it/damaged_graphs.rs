//! Graph files that are damaged, or say what no graph can: each gets a message, never a crash.

use flatbuffers::{FlatBufferBuilder, UnionWIPOffset, WIPOffset, field_index_to_field_offset};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use serde_json::{Value as Json, json};
use tosa_oracle::DType::{Bool, Int8, Int32};
use tosa_oracle::{
    Attributes, Error, FaultKind, Graph, GraphBuilder, Op, Options, Result, RoundingMode, Session,
    Tensor, TestCase, Version,
};

use crate::command::Sandbox;
use crate::common::{ints, run_with, zero};
use crate::graph_files::{fixture, from_json, to_json};

/// A quantized layer and a branch. Its tensors and operators both start with the CLAMP.
fn network() -> Graph {
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", Int8, [1, 3, 3, 2]);
    let low = builder.op(Op::Clamp, Attributes::new().max_val(6.0), &[x], "low", Int8);
    builder.locate("net.py:7");
    let weight = builder.constant("weight", ints(Int8, &[1, 2, 2, 2], &[1, -2, 3, 4, 5, 6, 7, 8]));
    let (bias, zp) = (builder.constant("bias", zero(Int32)), builder.constant("zp", zero(Int8)));
    let window = Attributes::new().pad([0; 4]).stride([1; 2]).dilation([1; 2]).acc_type(Int32);
    let sum = builder.op(Op::Conv2d, window, &[low, weight, bias, zp, zp], "sum", Int32);
    let multiplier = builder.constant("multiplier", ints(Int32, &[1], &[1 << 30]));
    let shift = builder.constant("shift", ints(Int8, &[1], &[33]));
    let scaling = Attributes::new().scale32(true).rounding_mode(RoundingMode::Single);
    let small =
        builder.op(Op::Rescale, scaling, &[sum, multiplier, shift, bias, zp], "small", Int8);
    let sizes = builder.shape("sizes", &[4]);
    let flat = builder.op(Op::Reshape, Attributes::new(), &[small, sizes], "flat", Int8);
    let mut branch = GraphBuilder::new();
    let given = branch.input("given", Int8, [4]);
    let reversed = branch.op(Op::Reverse, Attributes::new(), &[given], "reversed", Int8);
    branch.output(reversed);
    builder.block("branch", branch);
    let (flag, y) =
        (builder.constant("flag", ints(Bool, &[], &[1])), builder.tensor("y", Int8, [4]));
    let branches = Attributes::new().then_graph("branch").else_graph("branch");
    builder.node(Op::CondIf, branches, &[flag, flat], &[y]);
    builder.output(y);
    builder.build().unwrap()
}

#[track_caller]
fn assert_unreadable(result: Result<Graph>, cause: &str) {
    match result {
        Err(Error::Format(message)) => assert!(message.contains(cause), "{message}"),
        other => panic!("expected a message about the format, not {other:?}"),
    }
}

#[test]
fn a_file_that_is_no_graph_names_the_cause_and_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let (path, whole) = (folder.path().join("bad.tosa"), network().to_bytes().unwrap());
    let deep = format!("{{notes: {}", "[".repeat(1_000_000));
    for (bytes, cause) in [
        (&b""[..], "bad.tosa: the file is empty"),
        (&whole[..whole.len() / 2], "bad.tosa: the file is truncated or damaged"),
        (b"\x1c\0\0\0ABCD\xff\xff", "no TOSA identifier"),
        (b"\x1c\0\0\0TFL3\xff\xff", "this is a TFLite model"),
        (b"{\"version\": {\"_major\": 1,", "EOF"),
        (b"{\"tosa_file\": \"model.tosa\"}", "it has no version"),
        (b"{version: {_major: 1, _major: 1}}", "two keys '_major'"),
        (b"{regions: [{blocks: [{tensors: [{data: [256]}]}]}]}", "256"),
        (deep.as_bytes(), "nested too deeply"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        assert_unreadable(Graph::read(&path), cause);
    }
}

#[test]
fn every_truncation_is_noticed() {
    let outside = std::fs::read(fixture("constants_outside.tosa")).unwrap();
    for whole in [network().to_bytes().unwrap(), outside] {
        let graph = Graph::from_bytes(whole.clone()).unwrap();
        for len in 0..whole.len() {
            match Graph::from_bytes(whole[..len].to_vec()) {
                Ok(read) => {
                    assert!(read == graph && whole.len() - len < 16, "only padding is spare")
                }
                Err(error) => assert!(matches!(error, Error::Format(_)), "{len}: {error}"),
            }
        }
    }
}

#[test]
fn a_graph_older_than_1_0_is_refused_by_its_version() {
    let (mut builder, mut old) = (GraphBuilder::new(), Version::V1_0);
    (old.major, old.minor) = (0, 80);
    builder.set_version(old);
    let graph = builder.build().unwrap();
    assert_unreadable(Graph::from_bytes(graph.to_bytes().unwrap()), "the graph is TOSA 0.80.0");
    let mut document = to_json(&graph);
    document["regions"][0]["blocks"][0]["operators"] = json!([{"op": "FULLY_CONNECTED"}]);
    assert_unreadable(from_json(&document), "the graph is TOSA 0.80.0");
}

#[test]
fn a_feature_that_we_lack_and_constants_lost_from_json_are_refused() {
    let mut document = to_json(&network());
    document["compatibility"] = json!({"features": 0b110});
    assert!(from_json(&document).is_ok());
    document["regions"][0]["blocks"][0]["tensors"][2]["offset"] = json!(8);
    assert_unreadable(from_json(&document), "lacks constants");
    document["compatibility"] = json!({"features": 0b100110});
    assert_unreadable(from_json(&document), "compatibility feature 5");
}

#[test]
fn an_illegal_file_names_the_rule_and_the_node() {
    const CLAMP: &str = "CLAMP 'low' (net.py:7)\n  ";
    let cases: [(&str, Json, &str, &[&str]); 17] = [
        ("/operators/0/op", json!("GELU"), "operator_known", &["'low' (net.py:7)", "'GELU'"]),
        ("/operators/0/op", json!(9999), "operator_known", &["operator number 9999"]),
        ("/operators/0/inputs/0", json!("z"), "tensor_defined", &[CLAMP, "input 'z'"]),
        ("/operators/0/outputs/0", json!("z"), "tensor_defined", &["CLAMP", "output 'z'"]),
        ("/outputs/0", json!("z"), "tensor_defined", &["output 'z'"]),
        ("/operators/0/attribute", json!(null), "attribute_table", &[CLAMP, "has none"]),
        ("/operators/0/attribute_type", json!("AddAttribute"), "attribute_table", &["has Add"]),
        ("/operators/0/attribute/nan_mode", json!(7), "attribute_valid", &[CLAMP, "nan_mode"]),
        ("/operators/0/attribute/max_val", json!([]), "attribute_valid", &[CLAMP, "max_val"]),
        ("/operators/4/attribute/acc_type", json!("FP128"), "attribute_valid", &["'FP128'"]),
        ("/tensors/1/type", json!("UINT8"), "type_known", &["'low'", "'UINT8'"]),
        ("/tensors/1/type", json!(null), "type_known", &["'low' has no type"]),
        ("/tensors/1/shape/0", json!(-2), "dimensions_valid", &["'low'", "[-2, 3, 3, 2]"]),
        ("/tensors/1/shape", json!(vec![1; 65]), "dimensions_valid", &["a rank of 65"]),
        ("/tensors/2/data", json!([1]), "constant_has_data", &["CONST 'weight'", "8 bytes, not 1"]),
        ("/tensors/2/data", json!([]), "constant_has_data", &["CONST 'weight'", "has no data"]),
        ("/shapes/0/rank", json!(u32::MAX), "constant_has_data", &["CONST_SHAPE 'sizes'"]),
    ];
    for (pointer, value, rule, parts) in cases {
        let mut document = to_json(&network());
        *document["regions"][0]["blocks"][0].pointer_mut(pointer).unwrap() = value;
        let error = from_json(&document).unwrap_err();
        let fault = error.fault().unwrap();
        assert_eq!((fault.kind, &fault.rule), (FaultKind::Illegal, &format!("graph.{rule}")));
        assert!(parts.iter().all(|part| error.to_string().contains(part)), "{error}");
    }
}

#[test]
fn a_block_scaled_constant_needs_whole_blocks_and_all_its_scales() {
    let whole = to_json(&Graph::read(fixture("constants.tosa")).unwrap());
    for (key, value, cause) in [
        ("shape", json!([2, 24]), "[2, 24] is no multiple of the block size 32"),
        ("scale_data", json!([127]), "fp8ue8m0[2, 1] takes 2 bytes, not 1"),
        ("scale_type", json!("FP32"), "blocks of 32 FP8E4M3 scaled by FP32"),
        ("scale_type", json!(null), "no scale type"),
        ("block_shape", json!(16), "blocks of 16"),
    ] {
        let mut document = whole.clone();
        let tensors = document["regions"][0]["blocks"][0]["tensors"].as_array_mut().unwrap();
        tensors.iter_mut().find(|tensor| tensor["name"] == "bs32_fp8e4m3").unwrap()[key] = value;
        let message = from_json(&document).unwrap_err().fault().unwrap().message.clone();
        assert!(message.contains("'bs32_fp8e4m3'") && message.contains(cause), "{message}");
    }
}

type Offset = WIPOffset<UnionWIPOffset>;

/// A table whose only field, in `slot`, lists `element` many times.
fn repeating(builder: &mut FlatBufferBuilder, slot: u16, element: Offset, count: usize) -> Offset {
    let (list, start) = (builder.create_vector(&vec![element; count]), builder.start_table());
    builder.push_slot_always(field_index_to_field_offset(slot), list);
    builder.end_table(start).as_union_value()
}

#[test]
fn a_small_file_cannot_expand_through_shared_offsets() {
    // 10^12 operators, and then one operator with 10 GB of names.
    for (tables, names) in [(10_000, 0), (1, 100_000)] {
        let mut builder = FlatBufferBuilder::new();
        let name = builder.create_string(&"x".repeat(names)).as_union_value();
        let operator = repeating(&mut builder, 3, name, names);
        let block = repeating(&mut builder, 1, operator, tables);
        let region = repeating(&mut builder, 1, block, tables);
        let (regions, start) =
            (builder.create_vector(&vec![region; tables]), builder.start_table());
        (0..2).for_each(|slot| builder.push_slot_always(field_index_to_field_offset(slot), 1_i32));
        let (version, start) = (builder.end_table(start), builder.start_table());
        builder.push_slot_always(field_index_to_field_offset(0), version);
        builder.push_slot_always(field_index_to_field_offset(1), regions);
        let root = builder.end_table(start);
        builder.finish(root, Some("TOSA"));
        assert_unreadable(Graph::from_bytes(builder.finished_data().to_vec()), "too many times");
    }
}

#[test]
fn a_changed_byte_gives_a_message_or_a_result() {
    let (graph, mut random) = (network(), ChaCha8Rng::seed_from_u64(2));
    let input: Tensor = ints(Int8, &[1, 3, 3, 2], &(-9..9).collect::<Vec<_>>());
    let mut options = Options::default();
    options.limits.memory = 1 << 20;
    for whole in [graph.to_bytes().unwrap(), graph.to_json().unwrap().into_bytes()] {
        let (mut results, mut faults, mut unreadable) = (0, 0, 0);
        for _ in 0..2000 {
            let mut bytes = whole.clone();
            bytes[random.next_u32() as usize % whole.len()] ^= 1 + (random.next_u32() % 255) as u8;
            let run = |graph| run_with(&graph, std::slice::from_ref(&input), &options);
            match Graph::from_bytes(bytes).and_then(run) {
                Ok(_) => results += 1,
                Err(Error::Fault(_)) => faults += 1,
                Err(Error::Format(_)) => unreadable += 1,
                Err(other) => {
                    assert!(matches!(other, Error::Input(_) | Error::Limit(_)), "{other}")
                }
            }
        }
        assert!(results > 0 && faults > 0 && unreadable > 0, "{results} {faults} {unreadable}");
    }
}

/// The offsets in a `.tosa` file that lie in no large constant, where a change would show little.
fn structure(whole: &[u8]) -> Vec<usize> {
    let (bytes, mut is_data) = (whole.to_vec(), vec![false; whole.len()]);
    let start = bytes.as_ptr().addr();
    let graph = Graph::from_bytes(bytes).unwrap();
    let values = graph.blocks().iter().flat_map(|block| &block.values);
    for data in values.filter_map(|value| value.constant()).map(Tensor::bytes) {
        let offset = data.as_ptr().addr().wrapping_sub(start);
        if data.len() > 64 && offset < whole.len() {
            is_data[offset..][..data.len()].fill(true);
        }
    }
    (0..whole.len()).filter(|&offset| !is_data[offset]).collect()
}

/// `TOSA_ORACLE_TEST_NETWORK` names another test folder, and `TOSA_ORACLE_TEST_CASES` more changes.
#[test]
fn a_changed_byte_in_a_real_network_gives_a_message_or_a_result() {
    let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let folder = std::path::PathBuf::from(setting("TOSA_ORACLE_TEST_NETWORK", "examples/digits"));
    let (test, mut options) = (TestCase::open(&folder).unwrap(), Options::default());
    (options.limits.memory, options.limits.iterations) = (1 << 30, 1000);
    let inputs = test.inputs(&test.graph(&options).unwrap(), &options).unwrap();
    let whole = std::fs::read(folder.join("model.tosa")).unwrap();
    let (offsets, mut random) = (structure(&whole), ChaCha8Rng::seed_from_u64(3));
    let (mut results, mut faults, mut refusals) = (0, 0, 0);
    for _ in 0..setting("TOSA_ORACLE_TEST_CASES", "500").parse().unwrap() {
        let mut bytes = whole.clone();
        bytes[offsets[random.next_u32() as usize % offsets.len()]] ^=
            1 + (random.next_u32() % 255) as u8;
        let run = |graph| Session::new(graph, options.clone())?.run(&inputs);
        match Graph::from_bytes(bytes).and_then(run) {
            Ok(_) => results += 1,
            Err(Error::Fault(_)) => faults += 1,
            Err(_) => refusals += 1,
        }
    }
    println!("{results} results, {faults} faults of the graph, {refusals} refusals");
    assert!(results > 0 && faults > 0 && refusals > 0);
}

#[test]
fn an_absurd_lazy_constant_is_refused_before_it_is_made() {
    let (sandbox, mut builder) = (Sandbox::new(), GraphBuilder::new());
    let lazy = builder.input("lazy", Int8, [1 << 30, 1 << 30]);
    builder.node(Op::Const, Attributes::new(), &[], &[lazy]);
    builder.output(lazy);
    builder.build().unwrap().write(sandbox.path("graph.tosa")).unwrap();
    sandbox.oracle("run graph.tosa --random-inputs 1 --level none").exits(3).says("more memory");
}
