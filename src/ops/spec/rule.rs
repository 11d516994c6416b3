//! Rules: the specification's `ERROR_IF`s, `REQUIRE`s and `LEVEL_CHECK`s, under stable names.

use crate::error::{Error, FaultKind};

/// Which of the specification's three checks a rule is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RuleKind {
    ErrorIf,
    Require,
    LevelCheck,
}

/// A condition that a node must meet. The name says what must hold; users see it after the
/// operator's, as in `gather.index_in_range`, and it never changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Rule {
    pub name: &'static str,
    pub kind: RuleKind,
}

impl Rule {
    pub const fn error_if(name: &'static str) -> Self {
        Self { name, kind: RuleKind::ErrorIf }
    }

    pub const fn require(name: &'static str) -> Self {
        Self { name, kind: RuleKind::Require }
    }

    pub const fn level_check(name: &'static str) -> Self {
        Self { name, kind: RuleKind::LevelCheck }
    }

    pub const fn verdict(self) -> FaultKind {
        match self.kind {
            RuleKind::ErrorIf => FaultKind::Illegal,
            RuleKind::Require | RuleKind::LevelCheck => FaultKind::Unpredictable,
        }
    }

    #[cold]
    pub fn broken(self, message: String) -> Stop {
        Stop::Broken(Box::new(Violation { rule: self, message }))
    }
}

/// A broken rule, with the offending values. The graph adds the node's identity.
#[derive(Debug)]
pub(crate) struct Violation {
    pub rule: Rule,
    pub message: String,
}

/// Why checking or evaluating a node ended early.
#[derive(Debug)]
pub(crate) enum Stop {
    Broken(Box<Violation>),
    /// The next check needs a value or shape that is known only at run time.
    Unknown,
    /// Something outside the node failed, such as a block that it called.
    Failed(Box<Error>),
}

impl Stop {
    /// Says at which element of the output a rule was broken.
    #[cold]
    pub fn at(mut self, shape: &[usize], offset: usize) -> Self {
        if let Self::Broken(violation) = &mut self {
            let index = crate::tensor::index_of(shape, offset);
            violation.message = format!("output{index:?}: {}", violation.message);
        }
        self
    }
}

impl From<Error> for Stop {
    fn from(error: Error) -> Self {
        Self::Failed(Box::new(error))
    }
}

pub(crate) type Checked<T = ()> = Result<T, Stop>;

/// Returns with `$rule` broken, and the formatted message, unless `$holds`.
macro_rules! ensure {
    ($rule:expr, $holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($rule.broken(format!($($message)+)));
        }
    };
}
pub(crate) use ensure;
