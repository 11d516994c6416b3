//! SELECT, the one elementwise ternary operator.

use super::elementwise::{BINARY, broadcast_shape};
use super::prelude::*;
use crate::tensor::by_width;

pub(crate) static SELECT: Operator = Operator {
    kind: Kind::Elementwise(Elementwise::Select),
    inputs: &[
        typed("input1", ArgumentType::Fixed(DType::Bool)),
        arg("input2", "in_out_t"),
        arg("input3", "in_out_t"),
    ],
    types: &[row(&[BOOL], PRO_ANY), row(&[I8 | I16 | I32], PRO_INT), FLOATS, INT64],
    check: broadcast_shape::<3>,
    eval,
    ..BINARY
};

fn eval(call: &mut Call) -> Evaluated {
    let (dtype, shape) = (call.output_type(0), call.output_shape(0)?);
    let input = |i| Ok::<_, Stop>(call.value(i)?.broadcast(shape));
    let (condition, on_true, on_false) = (input(0)?, input(1)?, input(2)?);
    Ok(vec![by_width!(dtype, T => {
        let pairs = on_true.elements::<T>().iter().zip(on_false.elements::<T>());
        let chosen = condition.bytes().iter().zip(pairs).map(|(&c, (&a, &b))| if c != 0 { a } else { b });
        Tensor::from_vec(dtype, shape, chosen.collect())
    })])
}
