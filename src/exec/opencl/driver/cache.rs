//! Built programs and the outcomes of self-tests, kept on disk.
//!
//! An entry is a checksum, the whole key and the contents. Drivers trust the binaries that
//! they are given, so one is used only if all of that is as it was written.

use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, fs};

/// The two folders, whose names have the version of the entries' format.
pub(super) const PROGRAMS: &str = "opencl-1";
pub(crate) const SELF_TESTS: &str = "opencl-tests-1";

const MAX_BYTES: u64 = 256 << 20;

pub(crate) struct Cache {
    folder: PathBuf,
    max_bytes: u64,
}

/// Another Rust release may hash otherwise, and then finds none of the entries.
fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

fn set_used(path: &Path, time: SystemTime) -> io::Result<()> {
    fs::File::open(path)?.set_times(fs::FileTimes::new().set_accessed(time))
}

impl Cache {
    /// The cache in `TOSA_ORACLE_CACHE_DIR`, or else where the user keeps caches.
    pub fn of_user(kind: &str) -> Option<Self> {
        let folder = |name| env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
        let shared = || folder("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let ours = folder("TOSA_ORACLE_CACHE_DIR").or_else(|| Some(shared()?.join("tosa-oracle")));
        Some(Self { folder: ours?.join(kind), max_bytes: MAX_BYTES })
    }

    fn path(&self, key: &str) -> PathBuf {
        self.folder.join(format!("{:016x}", digest(key.as_bytes())))
    }

    pub fn load(&self, key: &str) -> Option<Vec<u8>> {
        let path = self.path(key);
        let entry = fs::read(&path).ok()?;
        // Most file systems are mounted so that reading does not do this. A read-only one fails.
        set_used(&path, SystemTime::now()).ok();
        let (checksum, rest) = entry.split_first_chunk()?;
        let binary = rest.strip_prefix(key.as_bytes())?.strip_prefix(b"\0")?;
        (u64::from_le_bytes(*checksum) == digest(rest)).then(|| binary.to_vec())
    }

    /// Other processes see the old entry or the new one, never a part of either.
    pub fn store(&self, key: &str, binary: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let rest = [key.as_bytes(), b"\0", binary].concat();
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(&digest(&rest).to_le_bytes())?;
        file.write_all(&rest)?;
        file.persist(self.path(key))?;
        self.prune()
    }

    /// Removes the entries that have been unused for longest, until the rest fit.
    fn prune(&self) -> io::Result<()> {
        // Other processes may be removing them too.
        let entries = fs::read_dir(&self.folder)?.filter_map(|entry| {
            let entry = entry.ok()?;
            let metadata = entry.metadata().ok()?;
            Some((metadata.accessed().ok()?, metadata.len(), entry.path()))
        });
        let (mut entries, mut total) = (entries.collect::<Vec<_>>(), 0);
        entries.sort_unstable();
        for (_, len, path) in entries.into_iter().rev() {
            total += len;
            if total > self.max_bytes {
                fs::remove_file(path).ok();
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_cache_drops_what_has_been_unused_for_longest() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().join(PROGRAMS), max_bytes: 3500 };
        for (key, day) in [("a", 1), ("b", 2), ("c", 3)] {
            cache.store(key, &[0; 1000]).unwrap();
            let time = SystemTime::UNIX_EPOCH + std::time::Duration::from_hours(24 * day);
            set_used(&cache.path(key), time).unwrap();
        }
        cache.load("a").unwrap();
        cache.store("d", &[0; 1000]).unwrap();
        assert_eq!(
            ["a", "b", "c", "d"].map(|key| cache.path(key).exists()),
            [true, false, true, true]
        );
    }

    #[test]
    fn only_a_whole_entry_with_the_same_key_is_used() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().join(PROGRAMS), max_bytes: MAX_BYTES };
        cache.store("driver 1", b"binary").unwrap();
        assert_eq!(cache.load("driver 1").as_deref(), Some(&b"binary"[..]));

        let entry = fs::read(cache.path("driver 1")).unwrap();
        fs::write(cache.path("driver 2"), &entry).unwrap();
        assert_eq!(cache.load("driver 2"), None);
        for position in 0..entry.len() {
            let mut changed = entry.clone();
            changed[position] ^= 1;
            for damaged in [&changed[..], &entry[..position]] {
                fs::write(cache.path("driver 1"), damaged).unwrap();
                assert_eq!(cache.load("driver 1"), None);
            }
        }
    }
}
