//! What a comparison has found.

use std::fmt;

use serde::Serialize;

use super::energy::EXACT;
use super::layers::{PairedBy, ScaleFrom};
use super::reasons::Reason;
use super::sampling::Histogram;
use crate::error::Printable;

/// How many layers the text shows.
const SHOWN: usize = 10;
/// An error of a tenth of the signal, in decibels.
const FAR_OFF_DECIBELS: f64 = 20.0;

/// It is displayed as the command prints it.
#[derive(Serialize)]
pub struct Comparison {
    pub(crate) input_sets: usize,
    pub(crate) outputs: Vec<OutputResult>,
    /// The worst first.
    pub(crate) layers: Vec<LayerResult>,
    pub(crate) unpaired: Vec<String>,
    pub(crate) notes: Vec<String>,
}

#[derive(Serialize)]
pub(crate) struct OutputResult {
    pub tensor: String,
    pub partner: String,
    pub sqnr_db: Option<f64>,
    pub cosine: Option<f64>,
    pub top1: Option<f64>,
    pub top5: Option<f64>,
}

#[derive(Serialize)]
pub(crate) struct LayerResult {
    pub tensor: String,
    pub partner: String,
    pub nodes: Vec<String>,
    pub partner_nodes: Vec<String>,
    pub ops: Vec<&'static str>,
    pub location: Option<String>,
    /// Its place along the network.
    pub position: usize,
    pub sqnr_db: Option<f64>,
    pub local_sqnr_db: Option<f64>,
    pub alone_sqnr_db: Option<f64>,
    pub gain_db: Option<f64>,
    pub reasons: Vec<Reason>,
    pub paired_by: PairedBy,
    pub confidence: &'static str,
    pub correlation: f64,
    pub scale: f64,
    pub zero_point: f64,
    pub scale_from: ScaleFrom,
    pub layout: Option<Transposition>,
    pub elements: u64,
    pub clipped: u64,
    pub codes_used: Option<usize>,
    /// The real values of A's tensor and of B's, for the first input.
    #[serde(skip)]
    pub histograms: [Option<Histogram>; 2],
}

/// The partner, reshaped to `shape` and transposed by `perms`, is in the tensor's order.
#[derive(Serialize)]
pub(crate) struct Transposition {
    pub shape: Vec<usize>,
    pub perms: Vec<usize>,
}

impl Comparison {
    /// How much was compared, and the notes.
    pub(crate) fn extent(&self) -> String {
        let (layers, unpaired, sets) = (self.layers.len(), self.unpaired.len(), self.input_sets);
        let counts = format!("layers: {layers}; unpaired tensors: {unpaired}; input sets: {sets}");
        [&[counts], &self.notes[..]].concat().join("\n")
    }

    /// Whether every output has at least this SQNR. One that could not be measured has not.
    pub(crate) fn reaches(&self, least: Option<f64>) -> bool {
        let reaches = |output: &OutputResult| output.sqnr_db >= least;
        self.outputs.iter().all(reaches)
    }

    /// What `compare --json` prints, for this `--min-sqnr`.
    pub fn to_json(&self, least: Option<f64>) -> serde_json::Value {
        let mut json = serde_json::json!(self);
        json["status"] = if self.reaches(least) { "compared" } else { "below_min_sqnr" }.into();
        json
    }
}

impl LayerResult {
    /// Whether it is far off for another reason than its types' precision. Such a layer can be mended
    /// outright, so it is listed before those that only round.
    pub(super) fn is_faulty(&self) -> bool {
        self.local_sqnr_db.is_some_and(|sqnr| sqnr < FAR_OFF_DECIBELS)
            && self.reasons.iter().any(Reason::is_fault)
    }

    /// Its location or, if it has none, its operators.
    pub fn title(&self) -> String {
        match (&self.location, self.ops.join(" ")) {
            (_, ops) if ops.is_empty() => "input".into(),
            (Some(location), ops) => format!("{ops} in {location}"),
            (None, ops) => ops,
        }
    }
}

fn decibels(value: Option<f64>) -> String {
    match value {
        None => "-".into(),
        Some(EXACT) => "exact".into(),
        Some(value) if value == -EXACT => "-inf".into(),
        Some(value) => format!("{value:.1}"),
    }
}

impl fmt::Display for OutputResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.tensor.is_empty() {
            return write!(f, "B's output {}: A has none like it", Printable(&self.partner));
        }
        write!(f, "output {}: ", Printable(&self.tensor))?;
        match self.sqnr_db {
            None if self.partner.is_empty() => return write!(f, "B has none like it"),
            None => return write!(f, "its partner has no finite value"),
            Some(EXACT) => write!(f, "exact")?,
            sqnr => write!(f, "SQNR {} dB", decibels(sqnr))?,
        }
        self.cosine.iter().try_for_each(|cosine| write!(f, ", cosine {cosine:.4}"))?;
        let mut tops = self.top1.iter().zip(self.top5);
        tops.try_for_each(|(top1, top5)| {
            write!(f, ", top-1 {:.1}%, top-5 {:.1}%", 100.0 * top1, 100.0 * top5)
        })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.outputs.iter().try_for_each(|output| writeln!(f, "{output}"))?;
        let inexact = self.layers.iter().filter(|layer| layer.local_sqnr_db != Some(EXACT));
        let shown: Vec<&LayerResult> = inexact.take(SHOWN).collect();
        if shown.is_empty() {
            writeln!(f, "\nNo layer that was paired adds any error.")?;
        } else {
            writeln!(
                f,
                "\n{:>7} {:>7} {:>7} {:>7}  layer, the worst first",
                "so far", "local", "alone", "gain"
            )?;
        }
        for layer in &shown {
            let [so_far, local, alone, gain] =
                [layer.sqnr_db, layer.local_sqnr_db, layer.alone_sqnr_db, layer.gain_db]
                    .map(decibels);
            let doubt = if layer.confidence == "low" { " (the pairing is unsure)" } else { "" };
            let (tensor, title) = (Printable(&layer.tensor), layer.title());
            writeln!(
                f,
                "{so_far:>7} {local:>7} {alone:>7} {gain:>7}  {tensor}: {}{doubt}",
                Printable(&title)
            )?;
            layer
                .reasons
                .iter()
                .try_for_each(|reason| writeln!(f, "{:35}{}", "", reason.message))?;
        }
        if !shown.is_empty() {
            writeln!(
                f,
                "\nIn dB. so far: the tensor's SQNR. local: that of the layer by itself, on equal inputs."
            )?;
            writeln!(
                f,
                "alone: the output's, if no other layer had an error. gain: its rise, if this one had none."
            )?;
        }
        f.write_str(&self.extent())
    }
}
