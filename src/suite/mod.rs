//! Tests: opening one, and finding, filtering, sharding and running many.

mod budget;
mod case;
mod find;
mod identity;
mod illegal;
mod implementation;
mod judge;
mod probe;
mod record;
mod runner;
mod scratch;
mod subject;
mod trial;

pub use case::TestCase;
pub(crate) use case::read_value;
pub(crate) use find::{Filter, Found, Shard, find};
pub(crate) use identity::{TestId, digest, digest_of};
pub(crate) use implementation::{Attempt, Implementation};
pub use judge::Judge;
pub(crate) use judge::confirmed;
pub(crate) use probe::probes;
pub(crate) use record::{NotRun, Record, Status};
pub(crate) use runner::{Observer, Runner};
pub(crate) use scratch::{GRAPH_FILE, is_our_trouble, output_file};
