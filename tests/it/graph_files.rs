//! Graph files: what Arm's tools write is read, and what we write is read back.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};
use tosa_oracle::DType::*;
use tosa_oracle::{
    Attributes, DType, Error, Graph, GraphBuilder, NanMode, Op, ResizeMode, RoundingMode, Shape,
    Tensor, Version,
};

use crate::command::Sandbox;
use crate::common::{floats, ints, rule, run, shape, single};

/// A file that `conformance/graph_fixtures.py` made with Arm's serializer and flatc.
pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/graphs").join(name)
}

pub fn to_json(graph: &Graph) -> Json {
    serde_json::from_str(&graph.to_json().unwrap()).unwrap()
}

pub fn from_json(document: &Json) -> tosa_oracle::Result<Graph> {
    Graph::from_bytes(document.to_string().into_bytes())
}

/// A graph of these regions, each with its name and its blocks.
fn from_regions(regions: &[(&str, &[Json])]) -> tosa_oracle::Result<Graph> {
    let region = |(name, blocks): &(&str, _)| json!({"name": name, "blocks": blocks});
    let regions: Vec<_> = regions.iter().map(region).collect();
    from_json(&json!({"version": {"_major": 1, "_minor": 0, "_patch": 0}, "regions": regions}))
}

#[track_caller]
fn assert_round_trips(graph: &Graph) {
    let bytes = graph.to_bytes().unwrap();
    let copy = Graph::from_bytes(bytes.clone()).unwrap();
    assert_eq!(&copy, graph);
    assert_eq!(copy.to_bytes().unwrap(), bytes);
    assert_eq!(&from_json(&to_json(graph)).unwrap(), graph);
}

fn constant<'a>(graph: &'a Graph, name: &str) -> &'a Tensor {
    graph.main()[graph.main().find(name).unwrap()].constant().unwrap()
}

#[test]
fn arms_constants_are_read_in_every_form() {
    let values: Vec<f64> =
        [0.5, -1.0, 1.5, 2.0, -3.0, 6.0, 0.0].into_iter().cycle().take(64).collect();
    let scales = floats(Fp8UE8M0, &[2, 1], &[0.25, 8.0]);
    let mut expected = vec![
        ints(Bool, &[3], &[1, 0, 1]),
        ints(Int4, &[3], &[-7, 7, -1]),
        floats(Fp8UE8M0, &[2], &[0.25, 8.0]),
        shape(&[5, 1 << 40]),
    ];
    for dtype in [Int8, Int16, Int32, Int48, Int64] {
        let most = i64::MAX >> (64 - dtype.bits());
        expected.push(ints(dtype, &[3], &[-most - 1, most, -1]));
    }
    for dtype in [Fp32, Fp16, Bf16, Fp8E4M3, Fp8E5M2, Fp6E2M3, Fp6E3M2, Fp4E2M1] {
        expected.push(floats(dtype, &[32], &values[..32]));
    }
    for dtype in [Fp4E2M1, Fp6E3M2, Fp8E4M3] {
        expected.push(Tensor::block_scaled(&floats(dtype, &[2, 32], &values), &scales).unwrap());
    }
    for form in [".tosa", "_outside.tosa", "_strict.json", "_unquoted.json"] {
        let graph = Graph::read(fixture(&format!("constants{form}"))).unwrap();
        assert_eq!(graph.version(), Version::V1_1);
        for tensor in &expected {
            assert_eq!(constant(&graph, tensor.dtype().name()), tensor, "{form}");
        }
        assert_eq!(constant(&graph, "scalar_shape"), &shape(&[]));
    }
}

#[test]
fn constants_are_written_with_arms_bytes() {
    let path = fixture("constants_strict.json");
    let theirs: Json = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    let ours = to_json(&Graph::read(path).unwrap());
    let stored = |document: &Json| {
        let tensors = document["regions"][0]["blocks"][0]["tensors"].as_array().unwrap().iter();
        let bytes = |data: &Json| data.as_array().cloned().unwrap_or_default();
        let keys = ["name", "shape", "type", "scale_type", "block_shape"];
        let entry =
            |t: &Json| (keys.map(|key| t[key].clone()), bytes(&t["data"]), bytes(&t["scale_data"]));
        tensors.map(entry).collect::<Vec<_>>()
    };
    assert_eq!(stored(&ours), stored(&theirs));
    assert_eq!(ours["compatibility"], theirs["compatibility"]);
}

#[test]
fn constants_of_every_type_and_length_round_trip() {
    for &dtype in DType::ALL.iter().filter(|dtype| ![Fp64, BlockFp64].contains(dtype)) {
        let unit = if dtype.block_values().is_some() { 32 } else { 1 };
        for len in (0..10).map(|count| count * unit) {
            let tensor = if dtype.is_float() {
                floats(dtype, &[len], &(0..len).map(|i| 1.5 - i as f64).collect::<Vec<_>>())
            } else {
                let value = |i| if dtype == Bool { i % 2 } else { 3 - i };
                ints(dtype, &[len], &(0..len as i64).map(value).collect::<Vec<_>>())
            };
            let mut builder = GraphBuilder::new();
            builder.constant("c", tensor);
            assert_round_trips(&builder.build().unwrap());
        }
    }
}

#[test]
fn every_operator_round_trips_with_exactly_its_attributes() {
    let all = Attributes::new()
        .axis(-3)
        .nan_mode(NanMode::Ignore)
        .kernel([1, 2])
        .stride([3, 4])
        .dilation([5, 6])
        .pad([7, 8, 9, 10])
        .out_pad([-1, 0, 1, 2])
        .acc_type(Int48)
        .local_bound(true)
        .inverse(true)
        .min_val(-2.0)
        .max_val(258.0)
        .round(true)
        .perms([2, 0, 1])
        .mode(ResizeMode::Bilinear)
        .scale32(true)
        .rounding_mode(RoundingMode::Double)
        .per_channel(true)
        .input_unsigned(true)
        .output_unsigned(true)
        .block_size(32)
        .allow_broadcast(true)
        .then_graph("a")
        .else_graph("b")
        .cond_graph("c")
        .body_graph("d")
        .operator_name("name")
        .domain_name("domain")
        .implementation_attrs([0, 255]);
    let expected = json!({
        "axis": -3, "nan_mode": "IGNORE", "kernel": [1, 2], "stride": [3, 4], "dilation": [5, 6],
        "pad": [7, 8, 9, 10], "out_pad": [-1, 0, 1, 2], "acc_type": "INT48", "local_bound": true,
        "inverse": true, "min_val": [254, 255, 0, 0, 0, 0, 0, 0],
        "max_val": [2, 1, 0, 0, 0, 0, 0, 0], "round": true, "perms": [2, 0, 1], "mode": "BILINEAR",
        "scale32": true, "rounding_mode": "DOUBLE_ROUND", "per_channel": true,
        "input_unsigned": true, "output_unsigned": true, "block_size": "BLOCK_SIZE_32",
        "allow_broadcast": true, "then_graph": "a", "else_graph": "b", "cond_graph": "c",
        "body_graph": "d", "operator_name": "name", "domain_name": "domain",
        "implementation_attrs": [0, 255],
    });
    let mut seen = serde_json::Map::new();
    for &op in Op::ALL {
        let mut builder = GraphBuilder::new();
        let x = builder.input("x", Int16, [1]);
        builder.node(op, all.clone(), &[x], &[]);
        ["a", "b", "c", "d"].into_iter().for_each(|name| builder.block(name, GraphBuilder::new()));
        let written = builder.build().unwrap();
        let read = Graph::from_bytes(written.to_bytes().unwrap()).unwrap();
        assert_round_trips(&read);
        let document = to_json(&read);
        assert_eq!(document, to_json(&written));
        let operator = &document["regions"][0]["blocks"][0]["operators"][0];
        assert_eq!(operator["op"], op.name());
        let table = operator["attribute_type"].as_str().unwrap().to_uppercase();
        assert_eq!(table, op.name().replace('_', "") + "ATTRIBUTE");
        for (key, value) in operator["attribute"].as_object().unwrap() {
            assert_eq!(value, &expected[key], "{key} of {op}");
            seen.insert(key.clone(), value.clone());
        }
    }
    assert_eq!(Json::Object(seen), expected);
}

#[test]
fn clamps_bounds_are_stored_in_the_inputs_type() {
    let clamp = |input: Tensor, low, high| {
        let (attributes, dtype) = (Attributes::new().min_val(low).max_val(high), input.dtype());
        single(Op::Clamp, attributes, &[input], dtype)
    };
    for (input, low, bytes) in [
        (ints(Int8, &[1], &[0]), -128.0, [0x80, 0, 0, 0]),
        (floats(Fp16, &[1], &[0.0]), -1.5, [0x00, 0xbe, 0, 0]),
        (floats(Bf16, &[1], &[0.0]), -1.5, [0xc0, 0xbf, 0, 0]),
        (floats(Fp32, &[1], &[0.0]), f64::NEG_INFINITY, [0, 0, 0x80, 0xff]),
    ] {
        let graph = clamp(input, low, 6.0);
        assert_round_trips(&graph);
        let attribute = &to_json(&graph)["regions"][0]["blocks"][0]["operators"][0]["attribute"];
        assert_eq!(attribute["min_val"], json!([bytes, [0; 4]].concat()));
    }
    let error = clamp(ints(Int8, &[1], &[0]), 0.0, 300.0).to_bytes().unwrap_err();
    assert_eq!(error.to_string(), "no file can hold 300 as a max_val of type int8");
}

#[test]
fn unknown_shapes_variables_locations_and_odd_names_round_trip() {
    let mut builder = GraphBuilder::new();
    let x = builder.input("../\"x\"\n\0é", Fp32, Shape::with_unknowns([None, Some(0), Some(3)]));
    builder.input("", Int8, Shape::Unranked);
    builder.input("open", DType::Shape, Shape::with_unknowns([None]));
    builder.variable("empty", Int8, [2], None);
    builder.variable("full", Int8, [2], Some(ints(Int8, &[2], &[1, 2])));
    let y = builder.op(Op::Abs, Attributes::new(), &[x], "y", Fp32);
    builder.locate("model.mlir:41:8");
    builder.output(y);
    assert_round_trips(&builder.build().unwrap());
}

#[test]
fn a_graph_that_no_file_can_hold_is_refused_and_nothing_is_written() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("graph.tosa");
    std::fs::write(&path, "before").unwrap();
    for (dtype, size, cause) in [(Fp64, 1, "the type fp64"), (Int8, 1 << 31, "of 2147483648")] {
        let mut builder = GraphBuilder::new();
        builder.input("x", dtype, [size]);
        let error = builder.build().unwrap().write(&path).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert_eq!(std::fs::read(&path).unwrap(), b"before");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn the_extension_chooses_what_is_written_and_the_content_what_is_read() {
    let (folder, graph) = (tempfile::tempdir().unwrap(), Graph::read(fixture("constants.tosa")));
    let (graph, other) = (graph.unwrap(), folder.path().join("other"));
    let forms =
        [("g.tosa", graph.to_bytes().unwrap()), ("g.json", graph.to_json().unwrap().into())];
    for (name, bytes) in forms {
        let path = folder.path().join(name);
        graph.write(&path).unwrap();
        assert_eq!(std::fs::read(&path).unwrap(), bytes);
        // A graph can replace the file whose constants it uses.
        Graph::read(&path).unwrap().write(&path).unwrap();
        std::fs::rename(path, &other).unwrap();
        assert_eq!(Graph::read(&other).unwrap(), graph);
    }
    assert!(matches!(Graph::read(folder.path().join("missing.tosa")), Err(Error::Io { .. })));
}

#[test]
fn json_may_have_a_bom_crlf_comments_nulls_and_unknown_keys() {
    let path = fixture("constants_unquoted.json");
    let text = std::fs::read_to_string(&path).unwrap().replace('\n', "\r\n");
    let extras = "{ // note\r\n notes: [{a: null}, 1.5, true], software_version: null,";
    let edited = format!("\u{feff}{}", text.replacen('{', extras, 1));
    assert_eq!(Graph::from_bytes(edited.into_bytes()).unwrap(), Graph::read(path).unwrap());
}

#[test]
fn json_may_be_utf_16_or_start_with_a_comment_that_looks_like_the_identifier() {
    let path = fixture("constants_unquoted.json");
    let (text, graph) = (std::fs::read_to_string(&path).unwrap(), Graph::read(path).unwrap());
    let utf_16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    };
    for bytes in
        [utf_16(u16::to_le_bytes), utf_16(u16::to_be_bytes), format!("/** TOSA */{text}").into()]
    {
        assert_eq!(Graph::from_bytes(bytes).unwrap(), graph);
    }
}

/// A graph, and what is read from its [`edited_json`].
fn edited_reduction(
    pointer: &str,
    old: &str,
    key: &str,
    value: Json,
) -> (Graph, tosa_oracle::Result<Graph>) {
    let (graph, document) = edited_json(pointer, old, key, value);
    (graph, from_json(&document))
}

/// A graph, and its JSON with `key: value` set in the object at `pointer` and `old` taken from it.
fn edited_json(pointer: &str, old: &str, key: &str, value: Json) -> (Graph, Json) {
    let attributes = Attributes::new().axis(1).nan_mode(NanMode::Ignore);
    let graph = single(Op::ReduceMax, attributes, &[floats(Fp32, &[1, 2], &[0.0; 2])], Fp32);
    let mut document = to_json(&graph);
    let object = document["regions"][0]["blocks"][0].pointer_mut(pointer).unwrap();
    object.as_object_mut().unwrap().remove(old);
    object[key] = value;
    (graph, document)
}

#[test]
fn json_may_spell_a_value_in_each_way_that_flatc_takes() {
    for (pointer, key, value) in [
        ("/operators/0/attribute", "axis", json!("1")),
        ("/operators/0/attribute", "axis", json!("0x1")),
        ("/operators/0/attribute", "nan_mode", json!("2")),
        ("/tensors/0", "shape", json!(["1", 2.0])),
        ("/tensors/0", "variable", json!(0)),
        ("/tensors/0", "variable", json!("false")),
    ] {
        let (graph, edited) = edited_reduction(pointer, key, key, value);
        assert_eq!(edited.unwrap(), graph, "{key}");
    }
    for (value, cause) in [(json!(1.5), "whole number"), (json!(1_u64 << 31), "range of i32")] {
        let error =
            edited_reduction("/operators/0/attribute", "axis", "axis", value).1.unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_misspelt_key_gets_a_warning_but_a_note_does_not() {
    const TABLE: &str = "/operators/0/attribute";
    for (pointer, meant, key) in [
        (TABLE, "axis", "axes"),
        (TABLE, "axis", "aixs"),
        (TABLE, "axis", "axis_index"),
        (TABLE, "nan_mode", "nanMode"),
        (TABLE, "nan_mode", "nan"),
        ("/operators/0", "attribute", "attributes"),
        ("/tensors/0", "shape", "Shape "),
        ("/tensors/0", "variable", "varaible"),
        ("", "operators", "operator"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("g.json", edited_json(pointer, meant, key, json!(1)).1.to_string());
        let warning = format!("warning: the key '{key}' is unknown, and '{meant}' is missing");
        sandbox.oracle("inspect g.json").says(&warning);
    }
    let error = edited_reduction(TABLE, "", "round", json!(true)).1.unwrap_err();
    assert!(error.to_string().contains("REDUCE_MAX 'y' takes no attribute 'round'"), "{error}");
    for pointer in ["", "/operators/0", TABLE, "/tensors/0"] {
        for key in ["comment", "note", "id", "metadata", "$schema", "old_axis", "x-source"] {
            let (graph, edited) = edited_reduction(pointer, "", key, json!(0));
            assert_eq!(edited.unwrap(), graph, "{key}");
        }
    }
}

fn int32(name: &str, data: &[u8]) -> Json {
    json!({"name": name, "shape": [1], "type": "INT32", "data": data})
}

fn node(op: &str, inputs: &[&str], outputs: &[&str]) -> Json {
    json!({"op": op, "inputs": inputs, "outputs": outputs})
}

fn with_table(mut node: Json, kind: &str, table: Json) -> Json {
    (node["attribute_type"], node["attribute"]) = (kind.into(), table);
    node
}

fn block(name: &str, io: [&[&str]; 2], tensors: &[Json], operators: &[Json]) -> Json {
    json!({"name": name, "inputs": io[0], "outputs": io[1], "tensors": tensors, "operators": operators})
}

fn scalar(value: i64) -> Tensor {
    ints(Int32, &[1], &[value])
}

#[test]
fn producers_oddities_are_read() {
    let state =
        json!({"name": "v", "shape": [1], "type": 5, "data": [9, 0, 0, 0], "variable": true});
    let too_long = int32("c", &[2, 0, 0, 0, 7, 7, 7, 7, 7]);
    let tensors = [int32("lazy", &[]), too_long, state, int32("old", &[1]), int32("y", &[])];
    let operators = [
        with_table(node("MAXIMUM", &["old", "lazy"], &["y"]), "MaximumAttribute", json!({})),
        with_table(node("IDENTITY", &["v"], &["old"]), "VariableReadAttribute", json!({})),
        with_table(node("IDENTITY", &["c"], &["v"]), "VariableWriteAttribute", json!({})),
        node("CONST", &[], &["c"]),
        node("CONST", &[], &["lazy"]),
    ];
    let main = block("main", [&["lazy"], &["y", "v"]], &tensors, &operators);
    let graph = from_regions(&[("main", &[main])]).unwrap();
    assert_round_trips(&graph);
    assert_eq!(run(&graph, &[scalar(4)]).unwrap(), [scalar(9), scalar(2)]);
    assert!(graph.main().nodes.iter().all(|node| node.attributes.nan_mode == NanMode::Propagate));
}

#[test]
fn surplus_bytes_give_an_empty_tensor_no_value() {
    for data in [&[][..], &[7; 8]] {
        let empty = [json!({"name": "s", "shape": [0], "type": "SHAPE", "data": data})];
        let graph =
            |nodes| from_regions(&[("main", &[block("main", [&[], &["s"]], &empty, nodes)])]);
        assert_eq!(rule(graph(&[])), "graph.tensor_defined");
        assert_round_trips(&graph(&[node("CONST_SHAPE", &[], &["s"])]).unwrap());
    }
}

#[test]
fn variables_are_stored_as_arms_tools_store_them_unless_a_rule_is_broken() {
    let stored = |dtype, read, declarations| {
        let mut builder = GraphBuilder::new();
        let v = builder.variable("v", dtype, [1], None);
        (0..declarations).for_each(|_| builder.node(Op::Variable, Attributes::new(), &[], &[v]));
        builder.op(read, Attributes::new(), &[v], "y", dtype);
        let document = to_json(&builder.build().unwrap());
        assert_eq!(from_json(&document).unwrap().main().nodes.last().unwrap().op, read);
        let operators = document["regions"][0]["blocks"][0]["operators"].as_array().unwrap();
        let describe = |node: &Json| format!("{} {}", node["op"], node["attribute_type"]);
        operators.iter().map(describe).collect::<Vec<_>>().join(" ").replace('"', "")
    };
    assert_eq!(stored(Int8, Op::VariableRead, 1), "IDENTITY VariableReadAttribute");
    assert_eq!(stored(Int32, Op::Identity, 0), "IDENTITY VariableReadAttribute");
    assert_eq!(stored(Int32, Op::VariableRead, 0), "VARIABLE_READ VariableReadAttribute");
    assert!(stored(Int8, Op::VariableRead, 2).starts_with("VARIABLE VariableAttribute VARIABLE "));
}

/// A block that gives `op` of its input `x` and `operand`.
fn branch(name: &str, op: &str, operand: &str) -> Json {
    let tensors = [int32("x", &[]), int32("y", &[])];
    block(name, [&["x"], &["y"]], &tensors, &[node(op, &["x", operand], &["y"])])
}

/// A block that calls `then` or `else` with `x`, and has a constant `ten` and a tensor `twice`.
fn chooser(name: &str) -> Json {
    let flag = json!({"name": "flag", "type": "BOOL"});
    let tensors =
        [flag, int32("x", &[]), int32("ten", &[10, 0, 0, 0]), int32("twice", &[]), int32("y", &[])];
    let branches = json!({"then_graph": "then", "else_graph": "else"});
    let operators = [
        node("CONST", &[], &["ten"]),
        with_table(node("COND_IF", &["flag", "x"], &["y"]), "CondIfAttribute", branches),
        node("ADD", &["x", "x"], &["twice"]),
    ];
    block(name, [&["flag", "x"], &["y"]], &tensors, &operators)
}

#[track_caller]
fn assert_branches_give(graph: &Graph, then: i64, otherwise: i64) {
    assert_round_trips(graph);
    for (flag, expected) in [(1, then), (0, otherwise)] {
        assert_eq!(run(graph, &[ints(Bool, &[], &[flag]), scalar(3)]).unwrap(), [scalar(expected)]);
    }
}

#[test]
fn control_flow_names_a_region_or_a_block_of_its_own_region() {
    let (add, sub) = (|name| branch(name, "ADD", "x"), |name| branch(name, "SUB", "x"));
    let (main, both) = ([chooser("main")], [add("then"), chooser("main"), sub("else")]);
    let by_region =
        from_regions(&[("main", &main), ("then", &[add("bb0")]), ("else", &[sub("bb0")])]);
    assert_branches_give(&by_region.unwrap(), 6, 0);
    let by_block = from_regions(&[("first", &both), ("other", &[add("x"), add("else")])]);
    assert_branches_give(&by_block.unwrap(), 6, 0);
    let region_wins = from_regions(&[("main", &both), ("else", &[add("bb0")])]);
    assert_branches_give(&region_wins.unwrap(), 6, 6);
}

#[test]
fn a_branch_can_read_its_callers_tensors() {
    let with = |operand| {
        let (then, otherwise) = ([branch("a", "ADD", "ten")], [branch("b", "SUB", operand)]);
        from_regions(&[("main", &[chooser("main")]), ("then", &then), ("else", &otherwise)])
    };
    assert_branches_give(&with("twice").unwrap(), 13, -3);
    assert_eq!(rule(with("nowhere")), "graph.tensor_defined");
}

#[test]
fn a_branch_in_a_loop_can_read_the_main_blocks_tensors() {
    let looping = json!({"cond_graph": "cond", "body_graph": "body"});
    let looping = with_table(node("WHILE_LOOP", &["x"], &["y"]), "WhileLoopAttribute", looping);
    let flag = |name| json!({"name": name, "shape": [1], "type": "BOOL"});
    let tensors = ["x", "y", "limit", "step"].map(|name| int32(name, &[]));
    let main = block("main", [&["x", "limit", "step"], &["y"]], &tensors, &[looping]);
    let below = node("GREATER", &["limit", "x"], &["go"]);
    let cond = block("cond", [&["x"], &["go"]], &[int32("x", &[]), flag("go")], &[below]);
    let branches = json!({"then_graph": "next", "else_graph": "next"});
    let choose = with_table(node("COND_IF", &["same", "x"], &["y"]), "CondIfAttribute", branches);
    let operators = [node("EQUAL", &["x", "x"], &["same"]), choose];
    let body = block(
        "body",
        [&["x"], &["y"]],
        &[int32("x", &[]), int32("y", &[]), flag("same")],
        &operators,
    );
    let graph = from_regions(&[("main", &[main, cond, body, branch("next", "ADD", "step")])]);
    assert_eq!(run(&graph.unwrap(), &[scalar(1), scalar(20), scalar(7)]).unwrap(), [scalar(22)]);
}
