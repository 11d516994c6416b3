//! Which layer is to blame when a graph disagrees with itself about a scale or a zero point.
//!
//! Each layer's coding is tried as the wrong one. A correction is worth the later layers that it
//! mends, and costs one more layer that is taken to be faulty. Where several are worth the same, the
//! one is made that leaves the codes spanning their values best, and the others are named as rivals.

use std::collections::{BTreeMap, BTreeSet};

use super::coding::{Change, Coding};
use super::layers::{Layer, ScaleFrom};
use super::network::Network;
use super::response::{Parabola, Response};
use super::sampling::dot;
use crate::tensor::DType;

// The unit of cost is one layer that is grossly wrong.
/// The cost of blaming a layer: any, one with a coarse table or scalar, and one that is wrong anyway.
const BLAME: f64 = 0.9;
const BLAME_OF_CONSTANT: f64 = 0.5;
const BLAME_OF_WRONG_LAYER: f64 = 0.1;
/// What a correction must mend in one layer for that to count, and in all to be considered.
const MENDS_A_LAYER: f64 = 0.3;
const LEAST_MENDED: f64 = 0.55;
/// Explanations whose costs differ by less cannot be told apart.
const TIE: f64 = 0.35;
/// Corrections are compared on so many layers. Further on, all mend the same.
const WINDOW: usize = 3;
/// The relative error of 20 dB.
const FAR_OFF_ERROR: f64 = 1e-2;

/// How a layer's readers take its tensor, compared with how the layer writes it.
#[derive(Clone, Default)]
pub(super) struct Correction {
    /// By [`Change`].
    steps: [f64; 2],
    /// Other layers in which a wrong scale or zero point would have the same effect.
    pub rivals: BTreeSet<usize>,
}

impl Correction {
    /// How many times too large the codes are.
    pub fn gain(&self) -> f64 {
        pxfm::f_exp(self.steps[Change::Scale as usize])
    }

    /// By how much the codes are too high.
    pub fn offset(&self) -> f64 {
        -self.steps[Change::ZeroPoint as usize].round()
    }

    pub fn apply(&self, written: Coding) -> Coding {
        Coding {
            scale: written.scale * self.gain(),
            zero_point: written.zero_point - self.offset(),
            ..written
        }
    }
}

pub(super) fn can_change(subject: &Network, layer: &Layer, what: Change) -> bool {
    let pair = &layer.pair;
    match (what, pair.scale_from) {
        (Change::Scale, ScaleFrom::Guess) => true,
        (_, ScaleFrom::Fit) if layer.is_input() => false,
        (Change::Scale, ScaleFrom::Fit) => true,
        (Change::ZeroPoint, ScaleFrom::Fit) => {
            pair.coding.dtype == DType::Int8 && !subject.agrees_on_zero_point(pair.own)
        }
        _ => false,
    }
}

/// A correction that would mend something.
struct Proposal {
    layer: usize,
    what: Change,
    step: f64,
    /// The layers that it mends, of which there is at least one.
    mends: BTreeSet<usize>,
    /// By layer, how much it lowers the error's cost, and how much it raises that of the range.
    effects: BTreeMap<usize, [f64; 2]>,
    /// Whether it only refines a correction or a guess, and so blames no further layer.
    is_free: bool,
}

pub(super) struct Blame<'a> {
    pub subject: &'a Network,
    pub layers: &'a [Layer],
    pub responses: &'a [Response],
    /// Each partner's least and greatest value.
    pub ranges: &'a [(f64, f64)],
}

impl Blame<'_> {
    /// Makes the best correction for each run of layers that needs one, and tells whether there was any.
    pub fn correct(&self, corrections: &mut [Correction]) -> bool {
        let disagrees = |response: &Response| response.cost(response.along(&[]).at(0.0)) >= 0.1;
        let Some(last) = self.responses.iter().rposition(disagrees) else { return false };
        let all = (0..last).flat_map(|layer| [(layer, Change::Scale), (layer, Change::ZeroPoint)]);
        let all = all.filter(|&(layer, what)| can_change(self.subject, &self.layers[layer], what));
        let mut open: Vec<Proposal> = all
            .filter_map(|(layer, what)| self.proposal(layer, what, &corrections[layer]))
            .collect();
        let (mut has_changed, mut unsettled) = (false, Vec::new());
        while let Some(first) =
            open.iter().filter_map(|proposal| proposal.mends.first().copied()).min()
        {
            // The proposals for the first layer that needs one, and those that compete with them.
            let of_first = open.iter().filter(|proposal| proposal.mends.contains(&first));
            let mended: BTreeSet<usize> =
                of_first.flat_map(|proposal| &proposal.mends).copied().collect();
            let window: BTreeSet<usize> = mended.iter().copied().take(WINDOW).collect();
            let competes = |proposal: &Proposal| {
                proposal.mends.contains(&first)
                    || proposal.layer <= first && !proposal.mends.is_disjoint(&window)
            };
            let competing: Vec<Proposal> =
                open.extract_if(.., |proposal| competes(proposal)).collect();
            let costs: Vec<_> = competing
                .iter()
                .map(|proposal| (proposal, self.costs(proposal, &window)))
                .collect();
            let best =
                costs.iter().min_by(|(_, a), (_, b)| (a[0] + a[1]).total_cmp(&(b[0] + b[1])));
            let best = best.filter(|(_, [of_errors, of_ranges])| of_errors + of_ranges < 0.0);

            let least = best.map_or(0.0, |(_, [of_errors, _])| *of_errors);
            let tied = costs
                .iter()
                .filter(|(_, [of_errors, _])| *of_errors < least + TIE)
                .map(|(proposal, _)| proposal.layer);
            // With no correction, the layer that disagrees with its inputs keeps the blame.
            let mut rivals: BTreeSet<usize> =
                tied.chain((least + TIE > 0.0).then_some(first)).collect();
            // A scale that only one layer reads may as well be wrong there as where it is written.
            let blamed = best.map_or(first, |(best, _)| best.layer);
            let writers = competing
                .iter()
                .map(|proposal| proposal.layer)
                .filter(|&layer| self.is_only_read_by(layer, first));
            rivals.extend(
                writers
                    .filter(|&writer| blamed == first || blamed == writer)
                    .flat_map(|writer| [writer, first]),
            );
            let Some((best, _)) = best else {
                rivals.remove(&first);
                unsettled.push((first, rivals));
                continue;
            };
            rivals.remove(&best.layer);
            let correction = &mut corrections[best.layer];
            correction.steps[best.what as usize] += best.step;
            correction.rivals.extend(rivals.into_iter().filter(|_| !best.is_free));
            open.retain(|proposal| proposal.mends.is_disjoint(&best.mends));
            has_changed = true;
        }
        for (layer, rivals) in unsettled.into_iter().filter(|_| !has_changed) {
            corrections[layer].rivals.extend(rivals);
        }
        has_changed
    }

    fn is_only_read_by(&self, source: usize, reader: usize) -> bool {
        let readers =
            (0..self.layers.len()).filter(|&layer| self.layers[layer].sources.contains(&source));
        readers.eq([reader])
    }

    /// What a proposal costs by the errors, and by the ranges. Leaving things as they are costs 0.
    fn costs(&self, proposal: &Proposal, window: &BTreeSet<usize>) -> [f64; 2] {
        let mended = proposal.effects.iter().map(|(layer, [mended, _])| {
            if window.contains(layer) { *mended } else { mended.min(0.0) }
        });
        let near = proposal.effects.range(..window.last().copied().unwrap_or_default());
        match proposal.is_free {
            true => [-mended.sum::<f64>() - BLAME, 0.0],
            false => [
                self.blame(proposal) - mended.sum::<f64>(),
                near.map(|(_, [_, range])| range).sum(),
            ],
        }
    }

    fn proposal(&self, layer: usize, what: Change, so_far: &Correction) -> Option<Proposal> {
        // How far each coding moves for a step of 1, and what that does to each layer's error.
        let (mut moves, mut errors) = (BTreeMap::from([((layer, what), 1.0)]), Vec::new());
        for (position, response) in self.responses.iter().enumerate().skip(layer + 1) {
            if response.changes.iter().any(|change| moves.contains_key(change)) {
                let direction: Vec<f64> = response
                    .changes
                    .iter()
                    .map(|change| moves.get(change).copied().unwrap_or(0.0))
                    .collect();
                errors.push((position, response, response.along(&direction)));
                let follows = dot(&response.follows, &direction);
                if response.misfit.is_none() && follows.abs() > 1e-4 {
                    moves.insert((position, Change::Scale), follows);
                }
            }
        }
        let mended = |&(_, response, error): &(usize, &Response, Parabola), step: f64| {
            // The parabolas are only roughly right for a large step, and each errs in its own way.
            let [near, far] = [0.5 * step, 2.5 * step];
            let own_step = error.best_step().max(near.min(far)).min(near.max(far));
            response.cost(error.at(0.0)) - response.cost(error.at(own_step))
        };
        let is_free = self.layers[layer].pair.scale_from == ScaleFrom::Guess
            || so_far.steps[what as usize] != 0.0;
        let (of_one, of_all) = if is_free { (0.1, 0.1) } else { (MENDS_A_LAYER, LEAST_MENDED) };
        let least = if what == Change::Scale { 2e-3 } else { 0.6 };
        let mut steps = errors.iter().map(|entry| (entry, entry.2.best_step()));
        let (_, step) =
            steps.find(|&(entry, step)| step.abs() >= least && mended(entry, step) >= of_one)?;
        let mut effects: BTreeMap<usize, [f64; 2]> =
            errors.iter().map(|entry| (entry.0, [mended(entry, step), 0.0])).collect();
        let mends = effects
            .iter()
            .filter(|(_, [mended, _])| *mended >= of_one)
            .map(|(&layer, _)| layer)
            .collect();
        // A layer with a bias is linear in the inverse of its input's scale, and not in its logarithm.
        let step = match what {
            Change::Scale if step < 0.0 => -pxfm::f_log(1.0 - step.max(-8.0)),
            Change::Scale => step.min(1.0),
            Change::ZeroPoint => step.clamp(-128.0, 128.0),
        };
        for (&(position, what), rate) in &moves {
            let coding = self.layers[position].pair.coding;
            let [new, old] = [coding.changed(what, rate * step), coding]
                .map(|coding| range_cost(coding, self.ranges[position]));
            effects.entry(position).or_default()[1] = new - old;
        }
        let total: f64 = effects.values().map(|[mended, _]| mended).sum();
        (total >= of_all).then_some(Proposal { layer, what, step, mends, effects, is_free })
    }

    fn blame(&self, &Proposal { layer, what, step, .. }: &Proposal) -> f64 {
        let response = &self.responses[layer];
        if response.least_error() > FAR_OFF_ERROR.max(4.0 * response.rounding) {
            return BLAME_OF_WRONG_LAYER;
        }
        // A layer that disagrees with its inputs is paid for already.
        let new_error = if what == Change::Scale { response.error + step * step } else { 1e3 };
        let added = response.cost(new_error) - response.cost(response.error);
        let has_coarse =
            what == Change::Scale && self.subject.has_coarse_constant(&self.layers[layer].own.span);
        added * if has_coarse { BLAME_OF_CONSTANT } else { BLAME }
    }
}

/// Calibration makes the codes just span the values. This is how far from that they are.
fn range_cost(coding: Coding, (low, high): (f64, f64)) -> f64 {
    if !matches!(coding.dtype, DType::Int8 | DType::Int16) {
        return 0.0;
    }
    let (least, greatest) = coding.limits();
    // One input's values often fall short of the range, and seldom go far beyond it.
    let beyond = |value: f64, limit: f64| {
        let share = (value / coding.scale + coding.zero_point - limit) / (greatest - least)
            * limit.signum();
        if share > 0.0 { (2.0 * share).min(1.5) } else { -share }
    };
    // The output of a ReLU has its zero exactly at the least code.
    let weight = if low == 0.0 { 5.0 } else { 1.0 };
    weight * beyond(low.min(0.0), least) + beyond(high.max(0.0), greatest)
}
