//! Choosing tests by what they use.

use super::{Feature, Op};

/// Chooses tests by their operators, profiles and extensions. An empty list chooses them all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// A test must be of one of these operators.
    pub ops: Vec<Op>,
    /// A test must need no profile but these.
    pub profiles: Vec<Feature>,
    /// A test must need one of these and no other; `None` stands for needing no extension.
    pub extensions: Vec<Option<Feature>>,
}

impl Selection {
    pub(crate) fn is_everything(&self) -> bool {
        self.ops.is_empty() && self.profiles.is_empty() && self.extensions.is_empty()
    }
}
