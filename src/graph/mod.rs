//! Graphs: their structure, a builder, validation, and cutting out parts.

mod analysis;
mod builder;
mod cut;
mod link;
mod model;
mod node;
mod resolve;

pub use analysis::Requirements;
pub use builder::GraphBuilder;
pub use model::{Block, Graph, Value, ValueId};
pub use node::GraphNode;
