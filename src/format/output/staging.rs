//! A hidden folder in which files are written before they are renamed into place.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;

use tempfile::TempDir;

use super::lock::{try_lock, try_lock_for_certain};
use crate::error::{Error, Result};
use crate::platform::rename_locked;

const PREFIX: &str = ".tosa-oracle-staging-";
/// A file that is locked for as long as the folder's process lives.
const LOCK: &str = "lock";

/// The folder is removed when this is dropped or, if the process is killed, by a later [`sweep`].
///
/// [`sweep`]: Self::sweep
pub(crate) struct Staging {
    /// It is dropped first, since Windows may not remove a folder that has an open file.
    _lock: File,
    folder: TempDir,
}

impl Staging {
    /// A staging folder inside `parent`, and so on the same file system.
    pub fn new(parent: &Path) -> Result<Self> {
        loop {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent);
            let folder = folder.map_err(Error::io(parent))?;
            match try_lock(&folder.path().join(LOCK)) {
                Ok(Some(lock)) => return Ok(Self { folder, _lock: lock }),
                Err(error) if error.kind() != ErrorKind::NotFound => {
                    return Err(Error::io(parent)(error));
                }
                // Another process swept the folder before we had locked it.
                _ => {}
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Whether a folder of this name is a staging folder.
    pub fn has_name(name: &OsStr) -> bool {
        name.as_encoded_bytes().starts_with(PREFIX.as_bytes())
    }

    /// Removes the staging folders that killed processes left in `parent`, as far as it can.
    pub fn sweep(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && Self::has_name(&entry.file_name()) {
                let _ = remove_if_abandoned(&entry.path());
            }
        }
    }
}

fn remove_if_abandoned(folder: &Path) -> io::Result<()> {
    let Some(lock) = try_lock_for_certain(&folder.join(LOCK))? else { return Ok(()) };
    // Under another name, it cannot be taken up by a process that has only just made it.
    let swept = folder.with_added_extension("swept");
    rename_locked(folder, &swept, lock)?;
    fs::remove_dir_all(swept)
}
