//! Finding the tests under folders, and choosing among them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::info::TestInfo;
use super::{TestCase, TestId};
use crate::error::{Error, Quoted, Result};
use crate::format::DESCRIPTOR;
use crate::format::output::Staging;
use crate::graph::Graph;
use crate::ops::{Feature, Selection};

/// A test that has been found, but not opened.
#[derive(Clone, Debug)]
pub(crate) struct FoundTest {
    /// The path of its folder relative to the one that was searched, so moving the suite keeps it.
    pub name: String,
    pub descriptor: PathBuf,
    /// The digest of its files, once they have been read.
    pub digest: Option<String>,
}

impl FoundTest {
    pub fn new(name: String, descriptor: PathBuf) -> Self {
        Self { name, descriptor, digest: None }
    }

    pub fn id(&self) -> TestId {
        let path = self.descriptor.to_string_lossy().into_owned();
        TestId { name: self.name.clone(), path, digest: self.digest.clone() }
    }

    /// Every file that the test reads.
    pub fn files(&self) -> Vec<PathBuf> {
        match TestCase::from_descriptor(&self.descriptor) {
            Ok(case) => case.source_files().collect(),
            Err(_) => vec![self.descriptor.clone()],
        }
    }
}

/// Every `desc.json` at or below `roots`, in order of name. A root without one is an error.
pub(crate) fn find(roots: &[PathBuf]) -> Result<Vec<FoundTest>> {
    let mut tests = Vec::new();
    let mut visited = HashSet::new();
    let mut labels = HashSet::new();
    for root in roots {
        let resolved = root.canonicalize().map_err(Error::io(root))?;
        let folder =
            if resolved.is_dir() { &resolved } else { resolved.parent().unwrap_or(&resolved) };
        let mut label = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        while !labels.insert(label.clone()) {
            label += &format!("~{}", labels.len());
        }
        if !resolved.is_dir() {
            if visited.insert(resolved) {
                tests.push(FoundTest::new(label, root.clone()));
            }
            continue;
        }
        let found = descriptors(root, &mut visited)?;
        // `found` is also empty if an earlier root already covered this one, which is no error.
        if found.is_empty() && descriptors(root, &mut HashSet::new())?.is_empty() {
            let root = root.display();
            return Err(Error::Input(format!(
                "no tests were found in {root}: a test is a folder with a desc.json"
            )));
        }
        for descriptor in found {
            let below = descriptor
                .parent()
                .and_then(|folder| folder.strip_prefix(root).ok())
                .unwrap_or(Path::new(""));
            // A test has one name on every system, so that baselines and reports can be shared.
            let name = match below.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/") {
                below if below.is_empty() => label.clone(),
                below if roots.len() == 1 => below,
                below => format!("{label}/{below}"),
            };
            tests.push(FoundTest::new(name, descriptor));
        }
    }
    tests.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(tests)
}

/// Follows links, and enters no folder twice.
fn descriptors(root: &Path, visited: &mut HashSet<PathBuf>) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let mut pending = vec![root.to_owned()];
    while let Some(folder) = pending.pop() {
        if !visited.insert(folder.canonicalize().map_err(Error::io(&folder))?) {
            continue;
        }
        let mut below = Vec::new();
        for entry in std::fs::read_dir(&folder).map_err(Error::io(&folder))? {
            let entry = entry.map_err(Error::io(&folder))?;
            if entry.file_name() == DESCRIPTOR {
                found.push(entry.path());
            } else if !entry.file_type().is_ok_and(|kind| kind.is_file())
                && !Staging::has_name(&entry.file_name())
                && entry.path().is_dir()
            {
                below.push(entry.path());
            }
        }
        // Sort, so that if two links lead to one folder, the same one is followed on every machine.
        below.sort_by(|a, b| b.cmp(a));
        pending.extend(below);
    }
    Ok(found)
}

/// The `index`th of `count` parts of a suite, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Shard {
    pub index: u32,
    pub count: u32,
}

impl Shard {
    const EXPECTED: &str = "expected K/N, with K from 1 to N";

    pub fn new(index: u32, count: u32) -> Result<Self, &'static str> {
        (1..=count).contains(&index).then_some(Self { index, count }).ok_or(Self::EXPECTED)
    }

    /// A test's shard depends only on its name, so adding or removing other tests never moves it.
    pub fn contains(self, name: &str) -> bool {
        // FNV-1a, whose high bits mix best.
        let hash = name.bytes().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
            (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
        });
        (hash ^ hash >> 32) % u64::from(self.count) + 1 == u64::from(self.index)
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        let (index, count) = numbers.ok_or(Self::EXPECTED)?;
        Self::new(index, count)
    }
}

/// Which tests to run. An empty list chooses them all.
#[derive(Clone, Debug, Default)]
pub(crate) struct TestFilter {
    /// Parts of a name, of which one must occur.
    pub names: Vec<String>,
    /// Whole names, such as those that failed before.
    pub only: Option<HashSet<String>>,
    pub selection: Selection,
    /// Parts of a name, of which none may occur.
    pub excluded_names: Vec<String>,
    pub excludes_negative: bool,
}

impl TestFilter {
    pub fn admits(&self, test: &FoundTest) -> bool {
        (self.names.is_empty() || self.names.iter().any(|part| test.name.contains(part)))
            && !self.excluded_names.iter().any(|part| test.name.contains(part))
            && self.only.as_ref().is_none_or(|names| names.contains(&test.name))
            && self.admits_contents(&test.descriptor)
    }

    /// Returns an error if a requested name or operator matches no test, even if the others do.
    pub fn check_all_match(&self, found: &[FoundTest]) -> Result<()> {
        let is_unmatched = |filter: Self| !found.iter().any(|test| filter.admits(test));
        for name in &self.names {
            if is_unmatched(Self { names: vec![name.clone()], ..Self::default() }) {
                return Err(Error::Input(format!("no test's name contains {}", Quoted(name))));
            }
        }
        let ops = &self.selection.ops;
        for &op in ops.iter().filter(|_| ops.len() > 1) {
            let selection = Selection { ops: vec![op], ..Selection::default() };
            if is_unmatched(Self { selection, ..Self::default() }) {
                return Err(Error::Input(format!("the suite has no test of {op}")));
            }
        }
        Ok(())
    }

    fn admits_contents(&self, descriptor: &Path) -> bool {
        if self.selection.is_everything() && !self.excludes_negative {
            return true;
        }
        let Selection { ops, profiles, extensions, .. } = &self.selection;
        // A broken test might be one of those wanted, so it stays, and is reported.
        let Ok(case) = TestCase::from_descriptor(descriptor) else { return true };
        let is_excluded = |graph: Graph| graph.is_excluded_by(&self.selection);
        if (self.excludes_negative && case.descriptor.expected_fault().is_some())
            || (self.selection.has_exclusions() && case.read_graph().is_ok_and(is_excluded))
        {
            return false;
        }
        let mut info = TestInfo::described(&case.descriptor);
        if !info.is_complete() {
            info.complete(case.read_graph().ok().as_ref());
        }
        let is = |name: &String, feature: &Feature| name == feature.name();
        let is_listed = |name| extensions.iter().flatten().any(|feature| is(name, feature));
        let has_extensions = match &info.extensions[..] {
            [] => extensions.contains(&None),
            needed => needed.iter().all(is_listed),
        };
        let is_chosen = |name| profiles.iter().any(|profile| is(name, profile));
        // A descriptor lists both profiles if either will do, but also if the graph needs both.
        let needs_both = || {
            let graph = case.read_graph();
            graph.is_ok_and(|graph| graph.requirements().profiles.iter().count() > 1)
        };
        let has_profiles = || {
            info.profiles.iter().any(is_chosen)
                && (info.profiles.iter().all(is_chosen) || !needs_both())
        };
        (ops.is_empty() || ops.iter().any(|op| op.name() == info.operator))
            && (extensions.is_empty() || has_extensions)
            && (profiles.is_empty() || has_profiles())
    }
}
