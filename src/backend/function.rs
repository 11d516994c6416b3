//! An implementation in this process, such as a Python callable.

use crate::error::Result;
use crate::graph::Value;
use crate::tensor::Tensor;

/// A back end that is called, not started. Several threads may call it at once.
pub trait Function: Send + Sync {
    /// A name for reports.
    fn name(&self) -> &str;

    /// Runs the `.tosa` file `graph`. For an illegal graph, `inputs` and `outputs` may be empty.
    ///
    /// # Errors
    /// [`Error::Interrupted`](crate::Error::Interrupted), to end the whole job.
    fn call(&self, graph: &[u8], inputs: &[Tensor], outputs: &[Value]) -> Result<Returned>;
}

/// What a [`Function`] made of a graph. Each refusal comes with what the function said.
pub enum Returned {
    /// The graph is valid, and has these outputs.
    Outputs(Vec<Tensor>),
    /// The result is unpredictable.
    Unpredictable(String),
    /// The graph is illegal.
    Illegal(String),
    /// It does not support the graph.
    Unsupported(String),
    /// It went wrong.
    Failed {
        /// Completes "the back end ...". Details that vary from graph to graph follow a colon.
        how: String,
        /// A longer account, such as a traceback.
        details: String,
    },
}
