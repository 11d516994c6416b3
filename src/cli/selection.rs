//! The flags that choose tests by what they use, for `test` and `generate`.

use crate::jobs::{parse_extension_or_none, parse_op, parse_profile};
use crate::ops::{Feature, Op, Selection};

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
}

/// An alias, since clap would take a spelled-out `Option` for an optional value.
type ExtensionOrNone = Option<Feature>;

impl SelectionArgs {
    pub fn selection(&self) -> Selection {
        let Self { ops, profiles, extensions } = self;
        Selection { ops: ops.clone(), profiles: profiles.clone(), extensions: extensions.clone() }
    }
}
