//! From the sums of a comparison to its result.

use std::collections::{BTreeSet, HashSet};

use super::{Comparer, Totals};
use crate::compare::effect::Runs;
use crate::compare::energy::{EXACT, Energy};
use crate::compare::layers::{Isolated, PairedBy, ScaleFrom};
use crate::compare::network::{Network, Span, Tensors, keeps_codes};
use crate::compare::reasons::{Explainer, Reason};
use crate::compare::result::{Comparison, LayerResult, OutputResult, Transposition};
use crate::compare::sampling::Histogram;
use crate::compare::structure::arithmetic;
use crate::error::{Quoted, Result};
use crate::graph::ValueId;
use crate::ops::Op;
use crate::ops::spec::Kind;

/// For how many of the locally worst layers `alone_sqnr_db` is measured, and `gain_db` for the worst
/// of those. Each takes about one run of a graph.
const FOLLOWED: usize = 32;
const REPAIRED: usize = 5;
/// A layer that is so many decibels better than the output is not followed.
const HARMLESS: f64 = 40.0;

impl Comparer {
    /// The result for the input sets so far.
    pub fn finish(&self) -> Result<Comparison> {
        let main = self.subject.main();
        let outputs: Vec<usize> = main.outputs.iter().filter_map(|&id| self.layer_of(id)).collect();
        let only_moves: Vec<bool> =
            (0..self.layers.len()).map(|position| self.only_moves(position)).collect();
        let mut runs = Vec::new();
        for inputs in &self.kept {
            let [codes, clean] = self.run(inputs)?;
            runs.push(Runs {
                layers: &self.layers,
                outputs: &outputs,
                only_moves: &only_moves,
                clean,
                codes,
            });
        }

        let Runs { codes, clean, .. } = &runs[0];
        let rounded = self.rounded(clean);
        let noise = self
            .totals
            .iter()
            .map(|Totals { local, .. }| local.all.relative(local.rounding + local.clipping));
        let input_noise = self.reference.is_arrays().then(|| noise.collect());
        let explainer = Explainer {
            subject: &self.subject,
            layers: &self.layers,
            rounded: &rounded,
            clean,
            input_noise,
        };
        let mut layers = Vec::new();
        for (position, (layer, totals)) in self.layers.iter().zip(&self.totals).enumerate() {
            let is_exact = totals.local.all.sqnr().is_none_or(|sqnr| sqnr > 100.0);
            if !(is_exact && (only_moves[position] || layer.is_input())) {
                let reasons =
                    explainer.reasons(position, &totals.local, &self.corrections[position])?;
                layers.push(self.layer_result(position, reasons, [codes, clean]));
            }
        }
        drop(rounded);
        // A layer that seems faulty may only have been given wrong inputs by an unsure pairing.
        let tier = |layer: &LayerResult| {
            (!layer.is_faulty(), layer.is_faulty() && self.follows_unsure(layer.position, 2))
        };
        let least_first = |value: Option<f64>| (value.unwrap_or(f64::INFINITY) * 1e6) as i64;
        layers.sort_by_key(|layer| (tier(layer), least_first(layer.local_sqnr_db)));
        if !self.reference.is_arrays() && !outputs.is_empty() {
            let worst_output = outputs
                .iter()
                .filter_map(|&output| self.totals[output].so_far.sqnr())
                .fold(EXACT, f64::min);
            let matters = |layer: &&LayerResult| {
                layer.local_sqnr_db.is_some_and(|sqnr| {
                    worst_output < EXACT && sqnr < EXACT.min(worst_output.max(0.0) + HARMLESS)
                })
            };
            let inexact = layers.iter().take(FOLLOWED).take_while(matters).count();
            self.measure_alone(&mut layers[..inexact], &runs)?;
            layers[..inexact].sort_by_key(|layer| {
                (tier(layer), least_first(layer.alone_sqnr_db.or(layer.local_sqnr_db)))
            });
            measure_gains(&mut layers[..inexact.min(REPAIRED)], &runs)?;
        }

        let paired: HashSet<_> = self.layers.iter().map(|layer| layer.pair.own).collect();
        let unpaired = self.subject.layer_ends().into_iter().filter(|id| !paired.contains(id));
        Ok(Comparison {
            input_sets: self.input_sets,
            outputs: self.output_results(),
            layers,
            unpaired: unpaired.map(|id| main[id].name.clone()).collect(),
            notes: self.notes(),
        })
    }

    /// Whether one of the last few layers before this one hardly resembles its partner.
    fn follows_unsure(&self, position: usize, depth: usize) -> bool {
        let is_unsure = |&source: &usize| {
            self.layers[source].pair.correlation < 0.6 || self.follows_unsure(source, depth - 1)
        };
        depth > 0 && self.layers[position].sources.iter().any(is_unsure)
    }

    fn only_moves(&self, position: usize) -> bool {
        let (layer, main) = (&self.layers[position], self.subject.main());
        let mut nodes = layer.own.span.nodes.iter().map(|&position| &main.nodes[position]);
        !layer.is_input()
            && nodes.all(|node| {
                keeps_codes(node) && node.op != Op::Clamp && node.op.kind() != Kind::Gather
            })
    }

    fn measure_alone(&self, layers: &mut [LayerResult], runs: &[Runs]) -> Result<()> {
        let mut errors = vec![Some(vec![Energy::default(); runs[0].outputs.len()]); layers.len()];
        for run in runs {
            let rounded = self.rounded(&run.clean);
            for (layer, errors) in layers.iter().zip(&mut errors) {
                let isolated = Isolated::run(&self.layers, layer.position, &rounded, &run.clean)?;
                let Some((isolated, sums)) = isolated.zip(errors.as_mut()) else { continue };
                if !run.with_only(layer.position, &isolated, sums)? {
                    *errors = None;
                }
            }
        }
        layers.iter_mut().zip(errors).for_each(|(layer, errors)| {
            layer.alone_sqnr_db = errors.and_then(|errors| least_sqnr(&errors))
        });
        Ok(())
    }

    /// The subject's and the reference's, as A's and B's.
    fn in_order<T>(&self, [own, theirs]: [T; 2]) -> [T; 2] {
        if self.is_swapped { [theirs, own] } else { [own, theirs] }
    }

    fn names(&self, position: usize) -> [String; 2] {
        let pair = &self.layers[position].pair;
        self.in_order([
            self.subject.main()[pair.own].name.clone(),
            self.reference.main()[pair.partner].name.clone(),
        ])
    }

    fn layer_of(&self, id: ValueId) -> Option<usize> {
        self.layers.iter().position(|layer| layer.pair.own == id)
    }

    /// The subject's outputs, and then those of the reference that none of them stands for.
    fn output_results(&self) -> Vec<OutputResult> {
        let (main, other) = (self.subject.main(), self.reference.main());
        let result = |names: [&str; 2], totals: &Totals| {
            let ([tensor, partner], [top1, top5]) =
                (self.in_order(names.map(String::from)), totals.agreement.shares());
            OutputResult {
                tensor,
                partner,
                sqnr_db: totals.so_far.sqnr(),
                cosine: totals.so_far.cosine(),
                top1,
                top5,
            }
        };
        let (mut results, mut open) = (Vec::new(), other.outputs.clone());
        for &id in &main.outputs {
            results.push(match self.layer_of(id) {
                Some(position) => {
                    let partner = self.layers[position].pair.partner;
                    open.retain(|&id| id != partner);
                    result([&main[id].name, &other[partner].name], &self.totals[position])
                }
                None => result([&main[id].name, ""], &Totals::default()),
            });
        }
        results
            .extend(open.into_iter().map(|id| result(["", &other[id].name], &Totals::default())));
        results
    }

    fn layer_result(
        &self,
        position: usize,
        reasons: Vec<Reason>,
        [codes, clean]: [&Tensors; 2],
    ) -> LayerResult {
        let (layer, totals, main) =
            (&self.layers[position], &self.totals[position], self.subject.main());
        let pair = &layer.pair;
        // Where nothing tells which of several layers has a wrong scale, the entry covers them all.
        let covered = self.corrections[position]
            .rivals
            .iter()
            .chain([&position])
            .map(|&position| &self.layers[position]);
        let [nodes, partner_nodes] = self.in_order([
            outputs_of(&self.subject, covered.clone().map(|layer| &layer.own.span)),
            outputs_of(&self.reference, covered.map(|layer| &layer.other.span)),
        ]);
        let own_nodes = || layer.own.span.nodes.iter().map(|&position| &main.nodes[position]);
        let mut ops = arithmetic(&self.subject, &layer.own.span);
        if ops.is_empty() {
            ops.extend(self.subject.writer(pair.own).map(|node| node.op));
        }
        // A table is made in the lowering, so its partner's location says more than its own.
        let chief = own_nodes().rev().find(|node| ops.contains(&node.op));
        let located =
            [chief.filter(|node| node.op != Op::Table), self.reference.writer(pair.partner), chief];
        let [tensor, partner] = self.names(position);
        let layout = if self.is_swapped { pair.layout.inverse() } else { pair.layout.clone() };
        LayerResult {
            tensor,
            partner,
            nodes,
            partner_nodes,
            ops: ops.iter().take(4).map(|op| op.name()).collect(),
            location: located.into_iter().flatten().find_map(|node| node.short_location()),
            position,
            sqnr_db: totals.so_far.sqnr(),
            local_sqnr_db: totals.local.all.sqnr(),
            alone_sqnr_db: None,
            gain_db: None,
            reasons,
            paired_by: pair.paired_by,
            confidence: match (pair.paired_by, pair.correlation) {
                (PairedBy::Input, _) | (PairedBy::Location, 0.87..) | (PairedBy::Data, 0.98..) => {
                    "high"
                }
                (PairedBy::Location | PairedBy::Data, _) => "medium",
                (PairedBy::Order, _) => "low",
            },
            correlation: pair.correlation,
            scale: pair.coding.scale,
            zero_point: pair.coding.zero_point,
            scale_from: pair.scale_from,
            layout: (!layout.is_reshape())
                .then_some(Transposition { shape: layout.shape, perms: layout.perms }),
            elements: totals.local.all.elements,
            clipped: totals.local.clipped,
            codes_used: totals.local.codes_used(),
            histograms: self.in_order([
                Histogram::of(&codes[&pair.own])
                    .map(|histogram| histogram.mapped(|code| pair.coding.real(code))),
                Histogram::of(&clean[&pair.partner])
                    .map(|histogram| histogram.mapped(|code| pair.partner_coding.real(code))),
            ]),
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.is_swapped {
            notes.push(
                "B is the less precise, so the errors, scales and reasons are its own.".into(),
            );
        }
        if self.reference.is_arrays() {
            notes.push("Arrays cannot be run again, so a local error includes the rounding of the layer's inputs.".into());
        }
        for pair in self
            .layers
            .iter()
            .map(|layer| &layer.pair)
            .filter(|pair| pair.scale_from == ScaleFrom::Guess)
        {
            let (name, scale) =
                (Quoted(&self.subject.main()[pair.own].name), pair.coding.scale as f32);
            notes.push(format!("No file gives the scale of input {name}. It was estimated as {scale}; a .pte has the true one."));
        }
        let (main, other) = (self.subject.main(), self.reference.main());
        for (role, own, theirs) in
            [("input", &main.inputs, &other.inputs), ("output", &main.outputs, &other.outputs)]
        {
            for (place, position) in
                own.iter().enumerate().filter_map(|(place, &id)| Some((place, self.layer_of(id)?)))
            {
                let (pair, [a, b]) = (&self.layers[position].pair, self.names(position));
                let (a, b) = (Quoted(&a), Quoted(&b));
                if theirs.get(place).is_some_and(|&id| id != pair.partner) {
                    notes.push(format!("A's {role} {a} is taken to be B's {b}, which has another place among the {role}s."));
                }
                if !pair.layout.is_reshape() && pair.shapes[0] == pair.shapes[1] {
                    notes.push(format!("A's {role} {a} is taken to be B's {b} transposed, though their shapes are equal."));
                }
            }
        }
        notes
    }
}

fn measure_gains(layers: &mut [LayerResult], runs: &[Runs]) -> Result<()> {
    let mut now = vec![Energy::default(); runs[0].outputs.len()];
    for run in runs {
        for (&output, error) in run.outputs.iter().zip(&mut now) {
            let pair = &run.layers[output].pair;
            error.add_pair(pair, &run.codes[&pair.own], &run.clean[&pair.partner]);
        }
    }
    for layer in layers {
        let (mut errors, mut is_whole) = (vec![Energy::default(); now.len()], true);
        for run in runs {
            is_whole &= run.without(layer.position, &mut errors)?;
        }
        layer.gain_db = least_sqnr(&errors)
            .zip(least_sqnr(&now))
            .filter(|_| is_whole)
            .map(|(new, old)| new - old);
    }
    Ok(())
}

fn least_sqnr(outputs: &[Energy]) -> Option<f64> {
    outputs.iter().filter_map(Energy::sqnr).reduce(f64::min)
}

fn outputs_of<'a>(network: &Network, spans: impl Iterator<Item = &'a Span>) -> Vec<String> {
    let (main, positions) =
        (network.main(), spans.flat_map(|span| &span.nodes).collect::<BTreeSet<_>>());
    positions
        .into_iter()
        .flat_map(|&position| &main.nodes[position].outputs)
        .map(|&id| main[id].name.clone())
        .collect()
}
