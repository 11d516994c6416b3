//! A suite's report as one HTML page.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Result, Write};

use askama::Template;

use super::Report;
use super::tally::Tally;
use crate::suite::{Record, Status};
use crate::tensor::DType;

/// Tests, each with its position in the report, which is its anchor.
type Tests<'a> = Vec<(usize, &'a Record)>;

#[derive(Template)]
#[template(path = "suite.html")]
struct Page<'a> {
    report: &'a Report,
    features: Vec<(&'a str, Tally)>,
    matrix: Matrix<'a>,
    sections: Vec<Section<'a>>,
    /// Names, by reason.
    not_run: BTreeMap<&'a str, Vec<&'a str>>,
}

/// A row for each operator, and a column for each type.
struct Matrix<'a> {
    dtypes: Vec<&'a str>,
    rows: Vec<(&'a str, Vec<Cell>)>,
}

#[derive(Default)]
struct Cell {
    tally: Tally,
    /// The position of the first test with the worst status, unless all passed.
    worst_test: Option<usize>,
}

/// The tests of one status.
struct Section<'a> {
    status: Status,
    tests: Tests<'a>,
}

impl Report {
    pub fn write_html(&self, out: &mut impl Write) -> Result<()> {
        let mut not_run: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
        for test in &self.not_run {
            not_run.entry(&test.reason).or_default().push(&test.id.name);
        }
        let page = Page {
            report: self,
            features: Tally::by_feature(&self.tests),
            matrix: Matrix::of(&self.tests),
            sections: Section::all(&self.tests),
            not_run,
        };
        page.write_into(out)
    }
}

impl Page<'_> {
    /// The CSS class of the verdict on some of the tests.
    fn class(&self, tally: &Tally) -> &'static str {
        let best = if self.report.interrupted { Status::Inconclusive } else { Status::Passed };
        tally.worst().max(best).name()
    }
}

impl<'a> Matrix<'a> {
    fn of(tests: &'a [Record]) -> Self {
        let mut cells: BTreeMap<(&str, &str), Tests> = BTreeMap::new();
        for (position, test) in tests.iter().enumerate() {
            let key = (&*test.info.operator, &*test.info.dtype);
            cells.entry(key).or_default().push((position, test));
        }
        let operators: BTreeSet<&str> = cells.keys().map(|key| key.0).collect();
        let dtypes: BTreeSet<_> =
            cells.keys().map(|key| (DType::from_name(key.1), key.1)).collect();
        let label = |name: &'a str| if name.is_empty() { "unknown" } else { name };
        let row = |operator| {
            let cell = |dtype| cells.get(&(operator, dtype)).map(Cell::of).unwrap_or_default();
            (label(operator), dtypes.iter().map(|&(_, dtype)| cell(dtype)).collect())
        };
        Self {
            dtypes: dtypes.iter().map(|&(_, dtype)| label(dtype)).collect(),
            rows: operators.into_iter().map(row).collect(),
        }
    }
}

impl Cell {
    fn of(tests: &Tests) -> Self {
        let tally = Tally::of(tests.iter().map(|&(_, test)| test));
        let worst = tests.iter().find(|(_, test)| test.outcome.status == tally.worst());
        let worst_test = worst.filter(|_| tally.passed < tally.total()).map(|test| test.0);
        Self { tally, worst_test }
    }
}

impl<'a> Section<'a> {
    fn all(tests: &'a [Record]) -> Vec<Self> {
        let section = |status| {
            let tests = tests.iter().enumerate().filter(|(_, test)| test.outcome.status == status);
            Self { status, tests: tests.collect() }
        };
        let order = [Status::Failed, Status::Inconclusive, Status::Unpredictable, Status::Skipped];
        order.into_iter().map(section).filter(|section| !section.tests.is_empty()).collect()
    }

    fn is_open(&self) -> bool {
        self.status == Status::Failed && self.tests.len() <= 20
    }
}
