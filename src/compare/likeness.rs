//! How alike the data of two tensors is.

use std::collections::HashMap;
use std::rc::Rc;

use super::layout::Layout;
use super::network::{Network, Tensors};
use super::sampling::{Centred, Sample};
use crate::graph::ValueId;
use crate::numeric::to_decibels;
use crate::tensor::Tensor;

/// From here on the data speaks for a pair: the correlation is 0.87.
pub(super) const ALIKE: f64 = 6.0;
/// From here on it outweighs the operators.
pub(super) const VERY_ALIKE: f64 = 20.0;
/// Past this, the operators and the order choose among equals.
const MOST_ALIKE: f64 = 80.0;

/// How one of the reference's tensors is like one of the subject's, in the best layout.
pub(super) struct Likeness {
    pub layout: Layout,
    pub correlation: f64,
    /// The SQNR that the best scale and offset would give.
    pub decibels: f64,
}

impl Likeness {
    pub fn is_beyond_chance(&self, elements: usize) -> bool {
        // Any two pairs of numbers correlate fully.
        self.decibels >= VERY_ALIKE && elements != 2
            || self.correlation >= (2.5 / (elements as f64).sqrt()).max(0.5)
    }
}

/// Holds the subject's tensors against the reference's, whose samples it keeps.
pub(super) struct Correlator<'a> {
    subject: &'a Network,
    reference: &'a Network,
    clean: &'a Tensors,
    samples: HashMap<(ValueId, Layout, bool), Rc<Centred>>,
}

impl<'a> Correlator<'a> {
    pub fn new(subject: &'a Network, reference: &'a Network, clean: &'a Tensors) -> Self {
        Self { subject, reference, clean, samples: HashMap::new() }
    }

    /// Arrays need not include a ReLU's output, but a tensor that has no negative codes includes it.
    pub fn is_rectified(&self, id: ValueId) -> bool {
        let coding = self.subject.coding(id);
        self.reference.is_arrays() && coding.zero_point == coding.limits().0
    }

    /// The real values of a tensor like `candidate`, as they compare with those of `id`.
    pub fn reals(
        &self,
        [id, candidate]: [ValueId; 2],
        tensor: &Tensor,
        layout: &Layout,
        sample: &Sample,
    ) -> Vec<f64> {
        let (coding, is_rectified) = (self.reference.coding(candidate), self.is_rectified(id));
        let reals = sample.through(tensor, layout).into_iter().map(|code| coding.real(code));
        reals.map(|real| if is_rectified { real.max(0.0) } else { real }).collect()
    }

    /// Of [a few](Centred::of) codes and the reference's own tensor, if their sizes are equal.
    pub fn likeness(
        &mut self,
        ids @ [id, candidate]: [ValueId; 2],
        own: &Centred,
    ) -> Option<Likeness> {
        let tensor = &self.clean[&candidate];
        let mut samples = std::mem::take(&mut self.samples);
        let found = self.best(ids, own, |layout| {
            let made = || {
                Rc::new(Centred::new(self.reals(ids, tensor, layout, &Sample::few(tensor.len()))))
            };
            Rc::clone(
                samples
                    .entry((candidate, layout.clone(), self.is_rectified(id)))
                    .or_insert_with(made),
            )
        });
        self.samples = samples;
        found
    }

    /// Of the subject's `codes`, and `other` in the place of the reference's own tensor.
    pub fn likeness_to(
        &self,
        ids: [ValueId; 2],
        codes: &Tensor,
        other: &Tensor,
    ) -> Option<Likeness> {
        let sample = Sample::many(codes);
        let own = Centred::new(sample.of(codes));
        self.best(ids, &own, |layout| {
            Rc::new(Centred::new(self.reals(ids, other, layout, &sample)))
        })
    }

    fn best(
        &self,
        [id, candidate]: [ValueId; 2],
        own: &Centred,
        mut sample: impl FnMut(&Layout) -> Rc<Centred>,
    ) -> Option<Likeness> {
        let are_floats = self.subject.main()[id].dtype.is_float()
            && self.reference.main()[candidate].dtype.is_float();
        let bounded = |error: f64| match -to_decibels(error) {
            decibels if decibels > 0.0 => decibels.min(MOST_ALIKE),
            _ => 0.0,
        };
        let mut best: Option<Likeness> = None;
        let (from, to) = (self.reference.shape(candidate), self.subject.shape(id));
        // Whoever reads two outputs of one shape takes them in one order.
        let are_outputs = self.subject.main().outputs.contains(&id)
            && self.reference.main().outputs.contains(&candidate);
        for layout in Layout::all(from, to).into_iter().take(if are_outputs && from == to {
            1
        } else {
            usize::MAX
        }) {
            let other = sample(&layout);
            let correlation = own.correlation(&other);
            let mut decibels = bounded(1.0 - correlation.max(0.0).powi(2));
            // No scale is fitted between floats, so x and x / 8 are not the same there.
            if are_floats {
                decibels = (decibels + bounded(own.relative_error(&other, correlation))) / 2.0;
            }
            // Between layouts that are both unlike, chance is not to decide.
            if best.as_ref().is_none_or(|best| decibels > best.decibels + 0.5) {
                best = Some(Likeness { layout, correlation, decibels });
            }
        }
        best
    }
}
