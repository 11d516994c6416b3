//! A diagnosis as one HTML page.

use std::io::{Result, Write};
use std::slice;

use askama::Template;

use super::DiagnosisReport;
use crate::diagnose::{Conclusion, NodeRef, Place};
use crate::verify::{OutputJudgement, Verdict};

// The edges of the bar chart, in its own units.
const LEFT: f64 = 50.0;
const WIDTH: f64 = 1000.0;
const BOTTOM: f64 = 170.0;
/// The labels of its scale, by the error's share of the bound.
const TICKS: &[(f64, &str)] = &[(1e-6, "0"), (1e-3, "0.001"), (1.0, "bound"), (1e3, "1000+")];

#[derive(Template)]
#[template(path = "diagnosis.html")]
struct Page<'a> {
    report: &'a DiagnosisReport,
    bars: Vec<Bar<'a>>,
}

struct Bar<'a> {
    tensor: &'a OutputJudgement,
    class: &'static str,
    x: f64,
    y: f64,
    width: f64,
}

impl DiagnosisReport {
    pub fn write_html(&self, out: &mut impl Write) -> Result<()> {
        Page { report: self, bars: bars(&self.diagnosis.tensors) }.write_into(out)
    }
}

impl Page<'_> {
    /// The CSS class of the verdict.
    fn class(&self) -> &'static str {
        match self.report.diagnosis.verdict {
            Conclusion::Pass => "passed",
            Conclusion::Fail => "failed",
            Conclusion::Unpredictable | Conclusion::Inconclusive => "inconclusive",
        }
    }
}

/// The scale is logarithmic, from a millionth of the bound to a thousand times it.
fn y_of(share: f64) -> f64 {
    BOTTOM - 4.0 - 17.0 * (pxfm::f_log10(share).clamp(-6.0, 3.0) + 6.0)
}

fn bars(tensors: &[OutputJudgement]) -> Vec<Bar<'_>> {
    let step = ((WIDTH - LEFT) / tensors.len() as f64).min(40.0);
    let width = (step * 0.8).max(0.5);
    let bars = tensors.iter().enumerate().map(|(i, tensor)| {
        let (class, share) = match tensor.verdict {
            Verdict::Pass => ("right", tensor.share()),
            Verdict::Fail => ("wrong", tensor.share().max(1.0)),
            _ => ("unknown", 1.0),
        };
        Bar { tensor, class, x: LEFT + step * i as f64, y: y_of(share), width }
    });
    bars.collect()
}

/// The nodes around the fault from top to bottom, each row with its CSS class.
fn rows(place: &Place) -> Vec<(&'static str, &[NodeRef])> {
    let [before, after] = &place.neighbours;
    let mut rows = vec![("", &before[..])];
    for node in &place.nodes {
        let class = if node.output == place.node.output { "failed" } else { "inconclusive" };
        rows.push((class, slice::from_ref(node)));
    }
    rows.push(("", after));
    rows.retain(|(_, nodes)| !nodes.is_empty());
    rows
}
