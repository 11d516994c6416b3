//! The likely reasons for a layer's error, in words.

use serde::Serialize;

use super::blame::Correction;
use super::energy::LocalEnergy;
use super::layers::{Isolated, Layer, Rounded};
use super::network::{Network, Tensors};
use super::sampling::{for_each, range};
use crate::error::{Quoted, Result};
use crate::graph::GraphNode;
use crate::ops::spec::{Elementwise, Filter, Kind};
use crate::tensor::{DType, Tensor};

/// The share of a layer's error from which a cause is worth naming.
const NOTABLE: f64 = 0.25;
/// An int16 TABLE has an entry for every so many codes, and interpolates between them.
const TABLE_STEP: f64 = 128.0;

#[derive(Clone, Serialize)]
pub(crate) struct Reason {
    pub kind: &'static str,
    pub message: String,
}

impl Reason {
    /// Whether the layer computes something else than its partner, and does not merely round.
    pub(super) fn is_fault(&self) -> bool {
        !matches!(self.kind, "rounding" | "few_codes" | "clipped" | "coarse_weights")
    }
}

fn reason(kind: &'static str, message: String) -> Reason {
    Reason { kind, message }
}

/// Three significant digits.
fn short(value: f64) -> f32 {
    format!("{value:.2e}").parse().unwrap_or_default()
}

pub(super) struct Explainer<'a> {
    pub subject: &'a Network,
    pub layers: &'a [Layer],
    /// Of the first input.
    pub rounded: &'a [Rounded],
    pub clean: &'a Tensors,
    /// Against arrays, the rounding of a layer's inputs counts as its own. Then this has each layer's,
    /// as a share of its signal.
    pub input_noise: Option<Vec<f64>>,
}

impl Explainer<'_> {
    /// The reasons for the layer at `position`, the weightiest first.
    pub fn reasons(
        &self,
        position: usize,
        local: &LocalEnergy,
        correction: &Correction,
    ) -> Result<Vec<Reason>> {
        let (layer, all) = (&self.layers[position], local.all);
        let (coding, (low, high)) = (layer.pair.coding, local.range);
        let share = |count: u64| short(100.0 * count as f64 / all.elements as f64);
        if all.overflowed > 0 {
            let (count, dtype, largest) = (all.overflowed, coding.dtype, short(high.max(-low)));
            let message = format!(
                "{count} values ({}%) are infinite or NaN in {dtype}; the exact ones reach {largest}",
                share(count)
            );
            return Ok(vec![reason("overflow", message)]);
        }
        let total = local.clipping + local.rounding + local.arithmetic;
        let mut found = Vec::new();
        if local.clipping > NOTABLE * total {
            let (least, greatest) = coding.limits();
            let [least, greatest, low, high] =
                [coding.real(least), coding.real(greatest), low, high].map(short);
            let message = format!(
                "{} values ({}%) are clipped: the codes span {least} to {greatest}, and the values {low} to {high}",
                local.clipped,
                share(local.clipped)
            );
            found.push((local.clipping, reason("clipped", message)));
        }
        if local.rounding > NOTABLE * total {
            found.push((local.rounding, rounding(layer, local)));
        }
        let (gain, offset) = (correction.gain() - 1.0, correction.offset() * coding.scale);
        let miscoding = gain * gain * all.signal + offset * offset * all.elements as f64;
        if local.arithmetic > NOTABLE * total && miscoding < NOTABLE * local.arithmetic {
            found.push((local.arithmetic, self.arithmetic(position, local)?));
        }
        found.extend(self.miscoded(layer, correction).map(|reason| (miscoding, reason)));
        found.extend(
            self.misread(layer)
                .filter(|_| local.arithmetic > NOTABLE * total)
                .map(|reason| (f64::INFINITY, reason)),
        );
        found.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(found.into_iter().map(|(_, reason)| reason).collect())
    }

    fn misread(&self, layer: &Layer) -> Option<Reason> {
        let is_meant = |zero_point| {
            layer
                .sources
                .iter()
                .any(|&source| self.layers[source].pair.coding.zero_point == zero_point)
        };
        let (node, [written, read]) = self
            .subject
            .misreaders(&layer.own.span)
            .find(|(_, [written, _])| is_meant(*written))?;
        let name = node.describe(self.subject.main());
        Some(reason(
            "zero_point",
            format!(
                "{name} takes {read} as the zero point of a tensor that was written with {written}"
            ),
        ))
    }

    fn miscoded(&self, layer: &Layer, correction: &Correction) -> Option<Reason> {
        let name = |&rival: &usize| {
            Quoted(&self.subject.main()[self.layers[rival].pair.own].name).to_string()
        };
        let rivals = match Vec::from_iter(correction.rivals.iter().copied()).as_slice() {
            [] => String::new(),
            [only] => format!("; the fault may also be in the layer of {}", name(only)),
            [first, others @ ..] => format!(
                "; the fault may also be in the layer of {}, or in {} more",
                name(first),
                others.len()
            ),
        };
        match (correction.gain(), correction.offset()) {
            _ if layer.is_input() => None,
            (1.0, 0.0) if rivals.is_empty() => None,
            (1.0, 0.0) => Some(reason(
                "scale",
                format!(
                    "it reads an input with another scale or zero point than that was written with{rivals}"
                ),
            )),
            (1.0, offset) => Some(reason(
                "zero_point",
                format!(
                    "its codes are off by {offset:+} from what later layers take them for{rivals}"
                ),
            )),
            (gain, _) => Some(reason(
                "scale",
                format!(
                    "its codes are {} times what later layers take them for{rivals}",
                    short(gain)
                ),
            )),
        }
    }

    /// Why the layer does not give the nearest codes.
    fn arithmetic(&self, position: usize, local: &LocalEnergy) -> Result<Reason> {
        let (main, layer) = (self.subject.main(), &self.layers[position]);
        let nodes = || layer.own.span.nodes.iter().map(|&position| &main.nodes[position]);
        let of_inputs =
            |noise: &Vec<f64>| layer.sources.iter().map(|&source| noise[source]).sum::<f64>();
        if self
            .input_noise
            .as_ref()
            .is_some_and(|noise| local.all.relative(local.arithmetic) < 4.0 * of_inputs(noise))
        {
            return Ok(reason("rounding", "rounding of its inputs".into()));
        }
        let inputs =
            if self.input_noise.is_some() { ", or its inputs' rounding is amplified" } else { "" };
        if let Some(table) =
            nodes().find(|node| node.op.kind() == Kind::Elementwise(Elementwise::Table))
        {
            let name = table.describe(main);
            return Ok(match self.coarse_table(position)? {
                Some(message) => reason(
                    "coarse_table",
                    format!("{name} is too coarse for its function: {message}"),
                ),
                None => reason(
                    "table",
                    format!("the entries of {name} are not the function's values{inputs}"),
                ),
            });
        }
        let Some((node, weights)) = nodes().find_map(|node| Some((node, self.weights(node)?)))
        else {
            return Ok(reason(
                "arithmetic",
                format!(
                    "it is further from its partner than the rounding of its output explains{inputs}"
                ),
            ));
        };
        let (name, dtype, noise) =
            (node.describe(main), weights.dtype(), weight_noise(node, weights));
        // Sums cancel in part, so the weights' rounding can weigh well more in the output.
        Ok(if local.all.relative(local.arithmetic) > 30.0 * noise {
            reason(
                "weights",
                format!(
                    "the weights, bias or multipliers of {name} differ by more than rounding explains{inputs}"
                ),
            )
        } else if dtype.is_float() {
            reason("coarse_weights", format!("{name} has weights or sums in {dtype}{inputs}"))
        } else {
            let size = short((1.0 / (12.0 * noise)).sqrt());
            reason(
                "coarse_weights",
                format!(
                    "the {dtype} weights of {name} are coarse: a typical one is {size} codes{inputs}"
                ),
            )
        })
    }

    /// The constant that a node multiplies by, if it has one.
    fn weights(&self, node: &GraphNode) -> Option<&Tensor> {
        let factors = node.inputs.iter().take(2).filter(|_| node.op.kind().multiplies());
        factors.rev().find_map(|&id| self.subject.main()[id].constant())
    }

    /// What to say of an int16 table, if it is right at its entries and wrong only between them.
    fn coarse_table(&self, position: usize) -> Result<Option<String>> {
        let &[source] = &self.layers[position].sources[..] else { return Ok(None) };
        let (from, given) = (&self.layers[source].pair, &self.rounded[source].codes);
        if given.dtype() != DType::Int16 {
            return Ok(None);
        }
        let arithmetic_error = |codes: Tensor| -> Result<f64> {
            let mut rounded = self.rounded.to_vec();
            rounded[source] = Rounded { partner: from.to_partner(&codes, from.coding), codes };
            let mut local = LocalEnergy::default();
            Isolated::run(self.layers, position, &rounded, self.clean)?
                .inspect(|isolated| local.add(&self.layers[position].pair, isolated));
            Ok(local.arithmetic)
        };
        let at_entries =
            given.mapped(DType::Int16, |code| (code / TABLE_STEP).floor() * TABLE_STEP);
        let is_coarse = self.input_noise.is_some()
            || arithmetic_error(at_entries)? < arithmetic_error(given.clone())? / 4.0;
        let (low, high) = range(given).unwrap_or_default();
        let [step, low, high] =
            [TABLE_STEP * from.coding.scale, from.coding.real(low), from.coding.real(high)]
                .map(short);
        Ok(is_coarse.then(|| format!("it interpolates between entries that are {step} apart, for inputs from {low} to {high}")))
    }
}

fn rounding(layer: &Layer, local: &LocalEnergy) -> Reason {
    let coding = layer.pair.coding;
    // Rounding errs by a twelfth of a step squared, so this is the values' root mean square in steps.
    let size = (local.all.elements as f64 * local.all.relative(coding.scale * coding.scale))
        .sqrt()
        .recip();
    let all = 1_u64 << coding.dtype.bits().min(32);
    match local.codes_used() {
        Some(used) if size < all as f64 / 32.0 => reason(
            "few_codes",
            format!(
                "few codes are used: {used} of {all} come up, and a typical value is {} of them",
                short(size)
            ),
        ),
        _ => reason("rounding", format!("rounding to {}", coding.dtype)),
    }
}

/// The relative squared error that rounding the weights gives, on average over the output channels.
fn weight_noise(node: &GraphNode, weights: &Tensor) -> f64 {
    if let Some(format) = weights.dtype().float_format() {
        return 0.25_f64.powi(format.frac_bits as i32);
    }
    let is_first = matches!(node.op.kind(), Kind::Convolution(Filter::Dense | Filter::Transposed));
    let (shape, count) = (weights.shape(), weights.len());
    let channels = if is_first { shape[0] } else { shape[2..].iter().product() };
    let (mut powers, mut offset) = (vec![0.0; channels], 0);
    for_each([weights], |[weight]| {
        powers[if is_first { offset / (count / channels) } else { offset % channels }] +=
            weight * weight;
        offset += 1;
    });
    powers.retain(|&power| power > 0.0);
    powers.iter().map(|power| (count / channels) as f64 / (12.0 * power)).sum::<f64>()
        / powers.len().max(1) as f64
}
