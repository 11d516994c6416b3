//! Choosing tests by what they use.

use super::{Feature, Op};
use crate::tensor::DType;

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
    /// A test's graph must have none of these operators.
    pub excluded_ops: Vec<Op>,
    /// A test's graph must have no data of these types. Operands such as zero points do not count.
    pub excluded_types: Vec<DType>,
}

impl Selection {
    pub(crate) fn is_everything(&self) -> bool {
        self.ops.is_empty()
            && self.profiles.is_empty()
            && self.extensions.is_empty()
            && !self.has_exclusions()
    }

    pub(crate) fn has_exclusions(&self) -> bool {
        !(self.excluded_ops.is_empty() && self.excluded_types.is_empty())
    }
}
