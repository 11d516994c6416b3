//! A file's cases and functions, and which of them a run starts in.

use std::collections::{HashMap, HashSet};

use super::cursor::Cursor;
use super::dialect::{VERSION, parse_version};
use super::parse::Parser;
use super::problem::{Parsed, Problem, Source};
use super::tree::{Case, Operation, Role, find};
use crate::error::{Error, Printable, Quoted, Result};
use crate::ops::Version;

/// A case as it was parsed or, if its text is wrong, the functions that it was seen to have.
pub(super) type ParsedCase<'a> = std::result::Result<Case<'a>, (Problem, Vec<(String, usize)>)>;

/// Parses each of the parts that `// -----` separates, as `mlir-opt --split-input-file` does.
pub(super) fn parse_cases(text: &str) -> Vec<ParsedCase<'_>> {
    const MARKER: &str = "// -----";
    let is_marker = |&at: &usize| {
        let before = text[..at].trim_end_matches([' ', '\t']);
        let after = text[at + MARKER.len()..].trim_start_matches([' ', '\t', '\r']);
        // The dumps between passes begin with `// -----// IR Dump`.
        (before.is_empty() || before.ends_with('\n'))
            && (after.is_empty() || after.starts_with('\n') || after.starts_with("//"))
    };
    let markers = memchr::memmem::find_iter(text.as_bytes(), MARKER).filter(is_marker);
    let mut start = 0;
    let parse = |end| {
        let mut parser = Parser::new(Cursor::new(&text[..end], std::mem::replace(&mut start, end)));
        parser.case().map_err(|problem| (problem, parser.functions))
    };
    markers.chain([text.len()]).map(parse).collect()
}

/// A module, or the operations of a case that are in none.
pub(super) struct Module<'a> {
    pub case: &'a Case<'a>,
    pub operations: &'a [Operation<'a>],
    /// The functions that have a body.
    pub functions: HashMap<&'a str, &'a Operation<'a>>,
    /// The version that it or a module around it is stamped with.
    pub version: Option<Version>,
}

impl<'a> Module<'a> {
    /// Appends the module of these `operations` to `all`, and then those within it.
    fn collect(
        case: &'a Case<'a>,
        operations: &'a [Operation<'a>],
        version: Option<Version>,
        all: &mut Vec<Self>,
    ) -> Parsed {
        let mut functions = HashMap::new();
        let of_role =
            |role| operations.iter().filter(move |o| o.role == role && !body(o).is_empty());
        for function in of_role(Role::Function) {
            let name = function.symbol().unwrap_or_default();
            if functions.insert(name, function).is_some() {
                let message = format!("the function {} is defined twice", Quoted(name));
                return Err(Problem::syntax(function.at, message));
            }
        }
        all.push(Self { case, operations, functions, version });
        of_role(Role::Module)
            .try_for_each(|inner| Self::collect(case, body(inner), stamp(inner).or(version), all))
    }

    /// The function that `operation` calls, if it is a call of one that has a body.
    pub fn callee(&self, operation: &Operation) -> Option<&'a Operation<'a>> {
        self.functions.get(operation.symbol().filter(|_| operation.role == Role::Call)?).copied()
    }
}

/// The operations of a function or a module.
pub(super) fn body<'a>(operation: &'a Operation<'a>) -> &'a [Operation<'a>] {
    operation.regions.first().map_or(&[], |region| &region.operations)
}

fn stamp(module: &Operation) -> Option<Version> {
    let target = || find(module.attribute("tosa.target_env")?.entries(), "specification_version");
    let text = module.attribute(VERSION).or_else(|| Some(&target()?.value))?.text()?;
    parse_version(text).filter(|version| version.includes(Version::V1_0))
}

/// Where a run starts.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub module: &'a Module<'a>,
    /// `None` for TOSA operations that stand in no function.
    pub function: Option<&'a Operation<'a>>,
}

/// Something that `--function` can choose.
struct Candidate<'a> {
    name: &'a str,
    at: usize,
    entry: Parsed<Entry<'a>>,
    /// Of several candidates, the only one with the highest rank is the entry.
    rank: Rank,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Eq, Ord)]
struct Rank {
    has_tosa: bool,
    is_never_called: bool,
    is_public: bool,
}

const HIGHEST: Rank = Rank { has_tosa: true, is_never_called: true, is_public: true };

/// The modules of the cases that could be parsed.
pub(super) fn modules<'a>(cases: &'a [ParsedCase<'a>]) -> Parsed<Vec<Module<'a>>> {
    let mut all = Vec::new();
    for case in cases.iter().flatten() {
        Module::collect(case, &case.operations, None, &mut all)?;
    }
    Ok(all)
}

fn candidates_of<'a>(module: &'a Module<'a>) -> Vec<Candidate<'a>> {
    let (mut called, mut has_tosa) = (HashSet::new(), HashSet::new());
    for function in module.functions.values() {
        function.walk(&mut |operation| {
            let callee = module.callee(operation);
            called.extend(callee.map(|callee| callee.at).filter(|&callee| callee != function.at));
            if operation.role == Role::Tosa || callee.is_some() {
                has_tosa.insert(function.at);
            }
        });
    }
    let candidate = |(&name, &function): (&&'a str, &&'a Operation<'a>)| {
        let visibility = function.attribute("sym_visibility").and_then(|word| word.text());
        let rank = Rank {
            has_tosa: has_tosa.contains(&function.at),
            is_never_called: !called.contains(&function.at),
            is_public: visibility != Some("private"),
        };
        Candidate {
            name,
            at: function.at,
            entry: Ok(Entry { module, function: Some(function) }),
            rank,
        }
    };
    let mut operations = module.operations.iter();
    let loose =
        operations.find(|o| o.role == Role::Tosa && !o.is_variable()).map(|first| Candidate {
            name: "",
            at: first.at,
            entry: Ok(Entry { module, function: None }),
            rank: HIGHEST,
        });
    module.functions.iter().map(candidate).chain(loose).collect()
}

/// The function that `wanted` names, as `name` or `name:line`, or else the only one that can be meant.
pub(super) fn choose<'a>(
    source: &Source,
    cases: &'a [ParsedCase<'a>],
    modules: &'a [Module<'a>],
    wanted: Option<&str>,
) -> Result<Entry<'a>> {
    let mut all: Vec<_> = modules.iter().flat_map(candidates_of).collect();
    for (problem, functions) in cases.iter().filter_map(|case| case.as_ref().err()) {
        let named = functions.iter().map(|(name, at)| (&**name, *at));
        let unnamed = functions.is_empty().then(|| ("", problem.at()));
        let broken =
            |(name, at)| Candidate { name, at, entry: Err(problem.clone()), rank: HIGHEST };
        all.extend(named.chain(unnamed).map(broken));
    }
    all.sort_by_key(|candidate| candidate.at);
    let with_line = |one: &Candidate| format!("{}:{}", one.name, source.line_number(one.at));
    let highest = all.iter().map(|candidate| candidate.rank).max();
    let is_chosen = |one: &&Candidate| match wanted.map(|name| name.trim_start_matches('@')) {
        Some(wanted) => one.name == wanted || with_line(one) == wanted,
        None => Some(one.rank) == highest,
    };
    let chosen: Vec<_> = all.iter().filter(is_chosen).collect();

    // Text that is wrong may hide the function that is meant.
    let is_unclear = cases.len() == 1;
    let first_problem = all.iter().find(|candidate| candidate.entry.is_err() && is_unclear);
    if let Some(only) = first_problem.or(chosen.first().copied().filter(|_| chosen.len() == 1)) {
        return only.entry.clone().map_err(|problem| source.error(problem));
    }
    // If every function is called, they call each other, which importing the first will show.
    if wanted.is_none()
        && let Some(first) =
            chosen.first().filter(|first| first.rank.has_tosa && !first.rank.is_never_called)
    {
        return first.entry.clone().map_err(|problem| source.error(problem));
    }
    let file = Printable(source.name());
    let (reason, listed) = match wanted {
        _ if all.is_empty() => {
            return Err(Error::Format(format!(
                "{file}: the text has no function with a body, and no operator of the specification"
            )));
        }
        Some(name) if chosen.is_empty() => {
            (format!("has no function {}", Quoted(name)), all.iter().collect())
        }
        Some(name) => (format!("has {} functions named {}", chosen.len(), Quoted(name)), chosen),
        None => (format!("has {} functions", all.len()), all.iter().collect()),
    };
    let mut uses: HashMap<&str, usize> = HashMap::new();
    all.iter().for_each(|candidate| *uses.entry(candidate.name).or_default() += 1);
    let line = |one: &&Candidate| match uses[one.name] > 1 || one.name.is_empty() {
        true => format!("\n  {}", Printable(&with_line(one))),
        false => format!("\n  {}", Printable(one.name)),
    };
    let list: String = listed.iter().map(line).collect();
    Err(Error::Input(format!("{file} {reason}; choose one with --function:{list}")))
}
