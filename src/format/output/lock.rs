//! Lock files that their holders may remove.

use std::fs::{File, TryLockError};
use std::io::{self, Error};
use std::path::Path;

use crate::platform::{is_file_at, open_lock_file};

/// The file at `path`, made if need be and locked, unless another process has it. On a file system
/// without locks it is given all the same.
pub(crate) fn try_lock(path: &Path) -> io::Result<Option<File>> {
    open_if(path, |locked| !matches!(locked, Err(TryLockError::WouldBlock)))
}

/// [`try_lock`], which gives nothing on a file system without locks.
pub(super) fn try_lock_for_certain(path: &Path) -> io::Result<Option<File>> {
    open_if(path, |locked| locked.is_ok())
}

fn open_if(path: &Path, is_ours: fn(Result<(), TryLockError>) -> bool) -> io::Result<Option<File>> {
    let file = open_lock_file(path)?;
    if !file.metadata()?.is_file() {
        return Err(Error::other("not a regular file"));
    }
    // The process that had the lock may have removed the file since we opened it.
    Ok((is_ours(file.try_lock()) && is_file_at(&file, path)?).then_some(file))
}
