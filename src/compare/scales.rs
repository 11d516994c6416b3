//! The scales of integer tensors.
//!
//! A scale is fitted to the layer that writes the tensor. But a wrong multiplier then passes for
//! another scale, and shows only later: in a layer that adds a bias, or another tensor, at the scale
//! that was meant. So each layer also tells how it [responds](super::response) to its inputs' scales and
//! zero points, and [`blame`](super::blame) looks for the corrections that would mend such layers.

use super::blame::{Blame, Correction, can_change};
use super::coding::{Change, Coding};
use super::layers::{Isolated, Layer, Rounded, ScaleFrom};
use super::network::{Network, Tensors};
use super::response::{Response, response};
use super::sampling::{Sample, range};
use crate::error::Result;
use crate::tensor::Tensor;

const MOST_ROUNDS: usize = 10;
/// A layer with more inputs takes them as they are.
const MOST_SOURCES: usize = 4;

struct Fitter<'a> {
    subject: &'a Network,
    layers: &'a mut [Layer],
    clean: &'a Tensors,
    rounded: Vec<Rounded>,
    responses: Vec<Response>,
    corrections: Vec<Correction>,
    /// For each layer, its coding before any correction.
    written: Vec<Coding>,
}

/// Settles the layers' codings, and tells where the subject disagrees with itself.
pub(super) fn fit(
    subject: &Network,
    layers: &mut [Layer],
    clean: &Tensors,
) -> Result<Vec<Correction>> {
    let corrections = vec![Correction::default(); layers.len()];
    if layers.iter().all(|layer| layer.pair.scale_from == ScaleFrom::None) {
        return Ok(corrections);
    }
    let real_range = |Layer { pair, .. }: &Layer| {
        let (low, high) = range(&clean[&pair.partner]).unwrap_or_default();
        (pair.partner_coding.real(low), pair.partner_coding.real(high))
    };
    let ranges: Vec<_> = layers.iter().map(real_range).collect();
    let mut fitter = Fitter {
        rounded: Vec::new(),
        responses: layers.iter().map(|_| Response::default()).collect(),
        written: layers.iter().map(|layer| layer.pair.coding).collect(),
        corrections,
        subject,
        layers,
        clean,
    };
    fitter.sweep()?;
    for _ in 0..MOST_ROUNDS {
        let blame =
            Blame { subject, layers: fitter.layers, responses: &fitter.responses, ranges: &ranges };
        if !blame.correct(&mut fitter.corrections) {
            break;
        }
        fitter.sweep()?;
    }
    // Of two zero points for one tensor, either may be the wrong one, if the layer is wrong at all.
    // One with no response is too wrong to be fitted.
    for ((layer, correction), response) in
        fitter.layers.iter().zip(&mut fitter.corrections).zip(&fitter.responses)
    {
        let is_wrong = response.error == 0.0 || response.error > 4.0 * response.rounding;
        for (_, [written, _]) in subject.misreaders(&layer.own.span).filter(|_| is_wrong) {
            let is_disputed = |&source: &usize| {
                let pair = &fitter.layers[source].pair;
                pair.coding.zero_point == written && !subject.agrees_on_zero_point(pair.own)
            };
            correction.rivals.extend(layer.sources.iter().copied().filter(is_disputed));
        }
    }
    Ok(fitter.corrections)
}

impl Fitter<'_> {
    /// Fits every layer or, after the first time, those whose inputs have other codings now.
    fn sweep(&mut self) -> Result<()> {
        let is_first = self.rounded.is_empty();
        let mut has_changed = vec![false; self.layers.len()];
        for position in 0..self.layers.len() {
            let sources = &self.layers[position].sources;
            if is_first || sources.iter().any(|&source| has_changed[source]) {
                self.responses[position] = self.fit_layer(position)?.unwrap_or_default();
            }
            let correction = &self.corrections[position];
            let coding = correction.apply(self.written[position]);
            let pair = &mut self.layers[position].pair;
            has_changed[position] = (coding.scale / pair.coding.scale - 1.0).abs() > 1e-3
                || coding.zero_point != pair.coding.zero_point;
            if is_first {
                pair.coding = coding;
                self.rounded.push(Rounded::new(pair, self.clean));
            } else if has_changed[position] {
                pair.coding = coding;
                self.rounded[position] = Rounded::new(pair, self.clean);
            }
        }
        Ok(())
    }

    fn fit_layer(&mut self, position: usize) -> Result<Option<Response>> {
        let (layers, layer) = (&*self.layers, &self.layers[position]);
        let pair = &layer.pair;
        if layer.is_input() || pair.scale_from == ScaleFrom::None && !pair.coding.dtype.is_float() {
            return Ok(None);
        }
        let Some(isolated) = Isolated::run(layers, position, &self.rounded, self.clean)? else {
            return Ok(None);
        };
        let sample = Sample::many(&isolated.codes);
        let reals = |exact: &Tensor| -> Vec<f64> {
            let reals = sample
                .through(exact, &pair.layout)
                .into_iter()
                .map(|code| pair.partner_coding.real(code));
            reals.map(|real| if pair.is_rectified { real.max(0.0) } else { real }).collect()
        };
        let (codes, exact, written) =
            (sample.of(&isolated.codes), reals(&isolated.exact), self.written[position]);
        let zero_point = self.subject.zero_points(pair.own).next().map(|_| written.zero_point);
        let Some(fitted) = Coding::fitted(written.dtype, zero_point, &codes, &exact) else {
            return Ok(None);
        };
        if pair.scale_from == ScaleFrom::Fit {
            self.written[position] = fitted;
        }

        let (mut changes, mut derivatives) = (Vec::new(), Vec::new());
        let can_vary = layer.sources.len() <= MOST_SOURCES;
        for &source in layer.sources.iter().filter(|_| can_vary) {
            let (from, rounded) = (&layers[source].pair, &self.rounded[source]);
            for (what, step) in [(Change::Scale, -0.02), (Change::ZeroPoint, 0.5)] {
                let is_read = layer.other.span.inputs.contains(&from.partner);
                if !(is_read
                    && can_change(self.subject, &layers[source], what)
                    && from.partner_coding.dtype.is_float())
                {
                    continue;
                }
                let varied = from.to_partner(&rounded.codes, from.coding.changed(what, step));
                let input = |other: usize| {
                    if other == source {
                        varied.clone()
                    } else {
                        self.rounded[other].partner.clone()
                    }
                };
                if let Some(output) = layer.run_other(layers, self.clean, input)? {
                    let derivative =
                        reals(&output).into_iter().zip(&exact).map(|(new, old)| (new - old) / step);
                    changes.push((source, what));
                    derivatives.push(derivative.collect());
                }
            }
        }
        let misfit =
            (pair.scale_from != ScaleFrom::Fit).then(|| pxfm::f_log(fitted.scale / written.scale));
        Ok(response(changes, (fitted, zero_point.is_some()), &codes, exact, derivatives)
            .map(|response| Response { misfit, ..response }))
    }
}
