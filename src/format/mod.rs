//! Files: bytes in, bytes out, nothing else.

mod files;
pub(crate) mod graph;
mod packing;

pub(crate) use files::{map_file, write_atomically};
