//! Checks that generated tests pass, or break their rule, on both executors.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::GenerateJob;
use super::breaking::custom;
use super::case::{Case, CaseKind};
use super::purpose::Purpose;
use super::values::is_varied;
use crate::exec::{Cpu, Options, Reference};
use crate::ops::{Op, Version};
use crate::verify::{Verdict, judge};

/// The rules that no test trips, with the reason.
const UNTRIPPED: [(&[&str], &str); 3] = [
    (&["argmax.index_fits_output", "argmin.index_fits_output"], "an axis of 2^31 elements"),
    (&["const.whole_blocks"], "no block-scaled tensor has a part of a block"),
    (&["const.max_tensor_size"], "a constant of 2 GiB"),
];

fn executors() -> [Options; 2] {
    let options = Options::default();
    [options.clone().with_executor(Reference::new()), options.with_executor(Cpu::new(2))]
}

fn operators() -> impl Iterator<Item = Op> {
    Op::ALL.iter().copied()
}

#[test]
fn valid_cases_give_the_same_bits_on_both_executors() {
    let [reference, cpu] = executors();
    let mut cases: Vec<_> = operators().flat_map(|op| Case::valid(op, Version::V1_0)).collect();
    let released: BTreeSet<String> = cases.iter().map(|case| case.name.clone()).collect();
    assert_eq!(released.len(), cases.len(), "two tests share a name");
    let draft = operators().flat_map(|op| Case::valid(op, Version::V1_1));
    cases.extend(draft.filter(|case| !released.contains(&case.name)));
    let problem = |(position, case): (usize, &Case)| {
        let CaseKind::Valid(request) = &case.kind else { unreachable!() };
        // The larger cases take most of the time, and a sample of them is enough.
        let is_small = matches!(
            request.purpose,
            Purpose::Least | Purpose::Plain | Purpose::Special | Purpose::Folded | Purpose::Dynamic
        );
        if !is_small && position % 11 != 0 {
            return None;
        }
        let test = match case.make(1, &reference) {
            Ok(test) => test.unwrap(),
            Err(error) => return Some(format!("{}: {error}", case.name)),
        };
        let outputs = test.outputs.unwrap();
        if request.purpose == Purpose::Plain
            && !outputs.iter().take(1).all(|output| is_varied(output, &request.types))
        {
            return Some(format!("{}: the output shows nothing", case.name));
        }
        (test.test_graph.run(&cpu).ok() != Some(outputs))
            .then(|| format!("{}: cpu differs", case.name))
    };
    let problems: Vec<String> = cases.par_iter().enumerate().filter_map(problem).collect();
    assert!(problems.is_empty(), "{}", problems.join("\n"));
}

#[test]
fn every_rule_is_tripped_on_both_executors() {
    let cases: Vec<_> = [Version::V1_0, Version::V1_1]
        .into_iter()
        .flat_map(|version| operators().flat_map(move |op| Case::broken(op, version)))
        .collect();
    let executors = executors();
    let trip = |case: &Case| {
        let CaseKind::Broken(rule, requests) = &case.kind else { unreachable!() };
        let test = case.make(1, &executors[0]).unwrap()?;
        let name = requests[0].op.rule_name(rule.name);
        for options in &executors {
            let error = test.test_graph.run(options).expect_err(&case.name);
            let fault = error.fault().unwrap_or_else(|| panic!("{}: {error}", case.name));
            assert_eq!((&fault.rule, fault.kind), (&name, rule.verdict()), "{}", case.name);
        }
        Some(name)
    };
    let tripped: BTreeSet<String> = cases.par_iter().filter_map(trip).collect();
    let all = operators().flat_map(|op| {
        op.operator().all_rules().into_iter().map(move |rule| op.rule_name(rule.name))
    });
    let built_in = custom::OPERATORS.iter().flat_map(|(_, rules)| *rules);
    let all = all.chain(built_in.map(|rule| Op::Custom.rule_name(rule.name)));
    let missed: Vec<String> = all.filter(|name| !tripped.contains(name)).collect();
    let excused: Vec<&str> = UNTRIPPED.iter().flat_map(|(rules, _why)| *rules).copied().collect();
    assert_eq!(missed, excused);
}

#[test]
fn random_graphs_give_the_same_bits_on_both_executors_and_can_be_judged() {
    let [reference, cpu] = executors();
    let count = std::env::var("RANDOM_GRAPHS").map_or(300, |count| count.parse().unwrap());
    let requests = [Version::V1_0, Version::V1_1]
        .map(|version| GenerateJob { version, ..GenerateJob::default() }.graph_request());
    (0..count).into_par_iter().for_each(|number: usize| {
        let case = Case::random(number, &requests[usize::from(number % 5 == 4)]);
        let test = case.make(1, &reference).unwrap().unwrap();
        let outputs = test.test_graph.run(&cpu).unwrap();
        assert_eq!(Some(&outputs), test.outputs.as_ref(), "{}", case.name);
        let judgement =
            judge(&test.test_graph.graph, &test.test_graph.inputs, &outputs, None, &cpu).unwrap();
        assert_eq!(judgement.verdict, Verdict::Pass, "{}: {judgement}", case.name);
    });
}
