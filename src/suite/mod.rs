//! Tests: opening one, and finding, filtering, sharding and running many.

mod case;

pub use case::TestCase;
pub(crate) use case::read_value;
