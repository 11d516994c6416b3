//! Which input of the reference each input of the subject is, and making one from the other.

use super::coding::Coding;
use super::layers::{Pair, PairedBy, ScaleFrom};
use super::layout::Layout;
use super::network::Network;
use super::pairing::{shares_scales, stated_coding};
use super::sampling::{Centred, Sample, range};
use crate::error::{Error, Quoted, Result};
use crate::graph::ValueId;
use crate::tensor::{DType, Tensor};

/// Two files of one input differ only by rounding and clipping.
const LEAST_CORRELATION: f64 = 0.9;

pub(super) struct InputMatcher<'a> {
    pub subject: &'a Network,
    pub reference: &'a Network,
    /// The reference's inputs. For arrays, these are the first few of its values.
    pub theirs: &'a [ValueId],
}

impl InputMatcher<'_> {
    /// A pair for each of the subject's inputs. `example` has one input in the form of both graphs.
    /// Without it, an unknown scale is guessed from the range of the reference's inputs, `reals`.
    pub fn pairs(
        &self,
        example: Option<[&[Tensor]; 2]>,
        reals: Option<&[Tensor]>,
    ) -> Result<Vec<Pair>> {
        let (main, other) = (self.subject.main(), self.reference.main());
        if main.inputs.len() != self.theirs.len() {
            let (own, theirs) = (main.inputs.len(), self.theirs.len());
            return Err(Error::Input(format!(
                "the inputs do not correspond: one side has {own}, and the other {theirs}"
            )));
        }
        let (mut pairs, mut open) = (Vec::new(), Vec::from_iter(0..self.theirs.len()));
        for (position, &own) in main.inputs.iter().enumerate() {
            let data = |theirs: usize| example.map(|[own, other]| (&own[position], &other[theirs]));
            let found = open.iter().filter_map(|&theirs| {
                Some((theirs, self.likeness(own, self.theirs[theirs], data(theirs))?))
            });
            let rank = |(theirs, (_, correlation)): &(usize, (Layout, f64))| {
                let (own, theirs) = (&main[own], &other[self.theirs[*theirs]]);
                // The sizes are equal, but for two inputs of one size the name or the shape may tell.
                correlation
                    + 1e-4 * f64::from(own.name == theirs.name)
                    + 1e-5 * f64::from(own.shape == theirs.shape)
            };
            let Some((theirs, (layout, correlation))) =
                found.rev().max_by(|a, b| rank(a).total_cmp(&rank(b)))
            else {
                let (name, dtype, shape) =
                    (Quoted(&main[own].name), main[own].dtype, &main[own].shape);
                return Err(Error::Input(format!(
                    "the inputs do not correspond: the other side has none of the size and kind of {name}, which is {dtype}{shape}"
                )));
            };
            if correlation < LEAST_CORRELATION {
                return Err(Error::Input(format!(
                    "the inputs do not correspond: the two tests have unlike data for {}. Give one input for both, with -i or --input-sets",
                    Quoted(&main[own].name)
                )));
            }
            open.retain(|&open| open != theirs);
            let partner = self.theirs[theirs];
            let (coding, scale_from) = self.coding(
                [own, partner],
                &layout,
                data(theirs),
                reals.map(|reals| &reals[theirs]),
            )?;
            pairs.push(Pair {
                own,
                partner,
                layout,
                shapes: [self.subject.shape(own).to_vec(), self.reference.shape(partner).to_vec()],
                coding,
                partner_coding: self.reference.coding(partner),
                scale_from,
                is_rectified: false,
                paired_by: PairedBy::Input,
                correlation,
            });
        }
        Ok(pairs)
    }

    /// The layout in which two inputs can be one, and how alike their data is then.
    fn likeness(
        &self,
        own: ValueId,
        partner: ValueId,
        data: Option<(&Tensor, &Tensor)>,
    ) -> Option<(Layout, f64)> {
        let is_real =
            |dtype: DType| dtype.is_float() || matches!(dtype, DType::Int8 | DType::Int16);
        if is_real(self.subject.main()[own].dtype) != is_real(self.reference.main()[partner].dtype)
        {
            return None;
        }
        let (from, to) = (self.reference.shape(partner), self.subject.shape(own));
        let layouts = Layout::all(from, to);
        let Some((codes, theirs)) = data else { return Some((layouts.into_iter().next()?, 1.0)) };
        let sample = Sample::many(codes);
        let own = Centred::new(sample.of(codes));
        let with_correlation = |layout: Layout| {
            let other = Centred::new(sample.through(theirs, &layout));
            let correlation = if own.is_constant() && other.is_constant() {
                1.0
            } else {
                own.correlation(&other)
            };
            (layout, correlation)
        };
        layouts.into_iter().rev().map(with_correlation).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn coding(
        &self,
        [own, partner]: [ValueId; 2],
        layout: &Layout,
        example: Option<(&Tensor, &Tensor)>,
        reals: Option<&Tensor>,
    ) -> Result<(Coding, ScaleFrom)> {
        let Self { subject, reference, .. } = *self;
        let is_same = reference.is_arrays() || shares_scales(subject, reference);
        if let Some(stated) = stated_coding([(subject, own), (reference, partner)], is_same) {
            return Ok(stated);
        }
        let (dtype, zero_point, theirs) =
            (subject.main()[own].dtype, subject.zero_points(own).last(), reference.coding(partner));
        let fitted = example.and_then(|(codes, other)| {
            let sample = Sample::many(codes);
            let reals: Vec<f64> =
                sample.through(other, layout).into_iter().map(|code| theirs.real(code)).collect();
            let codes = sample.of(codes);
            // The example's codes were made with the true zero point, whatever the graph has.
            let apparent = Coding::apparent_zero_point(dtype, &codes, &reals);
            let is_belied = |stated: &f64| dtype == DType::Int8 && (stated - apparent).abs() > 2.0;
            Coding::fitted(dtype, zero_point.filter(|stated| !is_belied(stated)), &codes, &reals)
        });
        match (fitted, reals) {
            (Some(fitted), _) => Ok((fitted, ScaleFrom::Fit)),
            (None, Some(reals)) => {
                let (low, high) = range(reals).unwrap_or_default();
                Ok((
                    Coding::spanning(dtype, zero_point, (theirs.real(low), theirs.real(high))),
                    ScaleFrom::Guess,
                ))
            }
            (None, None) => Err(Error::Input(format!(
                "nothing tells the scale of input {}, so it cannot be given to the other graph: give that graph's inputs instead",
                Quoted(&subject.main()[own].name)
            ))),
        }
    }
}
