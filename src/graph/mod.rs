//! Graphs: their structure, a builder, validation, and cutting out parts.

mod builder;
mod cost;
mod cut;
mod link;
mod location;
mod model;
mod node;
mod readers;
mod requirements;
mod resolve;
mod sameness;

pub use builder::GraphBuilder;
pub(crate) use location::Origin;
pub(crate) use model::MAX_RANK;
pub use model::{Block, Graph, Value, ValueId};
pub use node::GraphNode;
pub(crate) use readers::Reader;
pub use requirements::Requirements;
