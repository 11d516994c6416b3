//! Ending a run in the middle of a long node.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;

use serde_json::json;
use tosa_oracle::DType::{Fp32, Int8, Int32};
use tosa_oracle::{Attributes, Cpu, Error, Op, Options, Reference, ResizeMode, Session};

use super::{Node, filled};
use crate::command::Sandbox;
use crate::common::shape;

#[test]
fn a_long_node_notices_an_interrupt_that_comes_after_it_began() {
    let fp32 = |shape: &[usize]| filled(Fp32, shape);
    let (cpu, reference) = (
        Options::default().with_executor(Cpu::new(1)),
        Options::default().with_executor(Reference::new()),
    );
    let lines = [filled(Int32, &[1 << 16, 2])];
    for node in [
        Node::rfft(128),
        Node::matmul(fp32(&[1, 1024, 1024]), fp32(&[1, 1024, 1024])),
        Node::matmul(filled(Int8, &[1, 1, 1 << 20]), filled(Int8, &[1, 1 << 20, 1])),
        Node::convolution(Op::Conv2d, fp32(&[1, 256, 256, 4]), fp32(&[16, 32, 32, 4]), 1),
        Node::convolution(Op::TransposeConv2d, fp32(&[1, 256, 256, 4]), fp32(&[16, 32, 32, 4]), 1),
        Node::convolution(Op::DepthwiseConv2d, fp32(&[1, 256, 256, 16]), fp32(&[64, 64, 16, 1]), 1),
        Node::max_pool(fp32(&[1, 256, 256, 1]), 32, 0),
        Node::max_pool(fp32(&[1, 1024, 1024, 1]), 1024, 0),
    ] {
        for options in [&cpu, &reference] {
            assert_notices(&node, options);
        }
    }
    assert_notices(&Node::new(Op::ReduceSum, Attributes::new().axis(0), &lines, &[], Int32), &cpu);
}

#[test]
fn a_node_that_is_only_large_notices_an_interrupt_too() {
    let (image, none) = ([filled(Fp32, &[1, 1024, 1024, 1])], Attributes::new);
    let resize = [shape(&[1, 1, 1, 1]), shape(&[0, 0]), shape(&[0, 0])];
    for node in [
        Node::new(Op::Sin, none(), &image, &[], Fp32),
        Node::new(Op::ReduceProduct, none().axis(1), &image, &[], Fp32),
        Node::new(Op::Resize, none().mode(ResizeMode::Bilinear), &image, &resize, Fp32),
        Node::convolution(
            Op::TransposeConv2d,
            filled(Fp32, &[1, 2, 2, 1]),
            filled(Fp32, &[1; 4]),
            1024,
        ),
    ] {
        assert_notices(&node, &Options::default().with_executor(Reference::new()));
    }
}

/// A graph of one node is asked once before it begins, and never after it ends.
#[track_caller]
fn assert_notices(node: &Node, options: &Options) {
    let (flag, caller) = (Arc::<AtomicBool>::default(), thread::current().id());
    let mut options = options.clone();
    options.interrupt = Some(Arc::clone(&flag));
    let session = Session::new(node.graph.clone(), options).unwrap();
    let op = node.graph.main().nodes.last().unwrap().op;

    let calls = AtomicUsize::new(0);
    let says_so_once = || {
        assert_eq!(thread::current().id(), caller);
        calls.fetch_add(1, Relaxed) == 1
    };
    let sets_the_flag = || {
        flag.store(true, Relaxed);
        false
    };
    for should_stop in [&says_so_once as &(dyn Fn() -> bool + Sync), &sets_the_flag] {
        let result = session.run_until(&node.inputs, should_stop).map(drop);
        assert!(matches!(result, Err(Error::Interrupted)), "{op}: {result:?}");
    }
}

/// Left alone, the transform would take hours.
#[test]
fn a_timeout_ends_a_huge_transform_whose_arithmetic_is_counted() {
    let (sandbox, node) = (Sandbox::new(), Node::rfft(2048));
    sandbox.test("t", &node.graph, &node.inputs, json!({}));
    assert!(sandbox.oracle("test t --timeout 0.1 --json").exits(1).stdout.contains("timed out"));
    // Two outputs of 2048 by 1025, each a sum over the whole input.
    let summary = sandbox.oracle("inspect t --json").exits(0).json();
    assert_eq!(summary["multiply_adds"], 2 * 2048 * 1025 * (2048_u64 * 2048));
}
