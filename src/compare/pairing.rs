//! Finding each tensor's partner.
//!
//! The subject is run from one possible end of a layer to the next. Each tensor is held against the
//! reference's that have its size: first those nearby, and the rest if none of those convinces. A
//! candidate scores by how alike the data is, by whether the same operators lead to it, and by its
//! location. Once a tensor is paired, the run goes on with the partner's values.

use std::collections::{HashMap, HashSet};

use super::coding::Coding;
use super::layers::{Pair, PairedBy, ScaleFrom};
use super::likeness::{ALIKE, Correlator, Likeness, VERY_ALIKE};
use super::network::{Network, Span, Tensors};
use super::sampling::{Centred, Sample, range};
use super::structure::{MOST_NODES, Mismatch, arithmetic, mismatch, shortly_after};
use crate::error::{Error, Result};
use crate::graph::{Origin, ValueId};
use crate::ops::Op;
use crate::tensor::{DType, Tensor};

// What a location adds to a candidate's score, in decibels.
const SAME_OPERATION: f64 = 8.0;
const SAME_LAYER: f64 = 4.0;
/// How many of the best candidates get a closer look.
const SHORTLIST: usize = 8;

pub(super) struct Pairing<'a> {
    subject: &'a Network,
    reference: &'a Network,
    /// The reference's tensors, and the subject's.
    clean: &'a Tensors,
    codes: Tensors,
    correlator: Correlator<'a>,
    /// Whether integers of one type mean the same in both graphs.
    shares_scales: bool,
    /// The reference's tensors that can be partners, in order, with their locations.
    candidates: Vec<(ValueId, Vec<Origin>)>,
    /// The subject's tensors that have not had their turn, the last first, as its own run gave them.
    waiting: Vec<(ValueId, Centred)>,
    pairs: Vec<Pair>,
    /// For each paired tensor, its position among the pairs.
    positions: HashMap<ValueId, usize>,
    /// The partners so far.
    taken: HashSet<ValueId>,
    /// The reference's outputs that are not yet the partner of an output.
    open_outputs: HashSet<ValueId>,
}

/// A tensor of the subject, and the layer that it would end.
struct Step {
    id: ValueId,
    span: Span,
    ops: Vec<Op>,
    /// The partners of the layer's inputs.
    sources: HashSet<ValueId>,
    /// Its position among the graph's outputs.
    output: Option<usize>,
}

struct Candidate {
    id: ValueId,
    /// Its values, from the reference's own run or for the subject's rounded inputs.
    tensor: Tensor,
    likeness: Likeness,
    mismatch: Mismatch,
    location: f64,
    is_same_output: bool,
}

impl Candidate {
    fn score(&self) -> f64 {
        self.likeness.decibels + self.location + f64::from(self.is_same_output)
            - self.mismatch.decibels
    }
}

impl<'a> Pairing<'a> {
    /// `clean` and `codes` are the reference's and the subject's own runs.
    pub fn new(
        subject: &'a Network,
        reference: &'a Network,
        clean: &'a Tensors,
        codes: Tensors,
    ) -> Self {
        let ids = reference.main().inputs.iter().copied().chain(reference.layer_ends());
        let sampled = |id: ValueId| (id, Centred::of(&codes[&id]));
        Self {
            subject,
            reference,
            clean,
            correlator: Correlator::new(subject, reference, clean),
            shares_scales: shares_scales(subject, reference),
            candidates: ids.map(|id| (id, reference.origins(id))).collect(),
            waiting: subject.layer_ends().into_iter().rev().map(sampled).collect(),
            codes,
            pairs: Vec::new(),
            positions: HashMap::new(),
            taken: HashSet::new(),
            open_outputs: reference.main().outputs.iter().copied().collect(),
        }
    }

    /// The pairs of the `inputs`, and then all others.
    pub fn run(mut self, inputs: Vec<Pair>) -> Result<Vec<Pair>> {
        inputs.into_iter().for_each(|pair| self.add(pair));
        let mut done: HashSet<ValueId> = self.positions.keys().copied().collect();
        // For each pair that shows whether the graphs are related: whether it multiplies, and agrees.
        let mut evidence = Vec::new();
        while let Some((id, _)) = self.waiting.pop() {
            let part = self.subject.part(id, |id| done.contains(&id))?;
            let operands: Vec<Tensor> =
                part.span.inputs.iter().map(|id| self.codes[id].clone()).collect();
            self.codes.extend(part.run(&operands)?.map(|tensor| (id, tensor)));
            done.insert(id);
            let step = self.step(id);
            let Some(best) =
                self.shortlist(&step)?.into_iter().find(|found| self.is_acceptable(&step, found))
            else {
                continue;
            };
            if !step.ops.is_empty() || evidence.is_empty() {
                let multiplies = step.ops.iter().any(|op| op.kind().multiplies());
                evidence.push((multiplies, best.likeness.is_beyond_chance(best.tensor.len())));
            }
            let pair = self.pair(id, best);
            self.codes.insert(id, pair.to_own(&self.clean[&pair.partner]));
            self.add(pair);
        }
        self.check_related(&evidence)?;
        Ok(self.pairs)
    }

    fn add(&mut self, pair: Pair) {
        self.positions.insert(pair.own, self.pairs.len());
        self.taken.insert(pair.partner);
        if self.subject.main().outputs.contains(&pair.own) {
            self.open_outputs.remove(&pair.partner);
        }
        self.pairs.push(pair);
    }

    /// Layers without weights agree in any two networks of one design, so they count only if
    /// there are no others.
    fn check_related(&self, evidence: &[(bool, bool)]) -> Result<()> {
        let has_weights = evidence.iter().any(|&(multiplies, _)| multiplies);
        let counted = || evidence.iter().filter(|&&(multiplies, _)| multiplies == has_weights);
        let (agreeing, all) = (counted().filter(|(_, agrees)| *agrees).count(), counted().count());
        if agreeing > 0 && 2 * agreeing >= all {
            return Ok(());
        }
        let is_flat =
            |(id, _): &(ValueId, _)| range(&self.clean[id]).is_none_or(|(low, high)| low == high);
        let computed = self.candidates.iter().filter(|(id, _)| !self.is_input_partner(*id));
        Err(Error::Input(if computed.clone().all(is_flat) {
            "for the first input, every tensor of the more precise side is constant or NaN, so nothing can be paired".into()
        } else {
            format!(
                "the two are not one network, or their inputs do not correspond: {}",
                match all {
                    0 => "no tensor of one resembles any of the other".into(),
                    _ => format!(
                        "only {agreeing} of {all} layers that could be paired give similar values"
                    ),
                }
            )
        }))
    }

    fn is_input_partner(&self, id: ValueId) -> bool {
        self.pairs
            .iter()
            .take_while(|pair| pair.paired_by == PairedBy::Input)
            .any(|pair| pair.partner == id)
    }

    fn step(&self, id: ValueId) -> Step {
        let span = self
            .subject
            .span(id, |id| self.positions.contains_key(&id), usize::MAX)
            .unwrap_or_default();
        Step {
            id,
            ops: arithmetic(self.subject, &span),
            sources: span.inputs.iter().map(|id| self.pairs[self.positions[id]].partner).collect(),
            output: self.subject.main().outputs.iter().position(|&output| output == id),
            span,
        }
    }

    /// Whether the reference's layer that ends in `candidate` would take `id` as an input.
    fn is_given(&self, step: &Step, candidate: ValueId, id: ValueId) -> bool {
        step.sources.contains(&id) || id != candidate && self.taken.contains(&id)
    }

    /// Arrays have no operators to go by, but are mostly recorded in order. So a product that resembles
    /// none is taken to be the next of its size after its inputs.
    fn next_array(&self, step: &Step) -> Option<ValueId> {
        let multiplies = step.ops.last().is_some_and(|op| op.kind().multiplies());
        let last =
            step.sources.iter().max().filter(|_| self.reference.is_arrays() && multiplies)?;
        let mut ids = self.candidates.iter().map(|&(id, _)| id);
        ids.find(|id| {
            id > last
                && !self.taken.contains(id)
                && self.clean[id].len() == self.codes[&step.id].len()
        })
    }

    /// The likeliest partners, the best first. Most are found a few nodes after the layer's inputs, and
    /// only if none there is convincing are all the others tried.
    fn shortlist(&mut self, step: &Step) -> Result<Vec<Candidate>> {
        let mut nearby = shortly_after(self.reference, &step.sources);
        nearby.extend(self.next_array(step));
        nearby.extend(self.reference.main().outputs.iter().filter(|_| step.output.is_some()));
        let is_convincing = |found: &[Candidate]| {
            found.first().is_some_and(|best| {
                best.likeness.decibels >= VERY_ALIKE + 5.0 && best.mismatch.is_slight()
            })
        };
        let best_first = |a: &Candidate, b: &Candidate| b.score().total_cmp(&a.score());
        let mut found = self.scored(step, &nearby, true);
        found.sort_by(best_first);
        if !is_convincing(&found) {
            found.truncate(SHORTLIST);
            for candidate in found.iter_mut().filter(|found| found.mismatch.has_same_inputs) {
                self.try_on_equal_inputs(step, candidate)?;
            }
            found.sort_by(best_first);
        }
        if !is_convincing(&found) {
            found.extend(self.scored(step, &nearby, false));
            found.sort_by(best_first);
        }
        found.truncate(SHORTLIST);
        Ok(found)
    }

    /// The candidates that are `nearby` or else, of the others, those that are most alike.
    fn scored(&mut self, step: &Step, nearby: &HashSet<ValueId>, is_near: bool) -> Vec<Candidate> {
        let (reference, own) = (self.reference, Centred::of(&self.codes[&step.id]));
        let mut alike = Vec::new();
        for (position, (id, _)) in
            self.candidates.iter().enumerate().filter(|(_, (id, _))| nearby.contains(id) == is_near)
        {
            let is_ruled_out = match reference.is_arrays() {
                true => !step.ops.is_empty() && self.taken.contains(id),
                false => step.output.is_some() && !self.open_outputs.contains(id),
            };
            let likeness =
                (!is_ruled_out).then(|| self.correlator.likeness([step.id, *id], &own)).flatten();
            let likeness =
                likeness.filter(|it| is_near || it.decibels >= ALIKE || step.output.is_some());
            alike.extend(likeness.map(|likeness| (position, likeness)));
        }
        if !is_near {
            alike.sort_by(|(_, a), (_, b)| b.decibels.total_cmp(&a.decibels));
            alike.truncate(2 * SHORTLIST);
        }
        let origins = self.subject.origins(step.id);
        let candidate = |(position, likeness): (usize, Likeness)| {
            let (id, their_origins) = &self.candidates[position];
            let agreement = |own: &Origin, other: &Origin| match (
                own.layer == other.layer,
                own.operation == other.operation,
            ) {
                (true, true) => SAME_OPERATION,
                (true, false) => SAME_LAYER,
                (false, _) => 0.0,
            };
            let both =
                origins.iter().flat_map(|own| their_origins.iter().map(move |other| (own, other)));
            let location = both.map(|(own, other)| agreement(own, other)).fold(0.0, f64::max);
            let is_by_order = reference.is_arrays()
                && is_near
                && likeness.decibels < ALIKE
                && !step.sources.contains(id);
            let mismatch =
                if is_by_order { Mismatch::OF_NEXT_ARRAY } else { self.mismatch(step, *id)? };
            let is_same_output =
                step.output.is_some_and(|own| reference.main().outputs.get(own) == Some(id));
            Some(Candidate {
                id: *id,
                tensor: self.clean[id].clone(),
                likeness,
                mismatch,
                location,
                is_same_output,
            })
        };
        alike.into_iter().filter_map(candidate).collect()
    }

    /// `None` if the candidate has nothing to do with the layer's inputs. Outliers can make it alike even so.
    fn mismatch(&self, step: &Step, id: ValueId) -> Option<Mismatch> {
        let reference = self.reference;
        let is_later = |source: &ValueId| reference.position(*source) < reference.position(id);
        match reference.span(id, |input| self.is_given(step, id, input), MOST_NODES) {
            _ if reference.is_arrays() => Some(Mismatch::MOST),
            Some(span) if span.inputs.iter().any(|input| step.sources.contains(input)) => {
                Some(mismatch(&step.ops, &step.sources, reference, &span))
            }
            span => (step.output.is_some() || span.is_none() && step.sources.iter().all(is_later))
                .then_some(Mismatch::MOST),
        }
    }

    /// Where the subject rounds a layer's inputs coarsely, that alone can hide its partner.
    fn try_on_equal_inputs(&self, step: &Step, found: &mut Candidate) -> Result<()> {
        let part = self.reference.part(found.id, |id| self.is_given(step, found.id, id))?;
        let sources = step.span.inputs.iter().map(|id| &self.pairs[self.positions[id]]);
        let rounded: Tensors = sources
            .map(|pair| (pair.partner, pair.to_partner(&self.codes[&pair.own], pair.coding)))
            .collect();
        let inputs: Vec<Tensor> = part.span.inputs.iter().map(|id| rounded[id].clone()).collect();
        if let Some(tensor) = part.run(&inputs)?
            && let Some(likeness) =
                self.correlator.likeness_to([step.id, found.id], &self.codes[&step.id], &tensor)
        {
            (found.tensor, found.likeness) = (tensor, likeness);
        }
        Ok(())
    }

    fn is_acceptable(&mut self, step: &Step, found: &Candidate) -> bool {
        let (decibels, is_slight) = (found.likeness.decibels, found.mismatch.is_slight());
        let (enough, margin) = match found.mismatch.has_same_inputs {
            _ if step.output.is_some() => {
                return !self.reference.is_arrays()
                    || found.likeness.is_beyond_chance(found.tensor.len());
            }
            _ if is_slight && decibels >= ALIKE => return true,
            _ if is_slight => (0.0, 3.0),
            true => (ALIKE, 1.0),
            false if found.mismatch == Mismatch::OF_NEXT_ARRAY => (0.0, 3.0),
            false if self.reference.is_arrays() => (ALIKE, 0.5),
            false => (VERY_ALIKE, 0.0),
        };
        if decibels < enough || range(&self.clean[&found.id]).is_none_or(|(low, high)| low == high)
        {
            return false;
        }
        // A step on the way to the candidate can be quite like it, but the last step is more so. If the
        // operators agree, only a twin can have a better claim, as a key's projection is a query's.
        let is_twin = |later: ValueId| {
            let other = self.subject.span(later, |id| self.positions.contains_key(&id), MOST_NODES);
            other.is_some_and(|other| {
                other.inputs == step.span.inputs && arithmetic(self.subject, &other) == step.ops
            })
        };
        let mut claimants = self.waiting.iter().filter(|(later, _)| !is_slight || is_twin(*later));
        !claimants.any(|(later, sample)| {
            self.correlator
                .likeness([*later, found.id], sample)
                .is_some_and(|other| other.decibels > decibels + margin)
        })
    }

    fn pair(&self, id: ValueId, found: Candidate) -> Pair {
        let Likeness { layout, correlation, decibels } = found.likeness;
        let (codes, partner_coding) = (&self.codes[&id], self.reference.coding(found.id));
        let (low, high) = range(&self.clean[&found.id]).unwrap_or_default();
        let (low, high) = (partner_coding.real(low), partner_coding.real(high));
        let sides = [(self.subject, id), (self.reference, found.id)];
        let (coding, scale_from) = stated_coding(sides, self.shares_scales).unwrap_or_else(|| {
            let sample = Sample::many(codes);
            let reals = self.correlator.reals([id, found.id], &found.tensor, &layout, &sample);
            let (dtype, codes) = (codes.dtype(), sample.of(codes));
            let apparent = Coding::apparent_zero_point(dtype, &codes, &reals);
            let zero_point = self
                .subject
                .zero_points(id)
                .min_by(|a, b| (a - apparent).abs().total_cmp(&(b - apparent).abs()));
            let fitted = Coding::fitted(dtype, zero_point, &codes, &reals);
            (
                fitted.unwrap_or_else(|| Coding::spanning(dtype, zero_point, (low, high))),
                ScaleFrom::Fit,
            )
        });
        Pair {
            own: id,
            partner: found.id,
            layout,
            shapes: [codes.shape().to_vec(), found.tensor.shape().to_vec()],
            coding,
            partner_coding,
            scale_from,
            is_rectified: self.correlator.is_rectified(id) && low < 0.0,
            paired_by: match found.location {
                0.0 if decibels >= ALIKE => PairedBy::Data,
                0.0 => PairedBy::Order,
                _ => PairedBy::Location,
            },
            correlation,
        }
    }
}

/// The coding of the subject's tensor in a pair, unless it has to be fitted.
pub(super) fn stated_coding(
    [(subject, own), (reference, partner)]: [(&Network, ValueId); 2],
    shares_scales: bool,
) -> Option<(Coding, ScaleFrom)> {
    let (coding, theirs) = (subject.coding(own), reference.coding(partner));
    let is_real = theirs.dtype.is_float() || reference.known_scale(partner).is_some();
    let is_quantised = matches!(coding.dtype, DType::Int8 | DType::Int16);
    if is_real && subject.known_scale(own).is_some() {
        Some((coding, ScaleFrom::File))
    } else if is_real && coding.dtype.is_float() {
        Some((coding, ScaleFrom::None))
    } else if !theirs.dtype.is_float()
        && (!is_quantised || shares_scales && coding.dtype == theirs.dtype)
    {
        (!coding.dtype.is_float())
            .then_some((Coding { dtype: coding.dtype, ..theirs }, ScaleFrom::None))
    } else {
        None
    }
}

/// Whether most RESCALEs of the subject have a twin in the reference, as after a small change.
pub(super) fn shares_scales(subject: &Network, reference: &Network) -> bool {
    fn multipliers(network: &Network) -> Vec<&[u8]> {
        let main = network.main();
        let rescales = main.nodes.iter().filter(|node| node.op == Op::Rescale);
        rescales.filter_map(|node| Some(main[node.inputs[1]].constant()?.bytes())).collect()
    }
    let (own, theirs) = (multipliers(subject), HashSet::<&[u8]>::from_iter(multipliers(reference)));
    2 * own.iter().filter(|multiplier| theirs.contains(*multiplier)).count() >= own.len()
}
