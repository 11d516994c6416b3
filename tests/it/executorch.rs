//! ExecuTorch's programs, partitions and locations. `tools/export_fixtures.py` makes the programs.

use serde_json::json;
use tosa_oracle::{Attributes, DType, Graph, GraphBuilder, Op};

use crate::command::Sandbox;
use crate::common::{floats, ints};

const DIGITS: &[u8] = include_bytes!("../../examples/compare/int8.pte");
const TWO_PARTITIONS: &[u8] = include_bytes!("../data/executorch/two_partitions.pte");

#[test]
fn floats_are_quantised_by_the_programs_own_scale() {
    let sandbox = Sandbox::new();
    sandbox.write("digits.pte", DIGITS);
    let input = sandbox.oracle("inspect digits.pte --json").exits(0).json()["inputs"][0].clone();
    // It was calibrated on pixels from 0 to 1.
    assert_eq!(input["zero_point"], -128);
    assert!((input["scale"].as_f64().unwrap() * 255.0 - 1.0).abs() < 1e-3);
    let mut pixels = vec![0.0; 64];
    pixels[..4].copy_from_slice(&[-1.0, 0.2, 0.6, 7.0]);
    for dtype in [DType::Fp16, DType::Fp32, DType::Fp64] {
        floats(dtype, &[1, 1, 8, 8], &pixels).write_npy(sandbox.path("x.npy")).unwrap();
        let name = input["name"].as_str().unwrap();
        sandbox.oracle(&format!("run digits.pte -i x.npy --tensor {name} -o out")).exits(0);
        let codes = sandbox.tensor(&format!("out/{name}.npy"), DType::Int8);
        assert_eq!(codes.as_slice::<i8>().unwrap()[..5], [-128, -77, 25, 127, -128]);
    }
}

#[test]
fn quantised_types_in_mlir_give_scales_too() {
    let sandbox = Sandbox::new();
    let ty = "tensor<3x!quant.uniform<i8<-127:127>:f32, 5.000000e-01:-3>>";
    sandbox.write("q.mlir", format!("%y = tosa.identity %x : ({ty}) -> {ty}"));
    floats(DType::Fp32, &[3], &[0.25, 0.75, -10.0]).write_npy(sandbox.path("x.npy")).unwrap();
    let ran = sandbox.oracle("run q.mlir -i x.npy --print --json").exits(0);
    assert_eq!(ran.json()["outputs"][0]["values"], json!([-3, -1, -23]));
}

#[test]
fn partitions_are_listed_and_chosen() {
    let sandbox = Sandbox::new();
    sandbox.write("two.pte", TWO_PARTITIONS);
    for (number, tag) in [(0, 2), (1, 10)] {
        sandbox
            .oracle(&format!(
                "convert two.pte --partition {number} -o dumped/output_tag{tag}_TOSA-1.0+FP.tosa"
            ))
            .exits(0);
    }
    floats(DType::Fp32, &[4], &[1.0, -2.0, 3.0, -4.0]).write_npy(sandbox.path("x.npy")).unwrap();
    for source in ["two.pte", "dumped"] {
        let listed = sandbox.oracle(&format!("inspect {source} --json")).exits(0).json();
        assert_eq!(listed["partitions"][1]["operators"]["ABS"], 1);
        for (number, values) in
            [json!([-1.0, 2.0, -3.0, 4.0]), json!([1.0, 2.0, 3.0, 4.0])].into_iter().enumerate()
        {
            let ran = sandbox
                .oracle(&format!("run {source} --partition {number} -i x.npy --print --json"));
            assert_eq!(ran.exits(0).json()["outputs"][0]["values"], values);
        }
        sandbox
            .oracle(&format!("run {source} -i x.npy"))
            .exits(3)
            .says("partitions 0 to 1: choose one");
        sandbox.oracle(&format!("inspect {source} --partition 2")).exits(3).says("no partition 2");
    }
}

#[test]
fn a_program_that_is_damaged_or_has_no_tosa_is_refused() {
    let message = Graph::from_bytes(include_bytes!("../data/executorch/no_partition.pte").into())
        .unwrap_err();
    assert!(message.to_string().contains("has no TOSA partition: nothing in it is delegated"));
    for len in (8..DIGITS.len()).step_by(97) {
        assert!(
            Graph::from_bytes(DIGITS[..len].into()).unwrap_err().to_string().contains("truncated")
        );
    }
    let mut refused = 0;
    for position in 0..2000 {
        let mut bytes = DIGITS.to_vec();
        bytes[position] ^= 0xa5;
        refused += usize::from(Graph::from_bytes(bytes).is_err());
    }
    assert!(refused > 100, "{refused}");
}

fn location(module: &str) -> String {
    let frames = [
        "File \"/models/resnet.py\", line 163, in forward",
        "    x = self.conv1(x)",
        "  File \"/lib/torch/nn/modules/conv.py\", line 385, in forward",
        "  File \"/lib/executorch/backends/arm/_passes/rewrite_conv_pass.py\", line 1176, in call",
    ];
    let modules =
        json!({ "L__self__": ["", "Net"], "z": ["layer1", "Block"], "a": [module, "Conv2d"] });
    let torch = json!({ "stack_trace": frames, "node_trace": [{ "name": "add" }], "nn_module_stack": modules });
    json!({ "event_id": 2, "aten_info": { "node_name": "tosa_add" }, "torch_info": torch })
        .to_string()
}

#[test]
fn locations_are_short_and_choose_tensors() {
    let (sandbox, mut builder) = (Sandbox::new(), GraphBuilder::new());
    let mut last = builder.input("x", DType::Int32, [1]);
    for (name, module) in [
        ("a", "layer1.0.conv1"),
        ("b", "layer1.0.conv1"),
        ("c", "layer1.0.conv2"),
        ("d", "layer10"),
    ] {
        last = builder.op(Op::Add, Attributes::new(), &[last, last], name, DType::Int32);
        builder.locate(location(module));
    }
    builder.output(last);
    sandbox.test("t", &builder.build().unwrap(), &[ints(DType::Int32, &[1], &[1])], json!({}));
    for (pattern, names) in [
        ("layer1.0.conv1", "db"),
        ("layer1", "dc"),
        ("*.conv?", "dbc"),
        ("a", "da"),
        ("?", "dxabc"),
    ] {
        let outputs =
            sandbox.oracle(&format!("run t --print --json --tensor {pattern}")).exits(0).json();
        let given = outputs["outputs"]
            .as_array()
            .unwrap()
            .iter()
            .map(|output| output["name"].as_str().unwrap());
        assert_eq!(given.collect::<String>(), names, "{pattern}");
    }
    sandbox.oracle("run t --print --tensor layer2*").exits(3).says("no tensor 'layer2*'");

    let nodes = sandbox.oracle("inspect t --nodes").exits(0).stdout;
    assert!(nodes.contains("c int32[1] = ADD(b, b)  # layer1.0.conv2 (resnet.py:163)"), "{nodes}");
    ints(DType::Int32, &[1], &[1 << 30]).write_npy(sandbox.path("x.npy")).unwrap();
    sandbox.oracle("run t -i x.npy").exits(1).says("ADD 'a' (layer1.0.conv1 (resnet.py:163))\n");
}
