//! What makes two tests the same: a name, and the bytes of their files.

use std::io::Read;
use std::path::{Component, Path};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::TestCase;
use crate::format::npy::scale_path;

/// A test, as a report refers to it. The name alone is not unique: the suite of every seed has a
/// `graph_000000`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct TestId {
    pub name: String,
    /// The descriptor.
    pub path: String,
    /// The [`digest`] of its files. Reports of release 0.1.0 have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

impl TestId {
    /// Compares names and digests. If a digest is missing, one path must end with the other
    /// instead.
    pub fn is_same(&self, other: &Self) -> bool {
        let parts = |path| Path::components(path).rev().filter(|&part| part != Component::CurDir);
        self.name == other.name
            && match (&self.digest, &other.digest) {
                (Some(ours), Some(theirs)) => ours == theirs,
                _ => parts(self.path.as_ref()).zip(parts(other.path.as_ref())).all(|(a, b)| a == b),
            }
    }
}

/// A digest of a test's descriptor, graph and inputs, wherever they lie. A file that cannot be read
/// counts as missing, and running the test will say why.
pub(crate) fn digest(descriptor: &Path) -> String {
    let mut files = vec![descriptor.to_owned()];
    if let Ok(case) = TestCase::from_descriptor(descriptor) {
        files.push(case.graph_path());
        for input in case.descriptor.ifm_file.iter().map(|file| case.folder.join(file)) {
            let stored = if input.exists() { input.clone() } else { input.with_extension("json") };
            files.extend([stored, scale_path(&input)]);
        }
    }
    digest_of(files.iter().map(|file| hash_file(file).unwrap_or_default()))
}

fn hash_file(path: &Path) -> Option<[u8; 32]> {
    let mut file = crate::format::open(path).ok()?;
    let mut hasher = Sha256::new();
    let mut chunk = [0; 1 << 16];
    loop {
        match file.read(&mut chunk).ok()? {
            0 => return Some(hasher.finalize().into()),
            count => hasher.update(&chunk[..count]),
        }
    }
}

/// The first 128 bits of a SHA-256 of the parts, in hexadecimal.
pub(crate) fn digest_of(parts: impl Iterator<Item = impl AsRef<[u8]>>) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    const_hex::encode(&hasher.finalize()[..16])
}
