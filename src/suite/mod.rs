//! Tests: opening one, and finding, filtering, sharding and running many.

mod budget;
mod case;
mod find;
mod harness;
mod identity;
mod illegal;
mod implementation;
mod info;
mod judge;
mod load;
mod probe;
mod record;
mod runner;
mod scratch;
mod test_run;

pub use case::TestCase;
pub(crate) use case::read_value;
pub(crate) use find::{FoundTest, Shard, TestFilter, find};
pub(crate) use harness::Harness;
pub(crate) use identity::{TestId, digest, digest_of};
pub(crate) use implementation::{Function, Implementation};
pub use judge::Judge;
pub(crate) use judge::confirmed;
pub(crate) use probe::probes;
pub(crate) use record::{NotRun, Record, Status};
pub(crate) use runner::{Observer, SuiteRunner};
pub(crate) use scratch::{GRAPH_FILE, is_our_trouble, output_file};
