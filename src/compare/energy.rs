//! Sums of squared errors, which any number of inputs add to.

use super::coding::Coding;
use super::layers::{Isolated, Pair};
use super::sampling::for_each;
use crate::numeric::to_decibels;
use crate::tensor::{DType, Tensor};

/// The SQNR of equal tensors. Its negative is that of a tensor with a NaN or an infinity too many.
pub(super) const EXACT: f64 = 200.0;

/// A tensor against its partner. Elements whose partner is not finite are left out.
#[derive(Clone, Copy, Default)]
pub(super) struct Energy {
    pub signal: f64,
    pub noise: f64,
    own: f64,
    pub elements: u64,
    /// How many are a NaN or an infinity.
    pub overflowed: u64,
}

impl Energy {
    #[inline]
    fn add_element(&mut self, value: f64, exact: f64) {
        if (value + exact).is_finite() {
            self.signal += exact * exact;
            self.noise += (value - exact) * (value - exact);
            self.own += value * value;
            self.elements += 1;
        } else if exact.is_finite() {
            self.elements += 1;
            self.overflowed += 1;
        }
    }

    /// Adds tensors of one layout, each with its coding.
    pub fn add(
        &mut self,
        (codes, coding): (&Tensor, Coding),
        (exact, exact_coding): (&Tensor, Coding),
    ) {
        // A local copy stays in registers.
        let mut sum = *self;
        for_each([codes, exact], |[code, exact]| {
            sum.add_element(coding.real(code), exact_coding.real(exact))
        });
        *self = sum;
    }

    /// Adds the subject's `codes` and a tensor like their partner.
    pub fn add_pair(&mut self, pair: &Pair, codes: &Tensor, partner: &Tensor) {
        self.add((codes, pair.coding), (&pair.reordered(partner), pair.partner_coding));
    }

    /// `None` if the partner has no finite element.
    pub fn sqnr(&self) -> Option<f64> {
        let decibels = match (self.overflowed, self.noise) {
            (1.., _) => -EXACT,
            (_, 0.0) => EXACT,
            _ => to_decibels(self.signal / self.noise).clamp(-EXACT, EXACT),
        };
        (self.elements > 0).then_some(decibels)
    }

    pub fn cosine(&self) -> Option<f64> {
        let cosine =
            (self.signal + self.own - self.noise) / 2.0 / (self.signal.sqrt() * self.own.sqrt());
        (cosine.is_finite() && self.overflowed == 0).then(|| cosine.clamp(-1.0, 1.0))
    }

    /// The noise, as a share of the signal.
    pub fn relative(&self, noise: f64) -> f64 {
        noise / self.signal
    }
}

/// A layer in isolation, with its error split by where it comes from.
#[derive(Clone, Default)]
pub(super) struct LocalEnergy {
    pub all: Energy,
    /// How many exact values lie beyond the codes' range.
    pub clipped: u64,
    pub clipping: f64,
    /// The error of the nearest codes, where they are not clipped.
    pub rounding: f64,
    /// The distance of the layer's codes from the nearest.
    pub arithmetic: f64,
    /// The exact values of the least and the greatest size that were met.
    pub range: (f64, f64),
    /// For a type of at most 16 bits, whether each code came up.
    used: Vec<bool>,
}

impl LocalEnergy {
    pub fn add(&mut self, pair: &Pair, Isolated { codes, exact }: &Isolated) {
        let (coding, exact) = (pair.coding, pair.reordered(exact));
        let nearest = coding.recode(&exact, pair.partner_coding);
        let (least, greatest) = coding.limits();
        let (lowest, highest) = (coding.real(least - 0.5), coding.real(greatest + 0.5));
        let Self {
            mut all,
            mut clipped,
            mut clipping,
            mut rounding,
            mut arithmetic,
            range: (mut low, mut high),
            ..
        } = *self;
        for_each([codes, &nearest, &exact], |[code, nearest, exact]| {
            let (value, nearest, exact) =
                (coding.real(code), coding.real(nearest), pair.partner_coding.real(exact));
            all.add_element(value, exact);
            if (value + nearest + exact).is_finite() {
                let unavoidable = (nearest - exact) * (nearest - exact);
                if exact < lowest || exact > highest {
                    clipped += 1;
                    clipping += unavoidable;
                } else {
                    rounding += unavoidable;
                }
                arithmetic += (value - nearest) * (value - nearest);
            }
            if exact.is_finite() {
                (low, high) = (
                    if exact < low { exact } else { low },
                    if exact > high { exact } else { high },
                );
            }
        });
        let mut used = std::mem::take(&mut self.used);
        if matches!(coding.dtype, DType::Int8 | DType::Int16) {
            used.resize(1 << coding.dtype.bits(), false);
            for_each([codes], |[code]| used[(code - least) as usize] = true);
        }
        *self = Self { all, clipped, clipping, rounding, arithmetic, range: (low, high), used };
    }

    pub fn codes_used(&self) -> Option<usize> {
        (!self.used.is_empty()).then(|| self.used.iter().filter(|&&is_used| is_used).count())
    }
}

/// How often the subject chooses as the reference does, along an output's last axis.
#[derive(Clone, Copy, Default)]
pub(super) struct Agreement {
    rows: u64,
    /// The rows in which the reference's greatest element is the subject's too, or among its five.
    top: [u64; 2],
}

impl Agreement {
    pub fn add(&mut self, pair: &Pair, codes: &Tensor, partner: &Tensor) {
        let Some(&width) = partner.shape().iter().rev().find(|&&size| size > 1) else { return };
        let codes = pair.layout.inverse().apply(codes, partner.shape());
        let (mut own, mut exact) = (vec![0.0_f64; width], vec![0.0_f64; width]);
        for start in (0..partner.len()).step_by(width) {
            codes.decode_at(start, &mut own);
            partner.decode_at(start, &mut exact);
            // As in ARGMAX, the first of equal elements wins.
            let best = (0..width).fold(0, |best, i| {
                if exact[i] > exact[best] || exact[best].is_nan() { i } else { best }
            });
            if exact[best].is_nan() {
                continue;
            }
            let is_ahead = |&i: &usize| own[i] > own[best] || own[i] == own[best] && i < best;
            let rank =
                if own[best].is_nan() { usize::MAX } else { (0..width).filter(is_ahead).count() };
            self.rows += 1;
            self.top = [self.top[0] + u64::from(rank < 1), self.top[1] + u64::from(rank < 5)];
        }
    }

    /// The shares for the top one and the top five.
    pub fn shares(&self) -> [Option<f64>; 2] {
        self.top.map(|count| (self.rows > 0).then(|| count as f64 / self.rows as f64))
    }
}
