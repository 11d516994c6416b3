//! Recognising the same crash or refusal in another graph.
//!
//! Comparing exit codes is too coarse: two different assertions both abort. Comparing whole
//! messages is too strict: they contain the graph's sizes and names, and the scratch folder's path.
//! So messages are compared with those parts removed.

use std::collections::HashSet;

use crate::backend::{Answer, Response};
use crate::graph::Graph;

/// A line with one of these tells what went wrong. The others are usually a log or a stack trace.
const ERROR_WORDS: [&str; 10] = [
    "error",
    "assert",
    "fatal",
    "panic",
    "abort",
    "fail",
    "exception",
    "crash",
    "invalid",
    "unsupported",
];
const SOURCE_FILES: [&str; 9] = ["c", "cc", "cpp", "cl", "h", "hpp", "inc", "py", "rs"];
/// In a message of no more lines than this, every line counts.
const FEW_LINES: usize = 4;

/// How an implementation failed on a graph.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct CrashSignature {
    /// The names of the graph's tensors.
    names: HashSet<String>,
    answer: String,
    /// The normalised lines that it printed, or `None` if they are not to be compared.
    lines: Option<Vec<String>>,
}

impl CrashSignature {
    pub fn new(graph: &Graph, response: &Response) -> Self {
        let values = graph.blocks().iter().flat_map(|block| &block.values);
        // A tensor that is named "5" must not hide an exit code.
        let names =
            values.map(|value| value.name.clone()).filter(|name| !is_number(name)).collect();
        let mut signature = Self { names, answer: String::new(), lines: None };
        signature.answer = signature.normalised(&response.answer.to_string());
        // If we killed the back end, its output shows only how far it got, and not why it failed.
        let was_stopped = matches!(&response.answer, Answer::Misbehaved(how) if how.contains("timed out after") || how.contains("flooded its output"));
        signature.lines = (!was_stopped).then(|| signature.lines_of(&response.message));
        signature
    }

    /// Stops comparing messages if they differ even in `again`, a second run of the same graph.
    pub fn allow_for(&mut self, again: &Response) {
        if !self.matches(again) {
            self.lines = None;
        }
    }

    /// Whether `response` has the same first error, and no error that is new.
    pub fn matches(&self, response: &Response) -> bool {
        if self.normalised(&response.answer.to_string()) != self.answer {
            return false;
        }
        let Some(known) = &self.lines else { return true };
        let lines = self.lines_of(&response.message);
        let compared =
            if known.len() <= FEW_LINES { lines.iter().collect() } else { errors(&lines) };
        errors(known).first().is_none_or(|first| lines.contains(first))
            && compared.iter().all(|line| known.contains(line))
    }

    fn lines_of(&self, message: &str) -> Vec<String> {
        // Only the end of a long message is kept, so its first line may be cut.
        let is_cut = message.len() >= crate::backend::KEPT_OUTPUT;
        let lines = message.lines().skip(is_cut.into()).map(|line| self.normalised(line));
        lines.filter(|line| !line.is_empty()).collect()
    }

    /// The words of a line, without the tensor names, paths and numbers that change with the graph
    /// or the run. An error code or a source line number stays, as in `error 22` or `conv.cc:118`.
    fn normalised(&self, line: &str) -> String {
        let is_name = |word: &str| self.names.contains(word.trim_matches(|c| !is_in_word(c)));
        let mut kept: Vec<&str> = Vec::new();
        let mut keeps_number = false;
        for phrase in line.split_whitespace().filter(|phrase| !is_name(phrase)) {
            let last = phrase.rsplit('/').next().unwrap_or(phrase);
            let is_source =
                last.contains('.') && words(last).skip(1).any(|end| SOURCE_FILES.contains(&end));
            if phrase.starts_with('%') || (phrase.contains('/') && !is_source) {
                continue;
            }
            for word in words(last).filter(|word| !self.names.contains(*word)) {
                kept.extend((keeps_number || !is_number(word)).then_some(word));
                keeps_number = (is_source && SOURCE_FILES.contains(&word))
                    || (["error", "code"].iter().any(|lead| word.eq_ignore_ascii_case(lead))
                        && !last.ends_with(':'));
            }
        }
        kept.join(" ")
    }
}

/// Whether a word starts with a digit, so also an address or a shape: `0x7f00`, `1x8x8xi8`.
fn is_number(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit())
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_in_word(c)).filter(|word| !word.is_empty())
}

/// The lines that name an error or, if none does, the last.
fn errors(lines: &[String]) -> Vec<&String> {
    let names_error =
        |line: &&String| ERROR_WORDS.iter().any(|word| line.to_lowercase().contains(word));
    let found: Vec<_> = lines.iter().filter(names_error).collect();
    if found.is_empty() { lines.last().into_iter().collect() } else { found }
}
