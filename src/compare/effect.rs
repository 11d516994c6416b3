//! What one layer's error does to the outputs.

use super::coding::Coding;
use super::energy::Energy;
use super::layers::{Isolated, Layer, Pair};
use super::network::Tensors;
use super::sampling::for_each;
use crate::error::Result;
use crate::tensor::{DType, Tensor};

/// Both graphs' runs on one input.
pub(super) struct Runs<'a> {
    pub layers: &'a [Layer],
    /// The layers that are outputs.
    pub outputs: &'a [usize],
    /// For each layer, whether its nodes only move codes.
    pub only_moves: &'a [bool],
    pub clean: Tensors,
    pub codes: Tensors,
}

impl Runs<'_> {
    fn clean_partner(&self, position: usize) -> Tensor {
        self.clean[&self.layers[position].pair.partner].clone()
    }

    /// Adds the outputs of the reference, had it the error of one layer of the subject. Tells whether
    /// it could be run so.
    pub fn with_only(
        &self,
        position: usize,
        isolated: &Isolated,
        errors: &mut [Energy],
    ) -> Result<bool> {
        let pair = &self.layers[position].pair;
        let actual = pair.to_partner(&isolated.codes, pair.coding);
        let mut changed = vec![None; self.layers.len()];
        let coding = pair.partner_coding;
        changed[position] = Some(shifted(
            (&self.clean_partner(position), coding),
            &isolated.exact,
            &actual,
            coding,
        ));
        for (later, layer) in self.layers.iter().enumerate().skip(position + 1) {
            if layer.sources.iter().any(|&source| changed[source].is_some()) {
                let input = |source: usize| {
                    changed[source].clone().unwrap_or_else(|| self.clean_partner(source))
                };
                let Some(output) = layer.run_other(self.layers, &self.clean, input)? else {
                    return Ok(false);
                };
                changed[later] = Some(output);
            }
        }
        for (&output, error) in self.outputs.iter().zip(errors) {
            let (exact, coding) =
                (self.clean_partner(output), self.layers[output].pair.partner_coding);
            error.add((changed[output].as_ref().unwrap_or(&exact), coding), (&exact, coding));
        }
        Ok(true)
    }

    /// Adds the outputs of the subject, were one layer exact. Tells whether it could be run so.
    ///
    /// Codes cannot hold that layer's values. So a layer that reads them is run on the nearest codes,
    /// and its output is moved by as much as the exact values move the reference's.
    pub fn without(&self, position: usize, errors: &mut [Energy]) -> Result<bool> {
        let mut codes: Vec<Tensor> =
            self.layers.iter().map(|layer| self.codes[&layer.pair.own].clone()).collect();
        let (mut exact, mut has_changed) =
            (vec![None::<Tensor>; codes.len()], vec![false; codes.len()]);
        for (later, layer) in self.layers.iter().enumerate().skip(position) {
            has_changed[later] =
                later == position || layer.sources.iter().any(|&source| has_changed[source]);
            if !has_changed[later] {
                continue;
            }
            let pair = &layer.pair;
            let rounded = |source: usize| {
                let Pair { coding, .. } = self.layers[source].pair;
                self.layers[source].pair.to_partner(&codes[source], coding)
            };
            let unrounded =
                |source: usize| exact[source].clone().unwrap_or_else(|| rounded(source));
            let reads_exact = layer.sources.iter().any(|&source| exact[source].is_some());
            if later == position || reads_exact && self.only_moves[later] {
                let Some(output) = layer.run_other(self.layers, &self.clean, unrounded)? else {
                    return Ok(false);
                };
                codes[later] = pair.to_own(&output);
                exact[later] = Some(output);
                continue;
            }
            let Some(mut output) = layer.run_own(|source| codes[source].clone())? else {
                return Ok(false);
            };
            if reads_exact {
                let from = layer.run_other(self.layers, &self.clean, rounded)?;
                let to = layer.run_other(self.layers, &self.clean, unrounded)?;
                let Some((from, to)) = from.zip(to) else { return Ok(false) };
                output = shifted(
                    (&output, pair.coding),
                    &pair.reordered(&from),
                    &pair.reordered(&to),
                    pair.partner_coding,
                );
            }
            codes[later] = output;
        }
        for (&output, error) in self.outputs.iter().zip(errors) {
            let (pair, clean) = (&self.layers[output].pair, self.clean_partner(output));
            match &exact[output] {
                Some(exact) => {
                    error.add((exact, pair.partner_coding), (&clean, pair.partner_coding))
                }
                None => error.add_pair(pair, &codes[output], &clean),
            }
        }
        Ok(true)
    }
}

/// `codes`, moved by `to - from`. Those two have the coding `unit`.
fn shifted((codes, coding): (&Tensor, Coding), from: &Tensor, to: &Tensor, unit: Coding) -> Tensor {
    let mut reals = Vec::with_capacity(codes.len());
    for_each([codes, from, to], |[code, from, to]| {
        let (real, target) = (coding.real(code), unit.real(to));
        // Equal infinities have no difference.
        let moved = real + if from == to { 0.0 } else { target - unit.real(from) };
        // A variance, for one, must not become negative on the way.
        reals.push(if moved <= 0.0 && real >= 0.0 && target >= 0.0 { target } else { moved });
    });
    coding.recode(&Tensor::from_vec(DType::Fp64, codes.shape(), reals), Coding::plain(DType::Fp64))
}
