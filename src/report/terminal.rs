//! The report in a terminal.

use super::Report;
use super::tally::Tally;
use crate::error::Printable;
use crate::suite::{NotRun, Record};

/// How many of the last lines that a back end printed are shown. The stored reports have more.
const OUTPUT_LINES: usize = 5;
/// How many of the tests that were not run the summary names.
const NOT_RUN_NAMED: usize = 5;
/// How many causes, and how many fixed tests, it names.
const LINES_LISTED: usize = 30;

/// What is to be said of a test that did not pass.
pub(crate) fn details(Record { id, outcome, repeat, .. }: &Record) -> String {
    let mut lines =
        vec![format!("{} {}", outcome.status.name().to_uppercase(), Printable(&id.name))];
    lines.extend(outcome.reason.lines().map(|line| format!("  {}", Printable(line))));
    lines.extend(last_lines(&outcome.backend_output));
    lines.extend(repeat.iter().map(|command| format!("  repeat: {}", Printable(command))));
    lines.join("\n")
}

pub(crate) fn not_run(NotRun { id, reason }: &NotRun) -> String {
    format!("NOT RUN {}: {}", Printable(&id.name), Printable(reason))
}

/// The end of what a back end printed.
pub(crate) fn last_lines(output: &str) -> impl Iterator<Item = String> {
    let lines = output.lines().skip(output.lines().count().saturating_sub(OUTPUT_LINES));
    lines.map(|line| format!("  | {:.200}", Printable(line).to_string()))
}

/// The first tests that were not run, the causes of new failures, the fixed tests, a line for each
/// profile and extension, and one for the whole.
pub(crate) fn summary(report: &Report) -> String {
    let features = Tally::by_feature(&report.tests).into_iter().map(|(name, tally)| {
        let name = Printable(name).to_string();
        let (verdict, passed, total) = (report.conformance(tally), tally.passed, tally.total());
        let open = match tally.unpredictable {
            0 => String::new(),
            count => format!("; {count} may give any result"),
        };
        format!("{name:18} {verdict:14} {passed:6} of {total} passed{open}\n")
    });
    let gap = report.gap().map(|gap| format!(" (partial: {gap})")).unwrap_or_default();
    let on_cpu = match report.tests.iter().filter(|t| !t.outcome.fallback_nodes.is_empty()).count()
    {
        0 => String::new(),
        count => format!("; {count} left nodes to the CPU, which the JSON report names"),
    };
    let known = match report.known {
        0 => String::new(),
        count => format!("; the baseline lists {count} of those that did not pass"),
    };
    let changed = report.changed.map(|count| format!("; {count} changed")).unwrap_or_default();
    let new_causes = report.causes.iter().filter(|group| group.known < group.count);
    let lists = [
        first_lines("NOT RUN", NOT_RUN_NAMED, report.not_run.iter().map(not_run)),
        first_lines("CAUSES", LINES_LISTED, new_causes.map(ToString::to_string)),
        first_lines(
            "FIXED",
            LINES_LISTED,
            report.fixed.iter().map(|n| format!("FIXED {}", Printable(n))),
        ),
    ];
    format!(
        "{}{} in {:.1} s{gap}{on_cpu}{changed}{known}",
        lists.into_iter().chain(features).collect::<String>(),
        report.tally,
        report.seconds
    )
}

/// The first `most` entries of a list, each on its own line, and how many more there are.
fn first_lines(list: &str, most: usize, mut entries: impl Iterator<Item = String>) -> String {
    let lines: String = entries.by_ref().take(most).map(|entry| entry + "\n").collect();
    match entries.count() {
        0 => lines,
        count => format!("{lines}{list} {count} more, which the reports name\n"),
    }
}
