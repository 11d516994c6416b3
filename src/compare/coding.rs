//! What a tensor's stored numbers, its codes, stand for.

use super::sampling::Centred;
use crate::tensor::{DType, Tensor};

/// Below this correlation, the values say nothing about the codes' scale.
const LEAST_CORRELATION: f64 = 0.3;

/// A code stands for the real value `(code - zero_point) * scale`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Coding {
    pub dtype: DType,
    pub scale: f64,
    pub zero_point: f64,
}

/// A step in the logarithm of a scale, or in a zero point.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Change {
    Scale,
    ZeroPoint,
}

impl Coding {
    pub fn changed(self, what: Change, step: f64) -> Self {
        match what {
            Change::Scale => Self { scale: self.scale * pxfm::f_exp(step), ..self },
            Change::ZeroPoint => Self { zero_point: self.zero_point + step, ..self },
        }
    }

    pub fn plain(dtype: DType) -> Self {
        Self { dtype, scale: 1.0, zero_point: 0.0 }
    }

    #[inline]
    pub fn real(self, code: f64) -> f64 {
        (code - self.zero_point) * self.scale
    }

    /// The least and the greatest code. A float's are infinite.
    pub fn limits(self) -> (f64, f64) {
        match self.dtype {
            DType::Bool => (0.0, 1.0),
            dtype if dtype.is_float() => (f64::NEG_INFINITY, f64::INFINITY),
            dtype => (*dtype.int_range().start() as f64, *dtype.int_range().end() as f64),
        }
    }

    /// The function from a real value to its nearest code. A float's own rounding is left out.
    pub fn encoder(self) -> impl Fn(f64) -> f64 + Copy {
        // Adding this rounds to an integer, and unlike `round_ties_even` needs no call on x86-64.
        let rounder = if self.dtype.is_float() { 0.0 } else { 1.5 * (1_u64 << 52) as f64 };
        let (inverse, (least, greatest)) = (1.0 / self.scale, self.limits());
        move |real| (real * inverse + self.zero_point).clamp(least, greatest) + rounder - rounder
    }

    /// The codes nearest to what `tensor` stands for in the coding `from`.
    pub fn recode(self, tensor: &Tensor, from: Self) -> Tensor {
        let encode = self.encoder();
        if self == from && tensor.dtype() == self.dtype {
            return tensor.clone();
        }
        if self.dtype.block_values().is_none() {
            return tensor.mapped(self.dtype, |code| encode(from.real(code)));
        }
        let values = tensor.mapped(DType::Fp64, |code| encode(from.real(code)));
        Tensor::from_f64(self.dtype, tensor.shape(), values.elements())
            .expect("the graph declares blocks of this shape")
    }

    /// The coding that an observer of these least and greatest values would choose.
    pub fn spanning(dtype: DType, zero_point: Option<f64>, (low, high): (f64, f64)) -> Self {
        let (least, greatest) = Self::plain(dtype).limits();
        let (low, high) = (low.min(0.0), high.max(0.0));
        let even = (least - low / (high - low) * (greatest - least)).round();
        let zero_point = zero_point.unwrap_or(if even.is_finite() { even } else { 0.0 });
        let scales = [low / (least - zero_point), high / (greatest - zero_point)];
        let scale = scales.into_iter().filter(|scale| scale.is_normal()).reduce(f64::max);
        Self { dtype, scale: scale.filter(|&scale| scale > 0.0).unwrap_or(1.0), zero_point }
    }

    /// The zero point that gives `codes` the mean of `reals`, at the scale that gives them their spread.
    /// Clipped codes are left out, and so are zeros, which a ReLU may have made.
    pub fn apparent_zero_point(dtype: DType, codes: &[f64], reals: &[f64]) -> f64 {
        let (least, greatest) = Self::plain(dtype).limits();
        let kept = codes
            .iter()
            .zip(reals)
            .filter(|&(&code, &real)| least < code && code < greatest && real != 0.0);
        let (codes, reals) = kept.unzip();
        let (codes, reals) = (Centred::new(codes), Centred::new(reals));
        codes.mean - reals.mean / reals.spread_ratio(&codes)
    }

    /// The coding in which `reals` come nearest to `codes`, if the two are alike at all.
    ///
    /// A regression alone would be biased wherever codes are clipped, or mostly round to zero. So it
    /// is only the start of a search, in which `reals` are clipped and rounded as the codes were. The
    /// search counts large errors for little, so that a part that is grossly wrong does not move it.
    pub fn fitted(
        dtype: DType,
        zero_point: Option<f64>,
        codes: &[f64],
        reals: &[f64],
    ) -> Option<Self> {
        let finite = codes.iter().zip(reals).filter(|(code, real)| (*code + *real).is_finite());
        let (codes, reals): (Vec<f64>, Vec<f64>) = finite.unzip();
        let (of_codes, of_reals) = (Centred::new(codes.clone()), Centred::new(reals.clone()));
        let start = match zero_point {
            Some(zero_point) if of_reals.is_constant() => {
                of_reals.mean / (of_codes.mean - zero_point)
            }
            _ if of_codes.correlation(&of_reals) < LEAST_CORRELATION => return None,
            _ => of_reals.spread_ratio(&of_codes),
        };
        let apparent = || {
            Some(Self::apparent_zero_point(dtype, &codes, &reals).round())
                .filter(|it| it.is_finite())
        };
        let zero_point = zero_point.or_else(apparent)?;
        let with_scale = |scale: f64| Self { dtype, scale, zero_point };
        let error = |scale: f64| {
            let encode = with_scale(scale).encoder();
            codes
                .iter()
                .zip(&reals)
                .map(|(code, &real)| (code - encode(real)).abs().sqrt())
                .sum::<f64>()
        };
        let mut best = Some((start, error(start))).filter(|_| start.is_normal() && start > 0.0)?;
        let mut step = 0.5;
        while step > if dtype == DType::Int8 { 1e-5 } else { 1e-7 } {
            let centre = best.0;
            for scale in [-1.0, 1.0, -0.5, 0.5].map(|side| centre * (1.0 + side * step)) {
                best = Some((scale, error(scale))).filter(|tried| tried.1 < best.1).unwrap_or(best);
            }
            step /= 2.5;
        }
        Some(with_scale(best.0))
    }
}
