//! A diagnosis as one HTML page, with no script and nothing to fetch.

use std::io::{Result, Write};

use super::DiagnosisReport;
use super::markup::{Escaped, write_head};
use crate::diagnose::{Conclusion, NodeRef, Place, WrongElements};
use crate::verify::{OutputJudgement, Verdict};

/// The width of the figures, in their own units.
const WIDTH: f64 = 1000.0;

impl DiagnosisReport {
    pub fn write_html(&self, out: &mut impl Write) -> Result<()> {
        let diagnosis = &self.diagnosis;
        let class = match diagnosis.verdict {
            Conclusion::Pass => "passed",
            Conclusion::Fail => "failed",
            Conclusion::Unpredictable | Conclusion::Inconclusive => "inconclusive",
        };
        write_head(out, "TOSA diagnosis")?;
        writeln!(
            out,
            r#"<h1>TOSA diagnosis <span class="badge {class}">{}</span></h1>"#,
            self.verdict()
        )?;
        writeln!(out, "<p>{}</p>", Escaped(&diagnosis.summary))?;
        diagnosis.notes.iter().try_for_each(|note| writeln!(out, "<p>{}</p>", Escaped(note)))?;
        let (test, implementation, runs) =
            (Escaped(&self.test), Escaped(&self.implementation), diagnosis.backend_runs);
        writeln!(
            out,
            r#"<p class="note"><code>{test}</code> on <code>{implementation}</code>, in {runs} runs.</p>"#
        )?;
        if !diagnosis.tensors.is_empty() {
            write_shares(out, &diagnosis.tensors)?;
        }
        diagnosis.fault.iter().try_for_each(|place| write_place(out, place))?;
        if !diagnosis.backend_output.is_empty() {
            writeln!(
                out,
                "<h2>The back end printed</h2>\n<pre>{}</pre>",
                Escaped(&diagnosis.backend_output)
            )?;
        }
        if let Some((folder, size)) = self.reproducer.as_ref().zip(self.reproducer_size()) {
            writeln!(out, "<h2>Reproducer</h2>\n<p><code>{}</code>: {size}.</p>", Escaped(folder))?;
            self.repeat
                .iter()
                .try_for_each(|command| writeln!(out, "<pre>{}</pre>", Escaped(command)))?;
        }
        writeln!(out, "</html>")
    }
}

/// A bar for each tensor, on a logarithmic scale from a millionth of its bound to a thousand times it.
fn write_shares(out: &mut impl Write, tensors: &[OutputJudgement]) -> Result<()> {
    const LEFT: f64 = 50.0;
    const BOTTOM: f64 = 170.0;
    let y_of = |share: f64| BOTTOM - 4.0 - 17.0 * (pxfm::f_log10(share).clamp(-6.0, 3.0) + 6.0);
    writeln!(out, "<h2>Each node's error, as a share of its bound</h2>")?;
    writeln!(
        out,
        r#"<p class="note">In the order of the network. An exact result has no error, or an infinite one. Yellow has no verdict. Point at a bar for its tensor.</p>"#
    )?;
    writeln!(out, r#"<svg viewBox="0 0 {WIDTH} 175" role="img">"#)?;
    let step = ((WIDTH - LEFT) / tensors.len() as f64).min(40.0);
    for (i, tensor) in tensors.iter().enumerate() {
        let (class, share) = match tensor.verdict {
            Verdict::Pass => ("right", tensor.share()),
            Verdict::Fail => ("wrong", tensor.share().max(1.0)),
            _ => ("unknown", 1.0),
        };
        let (x, y, width) = (LEFT + step * i as f64, y_of(share), (step * 0.8).max(0.5));
        write!(
            out,
            r#"<rect class="{class}" x="{x:.2}" y="{y:.1}" width="{width:.2}" height="{:.1}">"#,
            BOTTOM - y
        )?;
        writeln!(out, "<title>{}</title></rect>", Escaped(&tensor.to_string()))?;
    }
    for (share, label) in [(1e-6, "0"), (1e-3, "0.001"), (1.0, "bound"), (1e3, "1000+")] {
        let y = y_of(share);
        writeln!(out, r#"<text x="0" y="{:.1}">{label}</text>"#, y + 4.0)?;
        if share == 1.0 {
            writeln!(out, r#"<line x1="{LEFT}" x2="{WIDTH}" y1="{y:.1}" y2="{y:.1}"/>"#)?;
        }
    }
    writeln!(out, "</svg>")
}

fn write_place(out: &mut impl Write, place: &Place) -> Result<()> {
    writeln!(
        out,
        "<h2>The fault: {} <code>{}</code></h2>",
        place.node.op,
        Escaped(&place.node.output)
    )?;
    let [before, after] = &place.neighbours;
    let card = |node: &NodeRef, class: &str| {
        let location = node
            .location
            .as_deref()
            .map(|at| format!(r#"<br><span class="note">{}</span>"#, Escaped(at)));
        let (output, result, location) =
            (Escaped(&node.output), Escaped(&node.result), location.unwrap_or_default());
        format!(
            r#"<div class="node {class}"><b>{}</b> <code>{output}</code> {result}{location}</div>"#,
            node.op
        )
    };
    let row = |nodes: &[NodeRef]| nodes.iter().map(|node| card(node, "")).collect::<String>();
    let group = place.nodes.iter().map(|node| {
        card(node, if node.output == place.node.output { "failed" } else { "inconclusive" })
    });
    let rows =
        [row(before)].into_iter().chain(group).chain([row(after)]).filter(|row| !row.is_empty());
    let rows: Vec<_> = rows.map(|row| format!(r#"<div class="row">{row}</div>"#)).collect();
    writeln!(out, "{}", rows.join("\n<div class=\"row note\">↓</div>\n"))?;
    place
        .judgement
        .iter()
        .try_for_each(|judged| writeln!(out, "<pre>{}</pre>", Escaped(&judged.to_string())))?;
    place.wrong_elements.iter().try_for_each(|map| write_map(out, map))
}

fn write_map(
    out: &mut impl Write,
    WrongElements { positions, channels, cells }: &WrongElements,
) -> Result<()> {
    writeln!(out, "<h2>The wrong elements</h2>")?;
    writeln!(
        out,
        r#"<p class="note">{channels} channels across, and {positions} positions down. The redder, the more are wrong.</p>"#
    )?;
    let (rows, columns) = (cells.len(), cells[0].len());
    let height = (24 * rows).min(256);
    writeln!(
        out,
        r#"<svg class="map" viewBox="0 0 {columns} {rows}" height="{height}" preserveAspectRatio="none" role="img">"#
    )?;
    for (y, row) in cells.iter().enumerate() {
        for (x, share) in row.iter().enumerate().filter(|(_, share)| **share > 0.0) {
            write!(
                out,
                r#"<rect class="wrong" x="{x}" y="{y}" width="1" height="1" opacity="{:.2}"/>"#,
                0.25 + 0.75 * share
            )?;
        }
    }
    writeln!(out, "\n</svg>")
}
