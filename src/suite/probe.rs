//! Tiny valid graphs, to tell a back end that refuses some graphs from one that refuses all.

use super::{Harness, Outcome, Status, assess};
use crate::error::Result;
use crate::generate::TestGraph;
use crate::graph::GraphBuilder;
use crate::ops::{Attributes, Op};
use crate::tensor::{DType, Tensor};

/// One for each profile, and one for a back end that has only int8.
pub(crate) fn probes() -> [TestGraph; 3] {
    [(Op::Add, DType::Int32), (Op::Add, DType::Fp32), (Op::Reverse, DType::Int8)].map(
        |(op, dtype)| {
            let mut builder = GraphBuilder::new();
            let x = builder.input("x", dtype, [4]);
            let y =
                builder.op(op, Attributes::new(), &vec![x; op.operator().inputs.len()], "y", dtype);
            builder.output(y);
            let graph = builder.build().expect("the graph is sound");
            TestGraph { graph, inputs: vec![Tensor::narrowed(dtype, &[4], &[1_i64, 2, 3, -4])] }
        },
    )
}

impl Harness {
    /// Runs the probes until one passes. If none does, it gives the worst outcome.
    pub fn probe(&self) -> Result<Option<Outcome>> {
        let mut outcomes = Vec::new();
        for test in probes() {
            self.options.check_interrupt()?;
            let response = self.implementation.run_graph(&test, &self.options)?;
            let outcome = assess(&test, &response, &*self.implementation, None, &self.options)?;
            if outcome.status == Status::Passed {
                return Ok(None);
            }
            outcomes.push(outcome.with_details(&response, &*self.implementation));
        }
        self.options.check_interrupt()?;
        Ok(outcomes.into_iter().max_by_key(|outcome| outcome.status))
    }
}
