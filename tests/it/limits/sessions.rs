//! Working in parts and in parallel changes no result.

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use tosa_oracle::DType::{Int8, Int32};
use tosa_oracle::{
    Attributes, Executor, GraphBuilder, Op, Options, Plan, Program, Reference, Result, Session,
    Shape,
};

use super::{Node, filled};
use crate::common::{ints, run};

/// Pauses while it prepares for inputs of two elements.
struct Pausing {
    has_paused: Sender<()>,
    may_go_on: Mutex<Receiver<()>>,
}

impl Executor for Pausing {
    fn name(&self) -> &str {
        "pausing"
    }

    fn prepare(&self, program: &Arc<Program>) -> Result<Box<dyn Plan>> {
        if program.graph().inputs().all(|input| input.shape.admits(&[2])) {
            self.has_paused.send(()).unwrap();
            let waited = self.may_go_on.lock().unwrap().recv_timeout(Duration::from_secs(60));
            waited.expect("the other run waits for this one");
        }
        Reference::new().prepare(program)
    }
}

#[test]
fn preparing_one_shape_does_not_hold_up_another() {
    let mut builder = GraphBuilder::new();
    let x = builder.input("x", Int32, Shape::with_unknowns([None]));
    let y = builder.op(Op::Abs, Attributes::new(), &[x], "y", Int32);
    builder.output(y);
    let ((has_paused, paused), (go_on, may_go_on)) = (mpsc::channel(), mpsc::channel());
    let options =
        Options::default().with_executor(Pausing { has_paused, may_go_on: may_go_on.into() });
    let session = Session::new(builder.build().unwrap(), options).unwrap();
    thread::scope(|scope| {
        let slow = scope.spawn(|| session.run(&[ints(Int32, &[2], &[-1, 2])]).unwrap());
        paused.recv().unwrap();
        assert_eq!(session.run(&[ints(Int32, &[1], &[-3])]).unwrap(), [ints(Int32, &[1], &[3])]);
        go_on.send(()).unwrap();
        assert_eq!(slow.join().unwrap(), [ints(Int32, &[2], &[1, 2])]);
    });
}

#[test]
fn a_product_of_several_tiles_has_every_sum() {
    let (height, depth, width) = (130, 300, 131);
    let values = |len: usize, step: usize| {
        (0..len).map(|i| (i * step % 251) as i64 - 125).collect::<Vec<_>>()
    };
    let (a, b) = (values(2 * height * depth, 7), values(depth * width, 13));
    let sum = |(row, column)| (0..depth).map(|k| a[row * depth + k] * b[k * width + column]).sum();
    let expected: Vec<i64> =
        (0..2 * height * width).map(|i| (i / width, i % width)).map(sum).collect();
    let node =
        Node::matmul(ints(Int8, &[2, height, depth], &a), ints(Int8, &[1, depth, width], &b));
    assert!(
        run(&node.graph, &node.inputs).unwrap() == [ints(Int32, &[2, height, width], &expected)]
    );
}

#[test]
fn the_first_overflow_is_named_whichever_tile_has_it() {
    // 2^17 products of 2^14 overflow. Row 1 does so with column 0, and row 0 only with column 128.
    let (depth, width) = (1 << 18, 129);
    let (mut a, mut b) = (vec![0_i8; 2 * depth], vec![0_i8; depth * width]);
    a[depth / 2..depth + depth / 2].fill(-128);
    (0..depth).for_each(|k| b[k * width + if k < depth / 2 { 0 } else { 128 }] = -128);
    let tensor = |shape: &[usize], values| tosa_oracle::Tensor::new(Int8, shape, values).unwrap();
    let node = Node::matmul(tensor(&[1, 2, depth], a), tensor(&[1, depth, width], b));
    let session = Session::new(node.graph, Options::default()).unwrap();
    let error = session.run(&node.inputs).unwrap_err().to_string();
    assert!(error.contains("output[0, 0, 128]: the sum reaches 2147483648"), "{error}");
}

#[test]
fn windows_with_too_many_regions_to_list_give_the_references_bits() {
    let values = |len: i64| (0..len).map(|i| i * 37 % 255 - 127).collect::<Vec<_>>();
    let input = ints(Int8, &[2, 4, 3, 5], &values(120));
    let weight = ints(Int8, &[3, 140, 2, 5], &values(4200));
    for node in [
        Node::max_pool(input.clone(), 140, 139),
        Node::convolution(Op::TransposeConv2d, input, weight, 131),
        Node::convolution(
            Op::TransposeConv2d,
            filled(Int8, &[1, 12, 12, 1]),
            filled(Int8, &[1; 4]),
            129,
        ),
    ] {
        run(&node.graph, &node.inputs).unwrap();
    }
}
