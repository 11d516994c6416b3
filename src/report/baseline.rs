//! A baseline: the tests that are known not to pass, in a file that people read and edit.
//!
//! Each line has how a test fails and its name, as in `wrong tensor/conv2d/conv2d_int8_tail0`. A `#`
//! begins a comment. A name that would be misread is written as a JSON string.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::Report;
use crate::backend::FailureKind;
use crate::error::{Error, Printable, Result};
use crate::format::read_text;
use crate::suite::{Listed, Record, Status};

const HEADING: &str = "# Tests that are known not to pass: how each fails, and its name.";
/// How many lines a message names.
const LINES_NAMED: usize = 20;

#[derive(Default)]
pub(crate) struct Baseline {
    lines: Vec<Line>,
    /// The lines' entries, for looking them up.
    entries: HashSet<Entry>,
    names: HashSet<String>,
}

struct Line {
    text: String,
    entry: Option<Entry>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Entry {
    result: &'static str,
    name: String,
}

impl Baseline {
    /// # Errors
    /// [`Error::Io`], or [`Error::Format`] with the lines that are malformed.
    pub fn read(path: &Path) -> Result<Self> {
        let is_empty = path.metadata().is_ok_and(|file| file.is_file() && file.len() == 0);
        let text = if is_empty { String::new() } else { read_text(path)? };
        let (mut baseline, mut malformed) = (Self::default(), Vec::new());
        for (position, text) in text.lines().enumerate() {
            let is_comment = text.trim().is_empty() || text.trim_start().starts_with('#');
            let entry = Entry::parse(text);
            if entry.is_none() && !is_comment {
                malformed.push((position, text));
            }
            baseline.push(text.to_owned(), entry);
        }
        if malformed.is_empty() {
            return Ok(baseline);
        }
        let results = results().collect::<Vec<_>>().join(", ");
        let why = format!("a line needs one of {results}, and then a test's name. These do not:");
        Err(Error::Format(why + &list(&malformed)).in_file(path))
    }

    fn push(&mut self, text: String, entry: Option<Entry>) {
        self.entries.extend(entry.clone());
        self.names.extend(entry.iter().map(|entry| entry.name.clone()));
        self.lines.push(Line { text, entry });
    }

    /// A warning with the lines that name none of these tests, if there are any.
    pub fn unknown_lines(&self, tests: &HashSet<&str>) -> Option<String> {
        let is_unknown = |line: &Line| line.entry.iter().any(|entry| !tests.contains(&*entry.name));
        let lines = self.lines.iter().enumerate().filter(|(_, line)| is_unknown(line));
        let lines: Vec<_> = lines.map(|(position, line)| (position, &*line.text)).collect();
        (!lines.is_empty()).then(|| {
            format!("these lines of the baseline name no test of the suite:{}", list(&lines))
        })
    }

    /// What became of a test, if the baseline lists it. A test that fails in another way is not known.
    pub fn listed(&self, record: &Record) -> Option<Listed> {
        match Entry::of(record) {
            Some(entry) => self.entries.contains(&entry).then_some(Listed::Known),
            None => (record.outcome.status == Status::Passed
                && self.names.contains(&record.id.name))
            .then_some(Listed::Fixed),
        }
    }

    /// The baseline for this report. It keeps the comments, and the lines of tests that were skipped or
    /// have no result. New failures come last, by cause.
    pub fn updated(&self, report: &Report) -> Self {
        let tried = report.tests.iter().filter(|test| test.outcome.status != Status::Skipped);
        let tried: HashSet<&str> = tried.map(|test| &*test.id.name).collect();
        let current: HashSet<Entry> = report.tests.iter().filter_map(Entry::of).collect();
        let holds = |entry: &Entry| current.contains(entry) || !tried.contains(&*entry.name);
        let mut updated = Self::default();
        if self.lines.is_empty() {
            updated.push(HEADING.into(), None);
        }
        for Line { text, entry } in self.lines.iter().filter(|line| line.entry.iter().all(holds)) {
            updated.push(text.clone(), entry.clone());
        }
        let mut new: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
        for test in &report.tests {
            if let Some(entry) = Entry::of(test).filter(|entry| !self.entries.contains(entry)) {
                let heading = super::causes::heading(test).unwrap_or(entry.result.into());
                new.entry(heading).or_default().push(entry);
            }
        }
        for (heading, entries) in new {
            updated.push(String::new(), None);
            updated.push(format!("# {}", Printable(&heading)), None);
            entries.into_iter().for_each(|entry| updated.push(entry.text(), Some(entry)));
        }
        updated
    }

    pub fn text(&self) -> String {
        self.lines.iter().map(|line| format!("{}\n", line.text)).collect()
    }
}

/// The words that a line can begin with. `failed` is for a failure that has no cause.
fn results() -> impl Iterator<Item = &'static str> {
    let statuses = [Status::Failed, Status::Inconclusive, Status::Unpredictable].map(Status::name);
    FailureKind::ALL.map(FailureKind::name).into_iter().chain(statuses)
}

impl Entry {
    /// The entry for a test that failed or has no verdict.
    fn of(Record { id, outcome, .. }: &Record) -> Option<Self> {
        let result =
            outcome.cause.as_ref().map_or(outcome.status.name(), |cause| cause.kind.name());
        (outcome.status > Status::Skipped).then(|| Self { result, name: id.name.clone() })
    }

    fn parse(line: &str) -> Option<Self> {
        let (word, rest) = line.trim().split_once(char::is_whitespace)?;
        let (result, rest) = (results().find(|&result| result == word)?, rest.trim_start());
        let (name, after) = if rest.starts_with('"') {
            let mut strings = serde_json::Deserializer::from_str(rest).into_iter::<String>();
            (strings.next()?.ok()?, &rest[strings.byte_offset()..])
        } else {
            let (name, after) = rest.split_once(char::is_whitespace).unwrap_or((rest, ""));
            (Some(name).filter(|name| !name.starts_with('#'))?.to_owned(), after)
        };
        (after.trim().is_empty() || after.trim().starts_with('#')).then_some(Self { result, name })
    }

    fn text(&self) -> String {
        let is_plain = |c: char| !(c.is_whitespace() || c.is_control() || c == '"' || c == '#');
        match self.name.chars().all(is_plain) && !self.name.is_empty() {
            true => format!("{} {}", self.result, self.name),
            false => format!("{} {}", self.result, serde_json::json!(self.name)),
        }
    }
}

/// Lines with their positions, as a message shows them.
fn list(lines: &[(usize, &str)]) -> String {
    let named = lines.iter().take(LINES_NAMED);
    let named = named.map(|(position, text)| {
        format!("\n  line {}: {:.200}", position + 1, Printable(text).to_string())
    });
    let more =
        (lines.len() > LINES_NAMED).then(|| format!("\n  and {} more", lines.len() - LINES_NAMED));
    named.chain(more).collect()
}
