//! What is wrong at a place in the text, and how that is shown.

use std::sync::Arc;

use crate::error::{Error, Fault, Printable, SourceLine};

pub(super) type Parsed<T = ()> = Result<T, Problem>;

/// How deep brackets, regions and calls may be nested. Level none allows 256 regions.
pub(super) const MAX_NESTING: usize = 300;

#[derive(Clone, Debug)]
pub(super) struct Problem {
    /// The offset in the text.
    at: usize,
    message: String,
    kind: Kind,
}

#[derive(Clone, Copy, Debug)]
enum Kind {
    Syntax,
    Unsupported,
    /// With the name of the rule.
    Illegal(&'static str),
}

impl Problem {
    /// The text is no MLIR, or is past one of the reader's limits.
    pub fn syntax(at: usize, message: impl Into<String>) -> Self {
        Self { at, message: message.into(), kind: Kind::Syntax }
    }

    /// The text may be right, but is no TOSA graph.
    pub fn unsupported(at: usize, message: String) -> Self {
        Self { at, message, kind: Kind::Unsupported }
    }

    /// The graph breaks one of the rules of its structure.
    pub fn illegal(at: usize, rule: &'static str, message: String) -> Self {
        Self { at, message, kind: Kind::Illegal(rule) }
    }

    pub fn at(&self) -> usize {
        self.at
    }

    pub fn too_deep(at: usize) -> Self {
        Self::syntax(at, format!("this is nested more than {MAX_NESTING} deep"))
    }
}

/// A file's text, with what is needed to point into it.
pub(super) struct Source<'a> {
    name: Arc<str>,
    pub text: &'a str,
    /// The offset at which each line starts.
    lines: Vec<usize>,
}

impl<'a> Source<'a> {
    pub fn new(name: &str, text: &'a str) -> Self {
        let starts = memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1);
        Self { name: name.into(), text, lines: [0].into_iter().chain(starts).collect() }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// The number of the line that has the offset `at`, counted from 1.
    pub fn line_number(&self, at: usize) -> usize {
        self.lines.partition_point(|&start| start <= at)
    }

    /// The line that has the offset `at`, or of a long one the part around it.
    pub fn line(&self, at: usize) -> SourceLine {
        const BEFORE: usize = 80;
        const AFTER: usize = 160;
        let number = self.line_number(at);
        let start = self.lines[number - 1];
        let end = self.lines.get(number).copied().unwrap_or(self.text.len());
        let from = self.text.ceil_char_boundary(start.max(at.saturating_sub(BEFORE)));
        let to = self.text.floor_char_boundary(end.min(at + AFTER));
        let dots = |is_cut| if is_cut { "..." } else { "" };
        let (first, last) = (dots(from > start), dots(to < end));
        SourceLine {
            file: Arc::clone(&self.name),
            number,
            column: at - start + 1,
            caret: first.len() + at - from,
            text: [first, &self.text[from..at], self.text[at..to].trim_end(), last].concat(),
        }
    }

    pub fn error(&self, Problem { at, message, kind }: Problem) -> Error {
        let line = Arc::new(self.line(at));
        // A message may quote any of the text, such as the name of an operation.
        let lines: Vec<_> = message.split('\n').map(|line| Printable(line).to_string()).collect();
        let message = lines.join("\n");
        let shown = || format!("{}: {message}\n{line}", Printable(&line.place()));
        match kind {
            Kind::Syntax => Error::Format(shown()),
            Kind::Unsupported => Error::Unsupported(shown()),
            Kind::Illegal(rule) => Fault::of_graph(rule, message).on_line(Some(&line)).into(),
        }
    }
}
