//! The rules of a graph's structure, its versions, and its limits.

use serde_json::json;
use tosa_oracle::DType::{Fp32, Int8, Int32, Int64};
use tosa_oracle::{
    Attributes, Error, Feature, Features, Graph, GraphBuilder, Mode, Op, Options, Session, Shape,
    ValueId, Version,
};

use crate::common::{floats, ints, rule, run, run_with, single};
use crate::graph_files::{from_json, to_json};

fn abs(builder: &mut GraphBuilder, input: ValueId, output: ValueId) {
    builder.node(Op::Abs, Attributes::new(), &[input], &[output]);
}

/// Adds to a graph with the input `x`, and the tensors `a` and `b` that nothing writes yet.
type Edit = fn(&mut GraphBuilder, [ValueId; 3]);

#[test]
fn each_rule_of_the_structure_names_its_cause() {
    let cases: [(&str, &str, Edit); 12] = [
        ("tensor_defined", "'a' is read but never written", |g, [_, a, b]| abs(g, a, b)),
        ("tensor_defined", "'a' is an output but", |g, [_, a, _]| g.output(a)),
        ("written_once", "'a' is written twice", |g, [x, a, _]| (0..2).for_each(|_| abs(g, x, a))),
        ("written_once", "'x' is written twice", |g, [x, ..]| abs(g, x, x)),
        ("acyclic", "ABS 'a'", |g, [_, a, _]| abs(g, a, a)),
        ("acyclic", "ABS 'a'", |g, [_, a, b]| {
            // The first node only follows the cycle, and must not be blamed.
            g.op(Op::Abs, Attributes::new(), &[a], "after", Int32);
            abs(g, b, a);
            abs(g, a, b);
        }),
        ("constant_has_data", "'a' has no data", |g, [_, a, _]| {
            g.node(Op::Const, Attributes::new(), &[], &[a]);
        }),
        ("tensor_names_unique", "named 'x'", |g, _| _ = g.tensor("x", Int8, [2])),
        ("block_names_unique", "named 'main'", |g, _| g.block("main", GraphBuilder::new())),
        ("block_defined", "no block 'gone'", |g, [x, a, _]| {
            g.node(Op::WhileLoop, Attributes::new().cond_graph("gone"), &[x], &[a]);
        }),
        ("variable_consistent", "'v'", |g, _| _ = g.variable("v", Int8, Shape::Unranked, None)),
        ("variable_consistent", "'v'", |g, _| {
            let mut other = GraphBuilder::new();
            other.variable("v", Int8, [2], None);
            g.variable("v", Int8, [1], None);
            g.block("other", other);
        }),
    ];
    for (name, cause, edit) in cases {
        let mut builder = GraphBuilder::new();
        let x = builder.input("x", Int32, [1]);
        let [a, b] = ["a", "b"].map(|name| builder.tensor(name, Int32, [1]));
        edit(&mut builder, [x, a, b]);
        let error = builder.build().unwrap_err();
        assert_eq!(error.fault().unwrap().rule, format!("graph.{name}"));
        assert!(error.to_string().contains(cause), "{error}");
    }
}

#[test]
fn a_file_needs_a_block_and_distinct_inputs() {
    let mut document =
        to_json(&single(Op::Abs, Attributes::new(), &[ints(Int32, &[], &[1])], Int32));
    document["regions"][0]["blocks"][0]["inputs"] = json!(["x", "x"]);
    assert_eq!(rule(from_json(&document)), "graph.written_once");
    document["regions"] = json!([]);
    assert_eq!(rule(from_json(&document)), "graph.block_defined");
}

#[test]
fn a_target_must_support_every_node() {
    let graph = single(Op::Abs, Attributes::new(), &[floats(Fp32, &[1], &[1.0])], Fp32);
    graph.check_target(Feature::ProFp.into()).unwrap();
    let integers = Features::from(Feature::ProInt);
    assert_eq!(rule(graph.check_target(integers)), "graph.supported_by_target");
}

fn stamped(version: Version, dtype: tosa_oracle::DType) -> Graph {
    let mut builder = GraphBuilder::new();
    builder.set_version(version);
    let x = builder.input("x", dtype, [1]);
    let y = builder.op(Op::Add, Attributes::new(), &[x, x], "y", dtype);
    builder.output(y);
    Graph::from_bytes(builder.build().unwrap().to_bytes().unwrap()).unwrap()
}

#[test]
fn the_version_needed_does_not_depend_on_the_stamp() {
    assert_eq!(stamped(Version::V1_1, Int32).requirements().version, Version::V1_0);
    assert_eq!(stamped(Version::V1_0, Int64).requirements().version, Version::V1_1);
}

#[test]
fn a_stamp_that_is_too_old_or_too_new_runs_with_a_warning() {
    let (mut future, mut strict) = (Version::V1_0, Options::default());
    (future.major, strict.strict) = (2, true);
    for (version, warnings) in [
        (Version::V1_1, &[][..]),
        (Version::V1_0, &["ADD 'y' needs TOSA 1.1.0-draft, but the graph is stamped 1.0.0"]),
        (future, &["the graph is stamped TOSA 2.0.0, and is read as 1.1.0-draft"]),
    ] {
        let session = Session::new(stamped(version, Int64), Options::default()).unwrap();
        assert_eq!(session.warnings(), warnings);
        let outputs = session.run(&[ints(Int64, &[1], &[1 << 40])]).unwrap();
        assert_eq!(outputs, [ints(Int64, &[1], &[1 << 41])]);
    }
    let too_old = run_with(&stamped(Version::V1_0, Int64), &[], &strict);
    assert_eq!(rule(too_old), "graph.within_version");
    assert!(Session::new(stamped(future, Int64), strict).is_ok());
}

/// `y = -(-(...x))` on tensors of `size` elements. Its nodes are listed last first.
fn chain(nodes: usize, size: usize) -> Graph {
    let mut builder = GraphBuilder::new();
    let (x, zp) =
        (builder.input("x", Fp32, [size]), builder.constant("zp", floats(Fp32, &[1], &[0.0])));
    let mut ids = vec![x];
    ids.extend((0..nodes).map(|i| builder.tensor(format!("t{i}"), Fp32, [size])));
    for pair in ids.windows(2).rev() {
        builder.node(Op::Negate, Attributes::new(), &[pair[0], zp, zp], &[pair[1]]);
    }
    builder.output(ids[nodes]);
    builder.build().unwrap()
}

#[test]
fn the_memory_limit_counts_the_tensors_that_are_alive_together() {
    let prepare = |mode, limit| {
        let mut options = Options::default().with_mode(mode);
        options.limits.memory = limit;
        Session::new(chain(50, 1 << 20), options).map(drop).map_err(|error| match error {
            Error::Limit(message) => message,
            other => panic!("{other}"),
        })
    };
    assert_eq!(prepare(Mode::Native, 8 << 20), Ok(()));
    let message = prepare(Mode::Native, 7 << 20).unwrap_err();
    assert!(message.contains("need 8.00 MiB of memory, but the limit is 7.00 MiB"), "{message}");
    assert!(prepare(Mode::Precise, 8 << 20).unwrap_err().contains("need 16.0"));
}

/// Anything quadratic or recursive would take minutes here, or overflow the stack.
#[test]
fn a_hundred_thousand_nodes_are_sorted_written_read_and_run() {
    let graph = Graph::from_bytes(chain(100_001, 1).to_bytes().unwrap()).unwrap();
    let outputs = run(&graph, &[floats(Fp32, &[1], &[2.5])]).unwrap();
    assert_eq!(outputs, [floats(Fp32, &[1], &[-2.5])]);
}

#[test]
fn a_run_time_zero_point_does_not_put_off_the_rules_on_shapes() {
    let convolution = |kernel_height| {
        let mut builder = GraphBuilder::new();
        let (x, zp) = (builder.input("x", Fp32, [1, 1, 1, 1]), builder.input("zp", Fp32, [1]));
        let weight = builder.input("weight", Fp32, [1, kernel_height, 1, 1]);
        let y = builder.tensor("y", Fp32, [1, 1, 1, 1]);
        let window = Attributes::new().pad([0; 4]).stride([1; 2]).dilation([1; 2]).acc_type(Fp32);
        builder.node(Op::Conv2d, window, &[x, weight, zp, zp, zp], &[y]);
        builder.output(y);
        builder.build().unwrap()
    };
    assert_eq!(rule(convolution(9).validate(Default::default())), "conv2d.output_shape");
    let (one, zp) = (floats(Fp32, &[1, 1, 1, 1], &[1.0]), floats(Fp32, &[1], &[2.0]));
    assert_eq!(rule(run(&convolution(1), &[one.clone(), zp, one])), "conv2d.input_zero_point");
}
