//! What can go wrong: a fault of the graph, or a job that could not be done.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The result of everything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why there is no result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The graph breaks a rule of the specification. Every other variant says nothing about it.
    #[error(transparent)]
    Fault(Box<Fault>),
    /// A file could not be read or written.
    #[error("{}: {cause}", Printable(&path.to_string_lossy()))]
    Io {
        /// The file.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// A file is damaged, or is not in a format that we read.
    #[error("{0}")]
    Format(String),
    /// An input, name or option does not fit the graph.
    #[error("{0}")]
    Input(String),
    /// The job is larger than a limit allows.
    #[error("{0}")]
    Limit(String),
    /// The graph may be valid, but needs something that is not available.
    #[error("{0}")]
    Unsupported(String),
    /// An executor failed, for example because its device did.
    #[error("{0}")]
    Executor(String),
    /// The caller asked for the job to stop.
    #[error("interrupted")]
    Interrupted,
}

impl Error {
    /// The broken rule, if the graph is to blame.
    pub fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Fault(fault) => Some(fault),
            _ => None,
        }
    }

    /// Says what an error that is not the graph's fault concerns.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        match self {
            Self::Format(why) => Self::Format(format!("{subject}: {why}")),
            Self::Input(why) => Self::Input(format!("{subject}: {why}")),
            other => other,
        }
    }

    /// Adds a line to the message of a fault or of a damaged file.
    pub(crate) fn with_hint(mut self, hint: Option<&str>) -> Self {
        match (&mut self, hint) {
            (Self::Format(why), Some(hint)) => *why += &format!("\n{hint}"),
            (Self::Fault(fault), Some(hint)) if fault.kind == FaultKind::Illegal => {
                fault.hint = Some(hint.into())
            }
            _ => {}
        }
        self
    }

    /// [`about`](Self::about) a file, whose name may come from another.
    pub(crate) fn in_file(self, path: &Path) -> Self {
        self.about(Printable(&path.to_string_lossy()))
    }

    /// For `map_err`: attaches the file to an error of the operating system.
    pub(crate) fn io(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |cause| Self::Io { path: path.to_owned(), cause }
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        Self::Fault(Box::new(fault))
    }
}

/// What the specification says of a graph that breaks a rule.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum FaultKind {
    /// An `ERROR_IF` holds: an implementation must refuse the graph.
    Illegal,
    /// A `REQUIRE` or `LEVEL_CHECK` fails: an implementation may do anything.
    Unpredictable,
}

/// A broken rule, and where it was broken.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// Whether the graph is illegal or its result unpredictable.
    pub kind: FaultKind,
    /// The rule's stable name, such as `gather.index_in_range` or `graph.acyclic`.
    pub rule: String,
    /// The operator's name in the specification, unless the graph's structure is at fault.
    pub op: Option<&'static str>,
    /// The name of the operator's first output.
    pub output: Option<String>,
    /// The operator's place in the source model, if the file records it.
    pub location: Option<String>,
    /// The offending values.
    pub message: String,
    pub(crate) line: Option<Arc<SourceLine>>,
    /// Another reason that the graph may seem to break the rule.
    pub(crate) hint: Option<String>,
}

impl Fault {
    /// A fault of the graph's structure, which belongs to no one operator.
    pub(crate) fn of_graph(rule: &str, message: String) -> Self {
        Self {
            kind: FaultKind::Illegal,
            rule: format!("graph.{rule}"),
            op: None,
            output: None,
            location: None,
            message,
            line: None,
            hint: None,
        }
    }

    /// Points at a line of the user's text, which is the location too if there is no other.
    pub(crate) fn on_line(self, line: Option<&Arc<SourceLine>>) -> Self {
        let location = self.location.or_else(|| Some(line?.place()));
        Self { location, line: line.cloned(), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.kind {
            FaultKind::Illegal => "illegal graph:",
            FaultKind::Unpredictable => "unpredictable:",
        })?;
        if let Some(op) = self.op {
            write!(f, " {op}")?;
        }
        if let Some(output) = &self.output {
            write!(f, " {}", Quoted(output))?;
        }
        if let Some(location) = &self.location {
            write!(f, " ({})", Printable(location))?;
        }
        write!(f, "\n  {}  [{}]", self.message, self.rule)?;
        self.line.iter().try_for_each(|line| write!(f, "\n{line}"))?;
        self.hint.iter().try_for_each(|hint| write!(f, "\n{hint}"))
    }
}

/// A place in a user's text. It is displayed as its line, with a caret below.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct SourceLine {
    pub file: Arc<str>,
    pub number: usize,
    pub column: usize,
    /// The line, or a part of it, and the offset of the place in that.
    pub text: String,
    pub caret: usize,
}

impl SourceLine {
    /// `model.mlir:3:8`
    pub fn place(&self) -> String {
        format!("{}:{}:{}", self.file, self.number, self.column)
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (text, number) = (self.text.replace('\t', " "), self.number.to_string());
        let (margin, before) = (number.len() + 2, Printable(&text[..self.caret]).to_string());
        let column = before.chars().count();
        write!(f, "{number:>margin$} | {}\n{:margin$} | {:column$}^", Printable(&text), "", "")
    }
}

impl std::error::Error for Fault {}

/// Text from a user's file, with control characters escaped so that it cannot steer a terminal.
pub(crate) struct Printable<'a>(pub &'a str);

impl fmt::Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.chars().try_for_each(|c| {
            if c.is_control() { write!(f, "{}", c.escape_default()) } else { write!(f, "{c}") }
        })
    }
}

/// A name from a user's file, as messages show it.
pub(crate) struct Quoted<'a>(pub &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "'{}'", Printable(self.0))
    }
}
