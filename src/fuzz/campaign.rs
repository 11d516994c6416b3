//! What a campaign has done and found. This is what `campaign.json` stores.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::causes::Causes;
use crate::error::{Error, Quoted, Result};
use crate::report::Tally;

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Campaign {
    format_version: u64,
    pub implementation: String,
    /// By a key of the seed and the filters. Campaigns that have one key run the same tests.
    pub sequences: BTreeMap<String, Sequence>,
    pub causes: Causes,
}

/// How far a campaign has come through the tests of one seed and one set of filters.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Sequence {
    pub seed: u64,
    /// The number of the first test that has not been begun.
    pub next: u64,
    /// The earlier ones that have not been finished.
    pub unfinished: BTreeSet<u64>,
    #[serde(flatten)]
    pub tally: Tally,
    /// How many tests were left out, since a known cause was likely to fail them.
    pub avoided: u64,
    /// How many graphs a transform changed.
    pub changed: Option<u64>,
    pub seconds: f64,
}

impl Campaign {
    pub fn new(implementation: String) -> Self {
        let (sequences, causes) = Default::default();
        Self { format_version: FORMAT_VERSION, implementation, sequences, causes }
    }

    pub fn parse(text: &str) -> Result<Self> {
        let damaged = |why: String| Error::Format(format!("not a campaign: {why}"));
        let json: serde_json::Value =
            serde_json::from_str(text).map_err(|e| damaged(e.to_string()))?;
        if let Some(version) = json["format_version"].as_u64().filter(|&v| v > FORMAT_VERSION) {
            return Err(Error::Format(format!(
                "format version {version} needs a newer tosa-oracle"
            )));
        }
        let campaign = Self::deserialize(json).map_err(|error| damaged(error.to_string()))?;
        if campaign.causes.0.iter().any(|cause| cause.findings.is_empty()) {
            return Err(damaged("a cause has no findings".into()));
        }
        // These names are joined to paths, which are copied and removed.
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
        match campaign
            .causes
            .folders()
            .iter()
            .find(|name| name.is_empty() || !name.chars().all(is_plain))
        {
            Some(name) => Err(damaged(format!("{} cannot be a reproducer's name", Quoted(name)))),
            None => Ok(campaign),
        }
    }

    pub fn check_is_of(&self, implementation: &str) -> Result<()> {
        if self.implementation == implementation {
            return Ok(());
        }
        let (ours, theirs) = (Quoted(&self.implementation), Quoted(implementation));
        Err(Error::Input(format!("the campaign is of {ours}, and not of {theirs}")))
    }

    /// Adds another campaign. Of a sequence that both have, the counts are those of the one that went
    /// further, so no test is counted twice.
    pub fn merge(&mut self, mut other: Self) {
        for (key, theirs) in other.sequences {
            let is_further = self
                .sequences
                .get(&key)
                .is_none_or(|ours| ours.tally.total() < theirs.tally.total());
            let outdated = if is_further { &mut self.causes } else { &mut other.causes };
            outdated.0.iter_mut().for_each(|cause| cause.counts.retain(|own, _| *own != key));
            if is_further {
                self.sequences.insert(key, theirs);
            }
        }
        for cause in other.causes.0 {
            self.causes.add(cause);
        }
    }
}
