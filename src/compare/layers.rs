//! The pairs of tensors, and running the layers between them.

use std::collections::{HashMap, HashSet};

use serde::Serialize;

use super::coding::Coding;
use super::layout::Layout;
use super::network::{Network, Part, Tensors};
use crate::error::Result;
use crate::graph::ValueId;
use crate::tensor::{DType, Tensor};

/// A tensor of the subject, and its partner in the reference.
#[derive(Clone)]
pub(super) struct Pair {
    pub own: ValueId,
    pub partner: ValueId,
    /// From the partner's order to the tensor's own.
    pub layout: Layout,
    pub shapes: [Vec<usize>; 2],
    pub coding: Coding,
    pub partner_coding: Coding,
    pub scale_from: ScaleFrom,
    /// Whether a ReLU is fused into the tensor, and the partner is an array from before that.
    pub is_rectified: bool,
    pub paired_by: PairedBy,
    pub correlation: f64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ScaleFrom {
    /// A float, or an integer that means what its partner does.
    None,
    File,
    Fit,
    /// An input whose codes we make ourselves, with no example to go by.
    Guess,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PairedBy {
    Input,
    Location,
    Data,
    /// The data is unlike, but the same operators lead to both from the last pairs.
    Order,
}

impl Pair {
    /// A tensor like the partner, in the order of the subject's.
    pub fn reordered(&self, partner: &Tensor) -> Tensor {
        let tensor = self.layout.apply(partner, &self.shapes[0]);
        if self.is_rectified { tensor.mapped(DType::Fp64, |value| value.max(0.0)) } else { tensor }
    }

    /// The subject's nearest codes to a tensor like the partner.
    pub fn to_own(&self, partner: &Tensor) -> Tensor {
        self.coding.recode(&self.reordered(partner), self.partner_coding)
    }

    /// What the subject's codes stand for in `coding`, as a tensor like the partner.
    pub fn to_partner(&self, codes: &Tensor, coding: Coding) -> Tensor {
        self.partner_coding.recode(&self.layout.inverse().apply(codes, &self.shapes[1]), coding)
    }
}

pub(super) struct Layer {
    pub pair: Pair,
    pub own: Part,
    /// For each input of `own`, the layer that gives it.
    pub sources: Vec<usize>,
    pub other: Part,
}

impl Layer {
    /// The layers that end in `pairs`, which are in the subject's order.
    pub fn all(subject: &Network, reference: &Network, pairs: Vec<Pair>) -> Result<Vec<Self>> {
        let (mut layers, mut positions) = (Vec::<Self>::new(), HashMap::new());
        let mut partners = HashSet::new();
        for pair in pairs {
            let own = subject.part(pair.own, |id| positions.contains_key(&id))?;
            let sources: Vec<usize> =
                own.span.inputs.iter().filter_map(|id| positions.get(id).copied()).collect();
            let is_source = |id| sources.iter().any(|&source| layers[source].pair.partner == id);
            let is_given = |id| is_source(id) || id != pair.partner && partners.contains(&id);
            let other = reference.part(pair.partner, is_given)?;
            positions.insert(pair.own, layers.len());
            partners.insert(pair.partner);
            layers.push(Self { pair, own, sources, other });
        }
        Ok(layers)
    }

    pub fn is_input(&self) -> bool {
        self.pair.paired_by == PairedBy::Input
    }

    /// The subject's codes, given those of each source layer.
    pub fn run_own(&self, codes_of: impl Fn(usize) -> Tensor) -> Result<Option<Tensor>> {
        self.own.run(&self.sources.iter().map(|&source| codes_of(source)).collect::<Vec<_>>())
    }

    /// The reference's output, given what stands for each source layer's partner. Whatever else it
    /// reads comes from `clean`, the reference's own run.
    pub fn run_other(
        &self,
        layers: &[Self],
        clean: &Tensors,
        partner_of: impl Fn(usize) -> Tensor,
    ) -> Result<Option<Tensor>> {
        let input = |id: &ValueId| {
            let source =
                self.sources.iter().rev().find(|&&source| layers[source].pair.partner == *id);
            source.map_or_else(|| clean[id].clone(), |&source| partner_of(source))
        };
        self.other.run(&self.other.span.inputs.iter().map(input).collect::<Vec<_>>())
    }
}

/// One of the reference's tensors, rounded to the subject's codes.
#[derive(Clone)]
pub(super) struct Rounded {
    pub codes: Tensor,
    /// The same values, as the reference takes them.
    pub partner: Tensor,
}

impl Rounded {
    pub fn new(pair: &Pair, clean: &Tensors) -> Self {
        let codes = pair.to_own(&clean[&pair.partner]);
        Self { partner: pair.to_partner(&codes, pair.coding), codes }
    }
}

/// What the two graphs make of equal inputs, in one layer.
pub(super) struct Isolated {
    pub codes: Tensor,
    /// Like the partner.
    pub exact: Tensor,
}

impl Isolated {
    /// `rounded` has an entry for each layer up to the one at `position`, or at least for its sources.
    pub fn run(
        layers: &[Layer],
        position: usize,
        rounded: &[Rounded],
        clean: &Tensors,
    ) -> Result<Option<Self>> {
        let layer = &layers[position];
        if layer.is_input() {
            let exact = clean[&layer.pair.partner].clone();
            return Ok(Some(Self { codes: layer.pair.to_own(&exact), exact }));
        }
        let codes = layer.run_own(|source| rounded[source].codes.clone())?;
        let exact = layer.run_other(layers, clean, |source| rounded[source].partner.clone())?;
        Ok(codes.zip(exact).map(|(codes, exact)| Self { codes, exact }))
    }
}
