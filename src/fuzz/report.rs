//! A campaign as people and scripts read it: in a terminal, as JSON, and as a page.

use std::collections::BTreeSet;
use std::fmt;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use askama::Template;
use serde::Serialize;

use super::campaign::Campaign;
use super::causes::Cause;
use super::finding::Finding;
use crate::backend::FailureKind;
use crate::error::Printable;
use crate::report::{REPRODUCER_MLIR, Tally};
use crate::suite::Status;

/// How much of a reproducer's text the page shows.
const MLIR_SHOWN: u64 = 32 << 10;

#[derive(Serialize, Template)]
#[template(path = "campaign.html")]
pub(crate) struct CampaignReport {
    implementation: String,
    seeds: BTreeSet<u64>,
    pub tests: usize,
    pub failures: usize,
    #[serde(flatten)]
    pub tally: Tally,
    avoided: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    changed: Option<u64>,
    seconds: f64,
    /// Why fuzzing stopped before its budget was used, if it did.
    pub ended_early: Option<String>,
    /// The most frequent first.
    pub causes: Vec<CauseReport>,
    #[serde(skip)]
    page: PathBuf,
}

#[derive(Serialize)]
pub(crate) struct CauseReport {
    count: u64,
    kind: FailureKind,
    /// Those of the smallest reproducer.
    ops: Vec<String>,
    title: String,
    message: String,
    backend_output: String,
    reproducer: String,
    /// The other findings that are taken to have this cause.
    variants: Vec<Variant>,
}

#[derive(Serialize)]
struct Variant {
    title: String,
    reproducer: Option<String>,
}

impl CampaignReport {
    pub(super) fn new(campaign: &Campaign, reproducers: &Path, page: PathBuf) -> Self {
        let sequences = || campaign.sequences.values();
        let mut tally = Tally::default();
        for status in Status::ALL {
            *tally.count_mut(status) = sequences().map(|own| own.tally.count(status)).sum();
        }
        let causes = campaign.causes.0.iter().map(|cause| CauseReport::new(cause, reproducers));
        let mut causes: Vec<_> = causes.collect();
        causes.sort_by(|a, b| (b.count, &a.title).cmp(&(a.count, &b.title)));
        Self {
            implementation: campaign.implementation.clone(),
            seeds: sequences().map(|own| own.seed).collect(),
            tests: tally.total(),
            failures: tally.failed,
            tally,
            avoided: sequences().map(|own| own.avoided).sum(),
            changed: sequences().filter_map(|own| own.changed).reduce(|a, b| a + b),
            seconds: sequences().map(|own| own.seconds).sum(),
            ended_early: None,
            causes,
            page,
        }
    }

    pub(super) fn write_html(&self, out: &mut impl Write) -> std::io::Result<()> {
        Template::write_into(self, out)
    }

    /// The counts, in one line.
    pub fn counts(&self) -> String {
        let Self { tests, tally, avoided, causes, .. } = self;
        let changed = self.changed.map(|count| format!("; {count} changed")).unwrap_or_default();
        format!("{tests} tests: {tally}{changed}; {avoided} avoided; causes: {}", causes.len())
    }

    fn time(&self) -> impl fmt::Display {
        indicatif::FormattedDuration(
            std::time::Duration::try_from_secs_f64(self.seconds).unwrap_or_default(),
        )
    }

    /// The causes and the counts, as the command prints them.
    pub fn summary(&self) -> String {
        let mut lines = Vec::new();
        for CauseReport { count, title, message, reproducer, .. } in &self.causes {
            lines.push(format!("{count:6} {}", Printable(title)));
            let details = message.lines().chain([&**reproducer]);
            lines
                .extend(details.map(|line| format!("       {:.200}", Printable(line).to_string())));
        }
        lines.push(format!("{} in {}", self.counts(), self.time()));
        lines.push(format!("report {}", self.page.display()));
        lines.join("\n")
    }
}

impl CauseReport {
    fn new(cause: &Cause, reproducers: &Path) -> Self {
        let folder = |finding: &Finding| {
            Some(reproducers.join(finding.folder.as_ref()?).display().to_string())
        };
        let variant =
            |finding: &Finding| Variant { title: finding.title(), reproducer: folder(finding) };
        let smallest = &cause.findings[0];
        Self {
            count: cause.count(),
            kind: smallest.symptom.cause.kind,
            ops: smallest.ops().into_iter().map(str::to_owned).collect(),
            title: smallest.title(),
            message: smallest.message.clone(),
            backend_output: smallest.backend_output.clone(),
            reproducer: folder(smallest).unwrap_or_default(),
            variants: cause.findings[1..].iter().map(variant).collect(),
        }
    }

    /// The reproducer's text, or its beginning. `None` if MLIR cannot express the graph.
    fn mlir(&self) -> Option<String> {
        let file = crate::format::open(&Path::new(&self.reproducer).join(REPRODUCER_MLIR)).ok()?;
        let mut bytes = Vec::new();
        file.take(MLIR_SHOWN).read_to_end(&mut bytes).ok()?;
        let rest =
            if bytes.len() as u64 == MLIR_SHOWN { "\n// The file has the rest." } else { "" };
        Some(format!("{}{rest}", String::from_utf8_lossy(&bytes)))
    }
}
