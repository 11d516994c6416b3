//! The names by which users choose operators, profiles, extensions, levels, versions and sizes.

use std::ops::RangeInclusive;

use crate::ops::spec::Kind;
use crate::ops::{Feature, Level, Op, Version};
use crate::tensor::DType;

const MOST_NODES: usize = 2000;

pub fn parse_level(text: &str) -> Result<Level, String> {
    match text.to_ascii_lowercase().as_str() {
        "8k" | "eightk" => Ok(Level::EightK),
        "none" => Ok(Level::None),
        _ => Err("expected 8k or none".into()),
    }
}

pub fn parse_version(text: &str) -> Result<Version, String> {
    match text {
        "1.0" => Ok(Version::V1_0),
        "1.1" => Ok(Version::V1_1),
        _ => Err("expected 1.0 or 1.1".into()),
    }
}

/// A number of bytes. Its unit, if it has one, is binary: `1K` is 1024.
pub fn parse_size(text: &str) -> Result<u64, String> {
    let size = parse_size::Config::new().with_binary().parse_size(text);
    size.map_err(|_| "expected a number of bytes, K, M, G or T".into())
}

/// One of the names that the command line takes for `T`.
pub fn parse_name<T: clap::ValueEnum>(text: &str) -> Result<T, String> {
    T::from_str(text, true).map_err(|_| {
        let values = T::value_variants().iter().filter_map(T::to_possible_value);
        let mut names: Vec<_> = values.map(|value| value.get_name().to_owned()).collect();
        let last = names.pop().unwrap_or_default();
        format!("expected {} or {last}", names.join(", "))
    })
}

pub fn parse_op(text: &str) -> Result<Op, String> {
    Op::from_name(text).ok_or_else(|| {
        let nearest = nearest(text, Op::ALL.iter().map(|op| op.name()));
        format!("there is no such operator; the nearest are {}", nearest[..3].join(", "))
    })
}

/// The operators to exclude so that only these, and constants, are left. None if `only` is empty.
pub fn other_ops(only: &[Op]) -> Vec<Op> {
    let is_other = |op: &Op| !only.is_empty() && !only.contains(op) && op.kind() != Kind::Constant;
    Op::ALL.iter().copied().filter(is_other).collect()
}

pub fn parse_dtype(text: &str) -> Result<DType, String> {
    DType::from_name(text).ok_or_else(|| {
        let names: Vec<_> = DType::ALL.iter().map(|dtype| dtype.name()).collect();
        format!("expected one of {}", names.join(", "))
    })
}

/// The number of a graph's nodes: `N`, or `LEAST-MOST`.
pub fn parse_nodes(text: &str) -> Result<RangeInclusive<usize>, String> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    match (least.parse(), most.parse()) {
        (Ok(least @ 1..), Ok(most @ ..=MOST_NODES)) if least <= most => Ok(least..=most),
        _ => Err(format!("expected N or LEAST-MOST, from 1 to {MOST_NODES}")),
    }
}

pub fn parse_extension_or_none(text: &str) -> Result<Option<Feature>, String> {
    if text.eq_ignore_ascii_case("none") { Ok(None) } else { parse_extension(text).map(Some) }
}

pub fn parse_profile(text: &str) -> Result<Feature, String> {
    parse_feature(text, true)
}

pub fn parse_extension(text: &str) -> Result<Feature, String> {
    parse_feature(text, false)
}

fn parse_feature(text: &str, is_profile: bool) -> Result<Feature, String> {
    let is_wanted = |feature: &Feature| feature.is_profile() == is_profile;
    Feature::from_name(text).filter(is_wanted).ok_or_else(|| {
        let names = Feature::ALL.iter().copied().filter(is_wanted).map(Feature::name);
        format!("expected one of {}", nearest(text, names).join(", "))
    })
}

/// The specification's `names`, those most like `text` first.
fn nearest<'a>(text: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let (text, mut names) = (text.to_ascii_uppercase(), names.collect::<Vec<_>>());
    let likeness = |name: &str| strsim::sorensen_dice(&text, name) + strsim::jaro(&text, name);
    names.sort_by(|a, b| likeness(b).total_cmp(&likeness(a)));
    names
}
