//! `tosa-oracle operators`: the operators' own tables, as Markdown or JSON.

use std::collections::HashSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::outcome::{Exit, print, print_json};
use crate::jobs::parse_op;
use crate::ops::spec::RuleKind;
use crate::ops::spec::types::{Combination, TypeRow, members};
use crate::ops::{Feature, Features, Op, Version};
use crate::tensor::DType;

/// List the operators with their types and rules, as Markdown
#[derive(clap::Args)]
pub(super) struct Args {
    /// Only these operators
    #[arg(value_name = "OP", value_parser = parse_op)]
    ops: Vec<Op>,
}

pub(super) fn run(args: &Args, json: bool) -> Result<Exit> {
    let ops = if args.ops.is_empty() { Op::ALL } else { &args.ops };
    if json {
        print_json(&json!({ "operators": ops.iter().map(|&op| to_json(op)).collect::<Vec<_>>() }))?;
    } else {
        print(format_args!(
            "{PREFACE}{}",
            ops.iter().map(|&op| to_markdown(op)).collect::<String>().trim_end()
        ))?;
    }
    Ok(Exit::SUCCESS)
}

const PREFACE: &str = "\
# Operators

`tosa-oracle operators` prints this page from the tables that validation uses.

A row stands for every combination of its types. \"Since\" is 1.0 (as corrected in 1.0.2) or the 1.1
draft. A combination also needs the extension that brings each of its types: EXT-BF16, EXT-FP8E4M3,
EXT-FP8E5M2, EXT-INT64 or EXT-MX-*. A fault gives a rule's name after the operator's, as in
`gather.index_in_range`. Breaking an ERROR_IF makes a graph illegal; breaking a REQUIRE or a
LEVEL_CHECK makes its result unpredictable.
";

const KINDS: [(RuleKind, &str); 3] = [
    (RuleKind::ErrorIf, "ERROR_IF"),
    (RuleKind::Require, "REQUIRE"),
    (RuleKind::LevelCheck, "LEVEL_CHECK"),
];

fn short(version: Version) -> String {
    format!("{}.{}", version.major, version.minor)
}

fn rule_names(op: Op, kind: RuleKind) -> Vec<&'static str> {
    let mut seen = HashSet::new();
    let rules = op.operator().all_rules().into_iter().filter(|rule| rule.kind == kind);
    rules.map(|rule| rule.name).filter(|name| seen.insert(*name)).collect()
}

fn to_json(op: Op) -> Value {
    let operator = op.operator();
    let names = |features: Features| features.iter().map(Feature::name).collect::<Vec<_>>();
    let row_json = |row: &TypeRow, types: Combination| {
        let needs = row.needs(&types);
        let types: Vec<_> = types.iter().map(|dtype| dtype.map(DType::name)).collect();
        json!({
            "types": types, "since": short(row.since),
            "profiles": names(needs.profiles()), "extensions": names(needs.extensions()),
        })
    };
    let rows = operator
        .types
        .iter()
        .flat_map(|row| row.combinations().into_iter().map(move |types| row_json(row, types)));
    let rules = KINDS.iter().flat_map(|&(kind, label)| {
        rule_names(op, kind)
            .into_iter()
            .map(move |name| json!({ "name": op.rule_name(name), "kind": label }))
    });
    json!({
        "name": op.name(), "chapter": op.chapter(), "type_names": operator.type_names,
        "rows": rows.collect::<Vec<_>>(), "rules": rules.collect::<Vec<_>>(),
    })
}

fn to_markdown(op: Op) -> String {
    let operator = op.operator();
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let head: Vec<_> =
        ["Since", "Needs"].iter().chain(operator.type_names).map(|&name| name.to_owned()).collect();
    let mut text =
        format!("\n## {op}\n\n{}{}", line(head.clone()), line(vec!["---".into(); head.len()]));
    for row in operator.types {
        let types = row.sets.iter().map(|&types| {
            members(types)
                .map(|dtype| dtype.map_or("none", DType::name))
                .collect::<Vec<_>>()
                .join(", ")
        });
        text += &line(
            [short(row.since), row.needs(&[]).to_string()].into_iter().chain(types).collect(),
        );
    }
    text += "\n";
    for (kind, label) in KINDS {
        let names = rule_names(op, kind);
        if !names.is_empty() {
            text += &format!("- {label}: `{}`\n", names.join("`, `"));
        }
    }
    text
}
