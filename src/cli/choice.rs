//! The flags that choose tests by what they use, for `test` and `generate`.

use super::args::{parse_extension, parse_profile};
use super::operators::parse_op;
use crate::ops::{Feature, Op};

#[derive(clap::Args)]
pub(super) struct ChoiceArgs {
    /// Only the tests of this operator
    #[arg(long = "op", value_name = "NAME", value_parser = parse_op, value_delimiter = ',')]
    pub ops: Vec<Op>,
    /// Only those for this profile: PRO-INT or PRO-FP
    #[arg(long = "profile", value_name = "NAME", value_parser = parse_profile, value_delimiter = ',')]
    pub profiles: Vec<Feature>,
    /// Only those that need these extensions and no other; "none" adds those that need none
    #[arg(long = "extension", value_name = "NAME", value_parser = parse_extension_or_none, value_delimiter = ',')]
    pub extensions: Vec<ExtensionOrNone>,
}

/// An alias, since clap would take a spelled-out `Option` for an optional value.
type ExtensionOrNone = Option<Feature>;

fn parse_extension_or_none(text: &str) -> Result<ExtensionOrNone, String> {
    if text.eq_ignore_ascii_case("none") { Ok(None) } else { parse_extension(text).map(Some) }
}
