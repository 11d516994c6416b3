//! The memory limit, held against what the system lets the process have.

use serde_json::json;
use tosa_oracle::DType::{Fp16, Fp32, Int8, Int32};
use tosa_oracle::{Attributes, GraphBuilder, Op, ResizeMode};

use super::{Node, filled};
use crate::command::{ORACLE, Ran, Sandbox};
use crate::common::{ints, shape, zero};

impl Node {
    fn saved(&self) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.test("t", &self.graph, &self.inputs, json!({}));
        sandbox
    }
}

fn under_ulimit(sandbox: &Sandbox, limit: &str, arguments: &str) -> Ran {
    let script = format!("ulimit {limit} && exec \"$0\" {arguments}");
    sandbox.command("sh").args(["-c", &script, ORACLE]).output().unwrap().into()
}

/// Runs the test with `--max-memory`, in a process that cannot have much more than that.
fn run_within(sandbox: &Sandbox, mebibytes: usize, executor: &str) -> Ran {
    let arguments = format!("run t --max-memory {mebibytes}M --executor {executor}");
    under_ulimit(sandbox, &format!("-d {}", (mebibytes + 24) << 10), &arguments)
}

#[test]
fn a_huge_kernel_takes_little_more_than_its_output() {
    let sandbox = Node::max_pool(ints(Int8, &[1, 1, 1, 1], &[1]), 2048, 2047).saved();
    for executor in ["cpu", "reference"] {
        run_within(&sandbox, 8, executor).exits(0);
        assert!(sandbox.tensor("t/output-0.npy", Int8) == filled(Int8, &[1, 2048, 2048, 1]));
    }
}

#[test]
fn a_huge_stride_takes_little_more_than_its_output() {
    let (input, weight) = (ints(Int8, &[1, 2, 2, 1], &[1, 2, 3, 4]), ints(Int8, &[1; 4], &[5]));
    let sandbox = Node::convolution(Op::TransposeConv2d, input, weight, 1499).saved();
    run_within(&sandbox, 12, "cpu").exits(0);
    let mut expected = vec![0; 1500 * 1500];
    for (offset, value) in [(0, 5), (1499, 10), (1499 * 1500, 15), (1500 * 1500 - 1, 20)] {
        expected[offset] = value;
    }
    assert!(sandbox.tensor("t/output-0.npy", Int32) == ints(Int32, &[1, 1500, 1500, 1], &expected));
    run_within(&sandbox, 12, "reference")
        .exits(3)
        .says("TRANSPOSE_CONV2D 'y' needs 17.17 MiB of working space, but the memory limit of 12.00 MiB leaves 3.42 MiB");
}

#[test]
fn a_long_sum_takes_little_more_than_its_operands() {
    const LEN: usize = 5_000_000;
    let sandbox = Node::matmul(filled(Int8, &[1, 1, LEN]), filled(Int8, &[1, LEN, 1])).saved();
    for executor in ["cpu", "reference"] {
        run_within(&sandbox, 12, executor).exits(0);
        assert_eq!(sandbox.tensor("t/output-0.npy", Int32), ints(Int32, &[1, 1, 1], &[LEN as i64]));
    }
}

#[test]
fn a_node_runs_within_the_limit_or_is_refused_for_its_working_space() {
    const LEN: usize = 1 << 22;
    let (image, axis) = (filled(Int8, &[1, 2048, 2048, 1]), Attributes::new().axis(1));
    let resize = [shape(&[1, 1, 1, 1]), shape(&[0, 0]), shape(&[0, 0])];
    let bilinear = Attributes::new().mode(ResizeMode::Bilinear);
    let one = filled(Int8, &[1; 4]);
    for node in [
        Node::max_pool(image.clone(), 2048, 0),
        Node::convolution(Op::Conv2d, image.clone(), one.clone(), 1),
        Node::convolution(Op::Conv2d, image.clone(), image.clone(), 1),
        Node::convolution(Op::DepthwiseConv2d, image.clone(), one, 1),
        Node::matmul(filled(Fp16, &[1, 1, 1 << 20]), filled(Fp16, &[1, 1 << 20, 1])),
        Node::matmul(filled(Int8, &[1 << 20, 1, 1]), filled(Int8, &[1 << 20, 1, 1])),
        Node::new(Op::ArgMax, axis.clone(), &[filled(Int8, &[LEN, 1])], &[], Int32),
        Node::new(Op::ReduceMax, axis, &[filled(Int8, &[1, LEN])], &[], Int8),
        Node::new(Op::Resize, bilinear, &[image], &resize, Int32),
        Node::new(
            Op::Gather,
            Attributes::new(),
            &[filled(Int8, &[1, 2, 1]), filled(Int32, &[1, LEN])],
            &[],
            Int8,
        ),
        Node::new(
            Op::Equal,
            Attributes::new(),
            &[filled(Fp32, &[2048, 1]), filled(Fp32, &[1, 2048])],
            &[],
            tosa_oracle::DType::Bool,
        ),
    ] {
        let sandbox = node.saved();
        for executor in ["cpu", "reference"] {
            // The limit is raised until the node runs, so the last run has little to spare.
            let mut runs = (1..=30).map(|step| run_within(&sandbox, 12 * step, executor));
            let last = runs.find(|ran| !ran.stderr.contains("limit"));
            last.expect("the node fits in the end").exits(0);
        }
    }
}

#[test]
fn fusion_does_not_keep_more_alive_than_the_limit() {
    // Fused, the additions would wait for all the tiles.
    let mut builder = GraphBuilder::new();
    let (x, multiples) = (builder.input("x", Int32, [1]), builder.constant("n", shape(&[1 << 20])));
    let mut sum = builder.op(Op::Tile, Attributes::new(), &[x, multiples], "first", Int32);
    for i in 0..24 {
        let tile = builder.op(Op::Tile, Attributes::new(), &[x, multiples], format!("t{i}"), Int32);
        sum = builder.op(Op::Add, Attributes::new(), &[sum, tile], format!("s{i}"), Int32);
    }
    builder.output(sum);
    let sandbox =
        Node { graph: builder.build().unwrap(), inputs: vec![filled(Int32, &[1])] }.saved();
    run_within(&sandbox, 16, "cpu").exits(0);
    assert!(sandbox.tensor("t/output-0.npy", Int32).as_slice() == Some(&vec![25; 1 << 20][..]));
}

fn tile(bytes: i64) -> Node {
    Node::new(Op::Tile, Attributes::new(), &[zero(Int8)], &[shape(&[bytes])], Int8)
}

#[test]
fn a_test_that_the_process_has_no_room_for_is_refused_by_name() {
    let sandbox = Sandbox::new();
    for (name, node) in [("suite/large", tile(1 << 30)), ("suite/small", tile(4))] {
        sandbox.test(name, &node.graph, &node.inputs, json!({}));
    }
    let limited = |arguments: &str| under_ulimit(&sandbox, "-v 1000000", arguments);
    limited("run suite/large")
        .exits(3)
        .says("need 1.00 GiB of memory, but the limit is 732.42 MiB");
    for executor in ["cpu", "reference"] {
        limited(&format!("run suite/large --max-memory 16G --executor {executor}"))
            .exits(3)
            .says("out of memory: the system refuses this process 1.00 GiB more");
    }
    for flags in ["", "--max-memory 16G"] {
        let report = limited(&format!("test suite --json {flags}")).exits(3).json();
        let (run, refused) = (&report["tests"][0], &report["not_run"][0]);
        assert_eq!((&run["name"], &run["status"]), (&json!("small"), &json!("passed")));
        assert_eq!(refused["name"], "large");
        assert!(refused["reason"].as_str().unwrap().contains("1.00 GiB"), "{report}");
    }
}

#[test]
fn threads_do_not_use_up_a_limited_address_space() {
    let node = Node::matmul(filled(Fp32, &[1, 32768, 64]), filled(Fp32, &[1, 64, 64]));
    let sandbox = node.saved();
    under_ulimit(&sandbox, "-v 1000000", "run t --threads 1024").exits(0);
    assert!(sandbox.tensor("t/output-0.npy", Fp32).to_f64().iter().all(|&sum| sum == 16.0));
}

#[test]
fn running_out_anywhere_else_is_an_error_too() {
    let sandbox = tile(4).saved();
    let numbers = "0,".repeat(1 << 22);
    sandbox.write("t/desc.json", format!(r#"{{"tosa_file": "graph.tosa", "note": [{numbers}0]}}"#));
    under_ulimit(&sandbox, "-d 40000", "run t").exits(3).says("error: out of memory");
}

/// Each thread's band takes working space. With too little, the nodes have their own kernels.
#[test]
fn attention_runs_within_the_limit_on_any_number_of_threads() {
    const GRAPH: &str = "
func.func @main(%q: tensor<2x65x17xf32>, %k: tensor<2x17x1921xf32>, %mask: tensor<2x1x1921xi1>) -> tensor<2x65x1921xf32> {
  %z = arith.constant dense<0.0> : tensor<1xf32>
  %low = arith.constant dense<-1000.0> : tensor<1x1x1xf32>
  %s = tosa.matmul %q, %k, %z, %z : (tensor<2x65x17xf32>, tensor<2x17x1921xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<2x65x1921xf32>
  %t = tosa.select %mask, %s, %low : (tensor<2x1x1921xi1>, tensor<2x65x1921xf32>, tensor<1x1x1xf32>) -> tensor<2x65x1921xf32>
  %m = tosa.reduce_max %t {axis = 2 : i32} : (tensor<2x65x1921xf32>) -> tensor<2x65x1xf32>
  %y = tosa.sub %t, %m : (tensor<2x65x1921xf32>, tensor<2x65x1xf32>) -> tensor<2x65x1921xf32>
  return %y : tensor<2x65x1921xf32>
}";
    let sandbox = Sandbox::new();
    sandbox.write("g.mlir", GRAPH);
    let output = |flags: &str| {
        let run = format!("run g.mlir --random-inputs 1 -o out --max-memory 4M {flags}");
        sandbox.oracle(&run).exits(0);
        sandbox.tensor("out/y.npy", Fp32)
    };
    let expected = output("--executor reference");
    for threads in [1, 2, 4, 16] {
        assert!(output(&format!("--threads {threads}")) == expected);
    }
}
