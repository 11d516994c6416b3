//! Reading a file in place.

use std::fs::{self, File};
use std::path::Path;

use crate::error::{Error, Result};
use crate::tensor::Buffer;

/// A file's bytes, of which only those that are used are ever read. A pipe is read to its end.
#[allow(unsafe_code)]
pub(crate) fn map_file(path: &Path) -> Result<Buffer> {
    let map = || {
        if !fs::metadata(path)?.is_file() {
            return fs::read(path).map(Buffer::from_vec);
        }
        // SAFETY: the bytes must not change while they are mapped. We replace files by renaming,
        // never in place, and the documentation asks the same of other programs.
        unsafe { memmap2::Mmap::map(&File::open(path)?) }.map(Buffer::new)
    };
    map().map_err(Error::io(path))
}
