//! Tests: opening one, and finding, filtering, sharding and running many.

mod assess;
mod budget;
mod case;
mod cause;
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
mod tensor_files;
mod test_run;

pub(crate) use assess::assess;
pub use case::TestCase;
pub(crate) use cause::Cause;
pub(crate) use find::{FoundTest, Shard, TestFilter, find};
pub(crate) use harness::Harness;
pub(crate) use identity::{TestId, digest, digest_of};
pub(crate) use implementation::{External, Function, Implementation, Protocol};
pub use judge::Judge;
pub(crate) use judge::confirmed;
pub(crate) use probe::probes;
pub(crate) use record::{Listed, NotRun, Outcome, Record, Status};
pub(crate) use runner::{Observer, SuiteRunner};
pub(crate) use scratch::{GRAPH_FILE, is_our_trouble, output_file};
pub(crate) use tensor_files::read_value;
