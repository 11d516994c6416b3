//! What the generated tests contain: the layers of real networks, and graphs that keep to their controls.

use std::collections::BTreeSet;

use tosa_oracle::DType::Int8;
use tosa_oracle::{Block, Graph, GraphNode, Level, Op, Tensor};

use crate::command::Sandbox;
use crate::diagnose::network;

/// The graphs of a suite that is made with these flags, by file. Each test passes.
fn generated(sandbox: &Sandbox, flags: &str) -> Vec<(String, Graph)> {
    sandbox.oracle(&format!("generate -o suite {flags}")).exits(0);
    sandbox.oracle("test suite --executor reference").exits(0);
    let files = sandbox.files("suite").into_iter().filter(|file| file.ends_with("test.tosa"));
    let read =
        |file: String| Some((file.clone(), Graph::read(sandbox.path("suite").join(file)).ok()?));
    files.filter_map(read).collect()
}

fn nodes(graph: &Graph) -> impl Iterator<Item = &GraphNode> {
    graph.main().computed_nodes().map(|(_, node)| node)
}

#[test]
fn convolutions_are_also_as_networks_have_them() {
    let graphs = generated(&Sandbox::new(), "--op conv2d --profile int --extension none");
    let has = |holds: &dyn Fn(&Block, &GraphNode) -> bool| {
        let valid = graphs.iter().filter(|(file, _)| !file.contains("breaks"));
        valid.filter(|(_, graph)| nodes(graph).any(|node| holds(graph.main(), node))).count()
    };
    let constant = |block: &Block, node: &GraphNode, i: usize| {
        block[node.inputs[i]].constant().map(Tensor::to_i64)
    };
    let is_zero =
        |block: &Block, node: &GraphNode, i| constant(block, node, i).is_some_and(|zp| zp[0] == 0);
    let shape = |block: &Block, node: &GraphNode, i: usize| {
        block[node.inputs[i]].shape.as_static().unwrap_or(&[0; 4]).to_vec()
    };
    assert!(has(&|b, n| is_zero(b, n, 4)) >= 50);
    assert!(has(&|b, n| is_zero(b, n, 3) && is_zero(b, n, 4)) >= 10);
    assert!(has(&|b, n| shape(b, n, 0)[1..3] == [16, 16] && n.attributes.pad == [1; 4]) >= 2);
    assert!(has(&|b, n| shape(b, n, 0) == [1, 1, 1, 256]) >= 1);
    assert!(has(&|b, n| shape(b, n, 0)[1] == 600_000) >= 1);
    let is_splat = |weights: tosa_oracle::ndarray::ArrayD<i64>| {
        weights.len() > 9 && weights.iter().all(|w| Some(w) == weights.first())
    };
    assert!(has(&|b, n| constant(b, n, 1).is_some_and(is_splat)) >= 1);
    assert!(graphs.iter().filter(|(file, _)| file.contains("breaks_supported_types")).count() >= 3);
}

#[test]
fn one_graph_with_unknown_sizes_is_run_at_two() {
    let sandbox = Sandbox::new();
    let graphs =
        generated(&sandbox, "--op sub,rescale,max_pool2d,pad --profile int --extension none");
    let first_sizes: Vec<_> = graphs.iter().filter(|(file, _)| file.contains("unknown0")).collect();
    assert_eq!(first_sizes.len(), 4);
    for (file, graph) in first_sizes {
        let input = graph.inputs().next().unwrap();
        assert!(input.shape.as_static().is_none(), "{file}");
        assert!(graphs.contains(&(file.replace("unknown0", "unknown1"), graph.clone())));
        let data = |variant| {
            let file = file.replace("unknown0", variant).replace("test.tosa", "input-0.npy");
            sandbox.tensor(&format!("suite/{file}"), input.dtype)
        };
        assert!(data("unknown0").len() < data("unknown1").len(), "{file}");
    }
}

#[test]
fn graphs_keep_to_their_size_and_their_operators() {
    let graphs = generated(&Sandbox::new(), "--graphs 20 --nodes 30-32");
    assert_eq!(graphs.len(), 20);
    assert!(graphs.iter().all(|(_, graph)| (30..=32).contains(&nodes(graph).count())));

    let graphs =
        generated(&Sandbox::new(), "--graphs 30 --only-ops add,cast,tile --exclude-type fp32");
    let ops: BTreeSet<_> =
        graphs.iter().flat_map(|(_, graph)| nodes(graph)).map(|n| n.op.name()).collect();
    assert_eq!((graphs.len(), ops), (30, ["ADD", "CAST", "TILE"].into()));
    let mut values = graphs.iter().flat_map(|(_, graph)| &graph.main().values);
    assert!(values.all(|value| value.dtype != tosa_oracle::DType::Fp32));
    Sandbox::new().oracle("generate -o suite --nodes 3").exits(3).says("--graphs");
}

#[test]
fn some_rewrites_would_pass_a_levels_limit() {
    let graphs = generated(&Sandbox::new(), "--graphs 130 --pattern rewrites");
    let has_pair = |holds: fn(&Block, &GraphNode, &GraphNode) -> bool| {
        graphs.iter().any(|(_, graph)| {
            let graph = graph.clone().validate(Level::EightK).unwrap();
            let follows = |(a, b): (&GraphNode, &GraphNode)| {
                b.inputs[0] == a.outputs[0] && holds(graph.main(), a, b)
            };
            nodes(&graph).zip(nodes(&graph).skip(1)).any(follows)
        })
    };
    assert!(has_pair(|_, a, b| a.inputs.len() == 64
        && b.op == Op::Concat
        && a.attributes.axis == b.attributes.axis));
    assert!(has_pair(|block, a, b| {
        a.op == Op::Pad
            && block[a.outputs[0]].shape == [1, 1, 8196, 1].into()
            && b.attributes.pad.get(2) > Some(&0)
    }));
}

#[test]
fn a_suite_like_a_network_has_each_different_layer_once() {
    let (sandbox, (graph, inputs)) = (Sandbox::new(), network(Int8));
    sandbox.test("model", &graph, &inputs, serde_json::Value::Null);
    let graphs = generated(&sandbox, "--like model");
    let count = |words: &str| graphs.iter().filter(|(file, _)| file.contains(words)).count();
    // Its convolutions are three: on the large image, with a stride, and on the small one.
    assert_eq!((count("/conv2d_"), count("fused_real"), count("/clamp_")), (12, 3, 4));
    let (file, first) = graphs.iter().find(|(file, _)| file.contains("fused_real")).unwrap();
    assert_eq!(
        nodes(first).map(|node| node.op).collect::<Vec<_>>(),
        [Op::Conv2d, Op::Rescale, Op::Clamp],
        "{file}"
    );
    let weights = graph.main()[graph.main().find("w0_0").unwrap()].constant();
    assert!(
        graphs.iter().any(|(_, own)| own
            .main()
            .values
            .iter()
            .any(|value| value.constant() == weights))
    );
    sandbox.oracle("generate -o bare --like model/graph.tosa --op clamp").exits(0);
}
