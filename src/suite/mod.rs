//! Tests: opening one, and finding, filtering, sharding and running many.

mod budget;
mod case;
mod find;
mod implementation;
mod probe;
mod record;
mod runner;
mod scratch;
mod subject;
mod trial;

pub use case::TestCase;
pub(crate) use case::read_value;
pub(crate) use find::{Filter, Found, Shard, find};
pub(crate) use implementation::{Attempt, Implementation};
pub(crate) use probe::probes;
pub(crate) use record::{Record, Status};
pub(crate) use runner::Runner;
pub(crate) use scratch::output_file;
