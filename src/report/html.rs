//! The report as one HTML page, with no script and nothing to fetch.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Result, Write};

use super::Report;
use super::markup::{Escaped, write_head};
use super::tally::Tally;
use crate::suite::{Record, Status};
use crate::tensor::DType;

/// The tests of each operator and type, with their positions in the report.
type Cells<'a> = BTreeMap<(&'a str, &'a str), Vec<(usize, &'a Record)>>;

impl Report {
    pub fn write_html(&self, out: &mut impl Write) -> Result<()> {
        write_head(out, "TOSA conformance report")?;
        self.write_heading(out)?;
        self.write_features(out)?;
        self.write_matrix(out)?;
        for status in [Status::Failed, Status::Inconclusive, Status::Unpredictable, Status::Skipped]
        {
            self.write_details(out, status)?;
        }
        self.write_not_run(out)?;
        writeln!(out, "</html>")
    }

    /// The class and the words of the verdict on some of the tests.
    fn verdict(&self, tally: Tally) -> (&'static str, &'static str) {
        let least = if self.interrupted { Status::Inconclusive } else { Status::Passed };
        (tally.worst().max(least).name(), self.conformance(tally))
    }

    fn write_not_run(&self, out: &mut impl Write) -> Result<()> {
        let mut by_reason: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for test in &self.not_run {
            by_reason.entry(&test.reason).or_default().push(&test.id.name);
        }
        if !by_reason.is_empty() {
            writeln!(out, "<h2>{} not run</h2>", self.not_run.len())?;
        }
        by_reason.iter().try_for_each(|(reason, names)| {
            writeln!(out, "<p>{}</p>\n<pre>{}</pre>", Escaped(reason), Escaped(&names.join("\n")))
        })
    }

    fn write_heading(&self, out: &mut impl Write) -> Result<()> {
        let (class, verdict) = self.verdict(self.tally);
        writeln!(
            out,
            r#"<h1>TOSA conformance report <span class="badge {class}">{verdict}</span></h1>"#
        )?;
        writeln!(
            out,
            "<p><code>{}</code></p>\n<p>{}</p>",
            Escaped(&self.implementation),
            self.tally
        )?;
        if let Some(gap) = self.gap() {
            writeln!(out, r#"<p><span class="badge inconclusive">Partial: {gap}.</span></p>"#)?;
        }
        let (version, seconds) = (Escaped(&self.oracle_version), self.seconds);
        writeln!(out, r#"<p class="note">Judged by tosa-oracle {version} in {seconds:.1} s.</p>"#)
    }

    fn write_features(&self, out: &mut impl Write) -> Result<()> {
        writeln!(out, "<h2>Profiles and extensions</h2>")?;
        writeln!(
            out,
            r#"<p class="note">On the tests that were run. A profile's are those that need no extension.</p>"#
        )?;
        let head = Status::ALL.map(|status| format!("<th>{}</th>", status.name())).concat();
        writeln!(out, "<table>\n<thead><tr><th></th><th>status</th>{head}</tr></thead>")?;
        for (name, tally) in Tally::by_feature(&self.tests) {
            let counts =
                Status::ALL.map(|status| format!("<td>{}</td>", tally.count(status))).concat();
            let (name, (class, verdict)) = (Escaped(name), self.verdict(tally));
            writeln!(
                out,
                r#"<tr><th>{name}</th><td class="word {class}">{verdict}</td>{counts}</tr>"#
            )?;
        }
        writeln!(out, "</table>")
    }

    fn write_matrix(&self, out: &mut impl Write) -> Result<()> {
        let mut cells = Cells::new();
        for (position, test) in self.tests.iter().enumerate() {
            cells
                .entry((&test.subject.operator, &test.subject.dtype))
                .or_default()
                .push((position, test));
        }
        let operators: BTreeSet<&str> = cells.keys().map(|key| key.0).collect();
        let dtypes: BTreeSet<_> =
            cells.keys().map(|key| (DType::from_name(key.1), key.1)).collect();
        let label =
            |name: &str| if name.is_empty() { "unknown".into() } else { Escaped(name).to_string() };
        writeln!(out, "<h2>Operators and types</h2>")?;
        writeln!(
            out,
            r#"<p class="note">Tests passed, out of those run, by the type of the operator's data.</p>"#
        )?;
        let head: String =
            dtypes.iter().map(|&(_, dtype)| format!("<th>{}</th>", label(dtype))).collect();
        writeln!(out, "<table>\n<thead><tr><th></th>{head}</tr></thead>")?;
        for operator in operators {
            let row: String =
                dtypes.iter().map(|&(_, dtype)| cell(cells.get(&(operator, dtype)))).collect();
            writeln!(out, "<tr><th>{}</th>{row}</tr>", label(operator))?;
        }
        writeln!(out, "</table>")
    }

    fn write_details(&self, out: &mut impl Write, status: Status) -> Result<()> {
        let (count, class) = (self.tally.count(status), status.name());
        if count > 0 {
            writeln!(out, "<h2>{count} {class}</h2>")?;
        }
        let open = if status == Status::Failed && count <= 20 { " open" } else { "" };
        for (position, test) in
            self.tests.iter().enumerate().filter(|(_, test)| test.outcome.status == status)
        {
            // The anchor is inside, so that following a link to it opens the details.
            writeln!(
                out,
                r#"<details{open}><summary><code>{}</code></summary>"#,
                Escaped(&test.id.name)
            )?;
            writeln!(out, r#"<pre id="test-{position}">{}</pre>"#, Escaped(&test.outcome.reason))?;
            for (title, text) in [
                ("The back end printed", Some(&test.outcome.backend_output)),
                ("To repeat", test.repeat.as_ref()),
            ] {
                if let Some(text) = text.filter(|text| !text.is_empty()) {
                    writeln!(out, r#"<p class="note">{title}:</p><pre>{}</pre>"#, Escaped(text))?;
                }
            }
            writeln!(out, "</details>")?;
        }
        Ok(())
    }
}

/// A cell of the matrix, which links to the first of its worst tests.
fn cell(tests: Option<&Vec<(usize, &Record)>>) -> String {
    let Some(tests) = tests else { return "<td></td>".into() };
    let tally = Tally::of(tests.iter().map(|&(_, test)| test));
    let (class, passed, total) = (tally.worst().name(), tally.passed, tally.total());
    match tests.iter().find(|(_, test)| passed < total && test.outcome.status == tally.worst()) {
        Some((position, _)) => {
            format!(
                r##"<td class="{class}" title="{tally}"><a href="#test-{position}">{passed}/{total}</a></td>"##
            )
        }
        None => format!(r#"<td class="{class}">{passed}/{total}</td>"#),
    }
}
