//! Makes test data, tests of every operator, type and rule, and random graphs.
//!
//! A [`request`] names an operator, its types and the test's [`purpose`]. The operator's
//! [recipe](recipes) turns that into a [`test_node`]: one node with its data. [`breaking`] changes
//! such a node so that it breaks a rule, and [`random_graph`] joins many into a graph. A [`case`] is
//! any of these with a name, and a [`suite`] is the selected cases, on disk. A [`sequence`] is
//! the cases without end that a campaign runs.

mod breaking;
mod case;
mod coverage;
pub(crate) mod data;
mod exactness;
mod graph_request;
mod layers;
mod like;
mod maker;
mod motifs;
mod purpose;
mod random_graph;
mod random_input;
mod recipes;
mod request;
mod rng;
mod sequence;
mod shape_outputs;
mod suite;
mod test_graph;
mod test_node;
#[cfg(test)]
mod tests;
mod unknown_sizes;
mod values;
mod write;

pub use graph_request::GraphSettings;
pub use motifs::Pattern;
pub(crate) use random_input::random_input;
pub(crate) use sequence::TestSequence;
pub use suite::{Contents, GenerateJob};
pub(crate) use test_graph::TestGraph;
pub(crate) use unknown_sizes::UnknownSizes;
