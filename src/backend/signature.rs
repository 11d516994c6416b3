//! Recognising the same crash or refusal in another graph.
//!
//! Comparing exit codes is too coarse: two different assertions both abort. Comparing whole
//! messages is too strict: they contain the graph's sizes and names, and the scratch folder's path.
//! So messages are compared with those parts removed.

use std::collections::HashSet;

use super::output::KEPT_LOG;
use super::process::FLOODED;
use super::{FailureKind, Response};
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
const DEATHS: [&str; 3] = ["Segmentation fault", "core dumped", "ended by SIG"];
const SOURCE_FILES: [&str; 9] = ["c", "cc", "cpp", "cl", "h", "hpp", "inc", "py", "rs"];
/// In a message of no more lines than this, every line counts.
const FEW_LINES: usize = 4;
/// How many functions at the top of a stack trace tell one crash from another.
const TOP_FRAMES: usize = 3;
/// Parts of the names of the functions that only report a crash, wherever it happened.
const REPORTERS: [&str; 5] = ["llvm::sys::", "Signal", "fatal_error", "unreachable", "terminate"];

/// How an implementation failed on a graph.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct CrashSignature {
    /// The names of the graph's tensors.
    names: HashSet<String>,
    answer: String,
    /// The normalised lines that it printed, or `None` if they are not to be compared.
    lines: Option<Vec<String>>,
    /// The functions at the top of its stack trace, if it printed one.
    frames: Vec<String>,
}

impl CrashSignature {
    /// `graph` is the one on which it failed, if that could be read.
    pub fn new(graph: Option<&Graph>, response: &Response) -> Self {
        let values = graph.into_iter().flat_map(Graph::blocks).flat_map(|block| &block.values);
        // A tensor that is named "5" must not hide an exit code.
        let names =
            values.map(|value| value.name.clone()).filter(|name| !is_number(name)).collect();
        let frames = top_frames(&response.message);
        let mut signature = Self { names, answer: String::new(), lines: None, frames };
        signature.answer = signature.normalised(&response.answer.to_string());
        // If we killed the back end, its output shows only how far it got, and not why it failed.
        let was_stopped = response.answer.failure_kind() == FailureKind::Timeout
            || signature.answer.contains(FLOODED);
        signature.lines = (!was_stopped).then(|| signature.lines_of(&response.message));
        signature
    }

    /// How it ended, without the words that change with the graph.
    pub fn answer(&self) -> String {
        without_types(&self.answer)
    }

    /// Its first error and the top of its stack, in words that are the same for every graph that meets
    /// this fault. `None` if it printed nothing that tells one fault from another.
    pub fn error(&self) -> Option<String> {
        let lines = self.lines.as_ref()?;
        if !self.frames.is_empty() {
            let assertion = lines.iter().find(|line| line.contains("Assertion"));
            let assertion = assertion.map(|line| format!("{line} ")).unwrap_or_default();
            return Some(format!("{assertion}in {}", self.frames.join(", from ")));
        }
        // A warning, or a script's word that its program has died, is the same for every fault.
        let is_generic =
            |line: &&String| is_warning(line) || DEATHS.iter().any(|words| line.contains(words));
        let lines: Vec<String> = lines.iter().filter(|line| !is_generic(line)).cloned().collect();
        let first = *errors(&lines).first()?;
        // The last line of a long log is as likely to be any other message.
        (names_error(first) || lines.len() <= FEW_LINES).then(|| without_types(first))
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
        if !self.frames.is_empty() {
            return top_frames(&response.message) == self.frames;
        }
        let lines = self.lines_of(&response.message);
        let compared =
            if known.len() <= FEW_LINES { lines.iter().collect() } else { errors(&lines) };
        errors(known).first().is_none_or(|first| lines.contains(first))
            && compared.iter().all(|line| known.contains(line))
    }

    fn lines_of(&self, message: &str) -> Vec<String> {
        // Only the end of a long message is kept, so its first line may be cut.
        let is_cut = message.len() >= KEPT_LOG;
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

/// A normalised line without the names of types, such as `i8`, `f8E5M2` and `int32`.
fn without_types(line: &str) -> String {
    let is_type = |word: &str| {
        let word = word.to_ascii_lowercase();
        let mut prefixes = ["i", "si", "ui", "f", "bf", "fp", "int", "uint", "float"].into_iter();
        ["tensor", "bool"].contains(&&*word)
            || prefixes.any(|prefix| word.strip_prefix(prefix).is_some_and(is_number))
            // What is left of a shape such as `?x3xf32`.
            || word.strip_prefix('x').is_some_and(|rest| {
                rest.is_empty() || rest.contains(|c: char| c.is_ascii_digit())
            })
    };
    line.split(' ').filter(|word| !is_type(word)).collect::<Vec<_>>().join(" ")
}

/// The innermost C++ functions of a stack trace as LLVM, gdb and the sanitizers print it. In each, a
/// frame is a line with its number, its address and then its function.
fn top_frames(message: &str) -> Vec<String> {
    let function = |line: &str| {
        let line = line.trim_start_matches([' ', '#']).replace("(anonymous namespace)::", "");
        let (_, call) = line.split_once(" 0x").filter(|_| is_number(&line))?;
        let name = call.split(['(', '<']).next()?.split_whitespace().find(|w| w.contains("::"))?;
        Some(name.to_owned()).filter(|name| !REPORTERS.iter().any(|part| name.contains(part)))
    };
    message.lines().filter_map(function).take(TOP_FRAMES).collect()
}

fn is_warning(line: &str) -> bool {
    line.to_lowercase().starts_with("warning")
}

fn names_error(line: &str) -> bool {
    let line = line.to_lowercase();
    !is_warning(&line) && ERROR_WORDS.iter().any(|word| line.contains(word))
}

/// The lines that name an error or, if none does, the last.
fn errors(lines: &[String]) -> Vec<&String> {
    let found: Vec<_> = lines.iter().filter(|line| names_error(line)).collect();
    if found.is_empty() { lines.last().into_iter().collect() } else { found }
}
