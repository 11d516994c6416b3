//! Reading a file in place.

use std::path::Path;

use crate::error::{Error, Result};
use crate::tensor::Buffer;

/// A file's bytes, of which only those that are used are ever read.
#[allow(unsafe_code)]
pub(crate) fn map_file(path: &Path) -> Result<Buffer> {
    let file = super::open(path)?;
    // SAFETY: the bytes must not change while they are mapped. We replace files by renaming,
    // never in place, and the documentation asks the same of other programs.
    unsafe { memmap2::Mmap::map(&file) }.map(Buffer::new).map_err(Error::io(path))
}
