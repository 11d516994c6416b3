//! A hidden folder in which files are written before they are renamed into place.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;

use crate::error::{Error, Result};

const PREFIX: &str = ".tosa-oracle-staging-";
/// A file that is locked for as long as the folder's process lives.
const LOCK: &str = "lock";

/// The folder is removed when this is dropped or, if the process is killed, by a later [`sweep`].
///
/// [`sweep`]: Self::sweep
pub(crate) struct Staging {
    folder: TempDir,
    _lock: File,
}

impl Staging {
    /// A staging folder inside `parent`, and so on the same file system.
    pub fn new(parent: &Path) -> Result<Self> {
        let make = || {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            // The file gets its name once it is locked, so that a sweep never finds it unlocked.
            let unnamed = folder.path().join("new");
            let lock = File::create_new(&unnamed)?;
            if lock.try_lock().is_ok() {
                fs::rename(unnamed, folder.path().join(LOCK))?;
            }
            Ok(Self { folder, _lock: lock })
        };
        make().map_err(Error::io(parent))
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
            if is_folder && Self::has_name(&entry.file_name()) && is_abandoned(&entry.path()) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }
}

fn is_abandoned(folder: &Path) -> bool {
    const DAY: Duration = Duration::from_secs(24 * 60 * 60);
    match File::options().read(true).write(true).open(folder.join(LOCK)) {
        Ok(lock) => lock.try_lock().is_ok(),
        // It is being made, or its file system has no locks. Only its age can tell.
        Err(_) => {
            let modified = folder.metadata().and_then(|metadata| metadata.modified());
            modified.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > DAY))
        }
    }
}
