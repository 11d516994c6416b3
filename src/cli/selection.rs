//! The flags that choose tests by what they use, for `test`, `generate` and `fuzz`.

use crate::jobs::{other_ops, parse_dtype, parse_extension_or_none, parse_op, parse_profile};
use crate::ops::{Feature, Op, Selection};
use crate::tensor::DType;

#[derive(clap::Args)]
pub(super) struct SelectionArgs {
    /// Only the tests of this operator
    #[arg(long = "op", value_name = "NAME", value_parser = parse_op, value_delimiter = ',')]
    ops: Vec<Op>,
    /// Only those for this profile: PRO-INT or PRO-FP
    #[arg(long = "profile", value_name = "NAME", value_parser = parse_profile, value_delimiter = ',')]
    profiles: Vec<Feature>,
    /// Only those that need these extensions and no other; "none" adds those that need none
    #[arg(long = "extension", value_name = "NAME", value_parser = parse_extension_or_none, value_delimiter = ',')]
    extensions: Vec<ExtensionOrNone>,
    /// Only graphs that have no operators but these, and constants
    #[arg(long, value_name = "NAME", value_parser = parse_op, value_delimiter = ',')]
    only_ops: Vec<Op>,
    /// No graph that has this operator
    #[arg(long = "exclude-op", value_name = "NAME", value_parser = parse_op, value_delimiter = ',')]
    excluded_ops: Vec<Op>,
    /// No graph that has data of this type, such as int48 or fp8e4m3
    #[arg(long = "exclude-type", value_name = "NAME", value_parser = parse_dtype, value_delimiter = ',')]
    excluded_types: Vec<DType>,
}

/// An alias, since clap would take a spelled-out `Option` for an optional value.
type ExtensionOrNone = Option<Feature>;

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        Selection {
            ops: self.ops.clone(),
            profiles: self.profiles.clone(),
            extensions: self.extensions.clone(),
            excluded_ops: [&self.excluded_ops[..], &other_ops(&self.only_ops)].concat(),
            excluded_types: self.excluded_types.clone(),
        }
    }
}
