//! Tiny valid graphs, to tell a back end that refuses some graphs from one that refuses all.

use crate::graph::{Graph, GraphBuilder};
use crate::ops::{Attributes, Op};
use crate::tensor::{DType, Tensor};

/// The graphs with their inputs: one for each profile, and one for a back end that has only int8.
pub(crate) fn probes() -> [(Graph, Vec<Tensor>); 3] {
    [(Op::Add, DType::Int32), (Op::Add, DType::Fp32), (Op::Reverse, DType::Int8)].map(
        |(op, dtype)| {
            let mut builder = GraphBuilder::new();
            let x = builder.input("x", dtype, [4]);
            let y =
                builder.op(op, Attributes::new(), &vec![x; op.operator().inputs.len()], "y", dtype);
            builder.output(y);
            let graph = builder.build().expect("the graph is sound");
            (graph, vec![Tensor::narrowed(dtype, &[4], &[1_i64, 2, 3, -4])])
        },
    )
}
