//! A campaign on disk.
//!
//! A reproducer's folder appears whole before `campaign.json` names it, and is removed only after that
//! has stopped naming it. So a campaign that is killed at any moment has all that it says it has.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::CampaignReport;
use super::campaign::Campaign;
use super::finding::Finding;
use crate::error::{Error, Result};
use crate::format::output::{Staging, Transaction, try_lock, write_atomically};
use crate::format::{Descriptor, read_text, write_json};
use crate::generate::TestGraph;
use crate::report::REPRODUCER_MLIR;
use crate::suite::TestCase;

const STATE: &str = "campaign.json";
const PAGE: &str = "report.html";
const REPRODUCERS: &str = "reproducers";

/// A campaign's folder, which no other process may open while this lives.
pub(crate) struct Folder {
    path: PathBuf,
    pub(super) campaign: Campaign,
    /// The reproducers that we have put there, and not yet removed.
    written: BTreeSet<String>,
    _lock: File,
}

impl Folder {
    /// Opens the campaign that is there, or begins one.
    ///
    /// # Errors
    /// [`Error::Input`] if it is in use, is of another implementation, or a file is in the way.
    pub fn open(path: &Path, implementation: &str) -> Result<Self> {
        let refuse = |why: &str| Err(Error::Input(format!("{}: {why}", path.display())));
        let is_begun = path.join(STATE).exists();
        if !is_begun && path.join(PAGE).exists() {
            return refuse("it has no campaign, but a report.html that one would replace");
        }
        let (reproducers, lock) = (path.join(REPRODUCERS), path.join(".lock"));
        fs::create_dir_all(&reproducers).map_err(Error::io(path))?;
        let Some(lock) = try_lock(&lock).map_err(Error::io(&lock))? else {
            return refuse("another campaign is running there");
        };
        [path, &reproducers].into_iter().for_each(Staging::sweep);
        let campaign = if is_begun { read(path)? } else { Campaign::new(implementation.into()) };
        campaign.check_is_of(implementation).map_err(|error| error.in_file(path))?;
        Ok(Self { path: path.into(), written: campaign.causes.folders(), campaign, _lock: lock })
    }

    /// Adds the campaigns in `sources`, which stay as they are, to the one in `path`.
    pub fn merge(path: &Path, sources: &[PathBuf]) -> Result<CampaignReport> {
        let others = sources.iter().map(|source| read(source)).collect::<Result<Vec<_>>>()?;
        let first =
            others.first().ok_or_else(|| Error::Input("there is no campaign to merge".into()))?;
        for (source, other) in sources.iter().zip(&others) {
            other.check_is_of(&first.implementation).map_err(|error| error.in_file(source))?;
        }
        let mut folder = Self::open(path, &first.implementation)?;
        for (source, mut other) in sources.iter().zip(others) {
            for finding in other.causes.0.iter_mut().flat_map(|cause| &mut cause.findings) {
                let Some(name) = finding.folder.take() else { continue };
                let original = source.join(REPRODUCERS).join(name);
                folder.add_folder(finding, |copy| copy_files(&original, copy))?;
            }
            folder.campaign.merge(other);
        }
        folder.save()
    }

    /// Writes the reproducer of a finding, and gives the finding its folder's name.
    pub(super) fn add_reproducer(
        &mut self,
        finding: &mut Finding,
        (TestGraph { graph, inputs }, compliance): (&TestGraph, Option<serde_json::Value>),
        mlir: Option<&str>,
    ) -> Result<()> {
        self.add_folder(finding, |folder| {
            let mut files = Transaction::direct();
            let mut descriptor = Descriptor::versioned();
            descriptor
                .other
                .extend(compliance.map(|rules| ("meta".into(), json!({ "compliance": rules }))));
            TestCase::stage_with(&mut files, folder, graph, inputs, descriptor)?;
            let write = |text: &str| {
                files.stage(&folder.join(REPRODUCER_MLIR), |file| file.write_all(text.as_bytes()))
            };
            mlir.map_or(Ok(()), write)
        })
    }

    fn add_folder(
        &mut self,
        finding: &mut Finding,
        fill: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let parent = self.path.join(REPRODUCERS);
        let staging = Staging::new(&parent)?;
        let staged = staging.path().join("test");
        fs::create_dir(&staged).map_err(Error::io(&parent))?;
        fill(&staged)?;
        let is_safe = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let stem = finding.title().to_ascii_lowercase().replace(|c| !is_safe(c), "-");
        let mut names =
            [stem.clone()].into_iter().chain((2..).map(|number| format!("{stem}-{number}")));
        let name =
            names.find(|name| parent.join(name).symlink_metadata().is_err()).unwrap_or_default();
        fs::rename(&staged, parent.join(&name)).map_err(Error::io(&parent))?;
        self.written.insert(name.clone());
        finding.folder = Some(name);
        Ok(())
    }

    pub(super) fn report(&self) -> CampaignReport {
        CampaignReport::new(&self.campaign, &self.path.join(REPRODUCERS), self.path.join(PAGE))
    }

    /// Writes `campaign.json`, and removes the reproducers that it no longer needs.
    pub(super) fn save_state(&mut self) -> Result<()> {
        write_atomically(&self.path.join(STATE), |file| write_json(file, &self.campaign))?;
        let needed = self.campaign.causes.folders();
        for name in self.written.difference(&needed) {
            // What cannot be removed takes only a little room.
            let _ = fs::remove_dir_all(self.path.join(REPRODUCERS).join(name));
        }
        self.written = needed;
        Ok(())
    }

    /// Writes the state and the page.
    pub(super) fn save(&mut self) -> Result<CampaignReport> {
        self.save_state()?;
        let report = self.report();
        write_atomically(&self.path.join(PAGE), |file| report.write_html(file)).map(|()| report)
    }
}

fn read(folder: &Path) -> Result<Campaign> {
    let path = folder.join(STATE);
    Campaign::parse(&read_text(&path)?).map_err(|error| error.in_file(&path))
}

fn copy_files(from: &Path, to: &Path) -> Result<()> {
    for entry in fs::read_dir(from).map_err(Error::io(from))? {
        let entry = entry.map_err(Error::io(from))?;
        if entry.file_type().is_ok_and(|kind| kind.is_file()) {
            fs::copy(entry.path(), to.join(entry.file_name())).map_err(Error::io(&entry.path()))?;
        }
    }
    Ok(())
}
