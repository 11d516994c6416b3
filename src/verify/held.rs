//! What an implementation may hold in a tensor: a set of values for each element.

use std::rc::Rc;

use super::allowed::may_flush;
use super::span::{Span, rounding_to};
use crate::numeric::FloatFormat;
use crate::tensor::{DType, Tensor, scale_shape};

/// A span of integers is listed value by value if it has at most this many.
const MOST_INTEGERS: f64 = 16.0;
/// An element with more spans than this is treated as unknown: it may have any value.
const MOST_SPANS: usize = 32;

/// The values that each element of a tensor may have in the implementation: its value in `plain`,
/// the nearby values that `origin` implies, and its spans in `others`.
#[derive(Clone)]
pub(super) struct Held {
    /// What the implementation wrote or, if it wrote nothing, what the reference computes.
    pub plain: Tensor,
    origin: Origin,
    /// Further spans, each with its element's offset, in ascending order of offset.
    others: Rc<[(usize, Span)]>,
}

#[derive(Clone, Copy, PartialEq)]
enum Origin {
    /// These are the implementation's own bits.
    Exact,
    /// The result of an exact node, which the implementation did not write out. No rule fixes the
    /// sign of its zeros, and its subnormals may have been flushed.
    Hidden,
    /// The written result of an inexact node. The next node may have been given any more precise
    /// value that rounds to what was written.
    Rounded,
    /// `Rounded`, as seen by a node that flushes its subnormal operands.
    RoundedAndFlushed,
}

impl Held {
    pub fn exact(plain: Tensor) -> Self {
        Self { plain, origin: Origin::Exact, others: Rc::default() }
    }

    /// A tensor that was written, perhaps by rounding more precise values. `precise` is its node's
    /// result in fp64. Where that is subnormal and a zero was written, the flush may have happened
    /// only on writing, so the subnormal joins the element's set.
    pub fn rounded(plain: Tensor, precise: Option<&Tensor>) -> Self {
        if !plain.dtype().is_float() || plain.dtype() == DType::Fp8UE8M0 {
            return Self::exact(plain);
        }
        let least = least_normal(plain.dtype());
        let precise = precise.iter().flat_map(|precise| precise.to_vec::<f64>()).enumerate();
        let was_flushed = |&(offset, x): &(usize, f64)| {
            x != 0.0 && x.abs() < least && Span::point(plain.at(offset)).is_only(x * 0.0)
        };
        let others = precise.filter(was_flushed).map(|(offset, x)| (offset, Span::point(x)));
        Self { others: others.collect(), origin: Origin::Rounded, plain }
    }

    /// The result of an exact node, which the implementation did not write out. `reached` has the
    /// other values that its elements may have, as offsets and spans in any order.
    pub fn hidden(plain: Tensor, mut reached: Vec<(usize, Span)>) -> Self {
        reached.sort_by_key(|&(offset, _)| offset);
        let dtype = plain.dtype();
        let mut others = Vec::new();
        for element in reached.chunk_by(|a, b| a.0 == b.0) {
            let offset = element[0].0;
            let spans = normalised(dtype, element.iter().map(|&(_, span)| span), plain.at(offset));
            others.extend(spans.into_iter().map(|span| (offset, span)));
        }
        let origin = if dtype.is_float() { Origin::Hidden } else { Origin::Exact };
        Self { plain, origin, others: others.into() }
    }

    /// The tensor as seen by a node that flushes its subnormal operands.
    pub fn flushed(&self) -> Self {
        let dtype = self.plain.dtype();
        let mut values = self.plain.to_vec::<f64>();
        values.iter_mut().filter(|x| x.abs() < least_normal(dtype)).for_each(|x| *x *= 0.0);
        let plain = Tensor::narrowed(dtype, self.plain.shape(), &values);
        match self.origin {
            Origin::Rounded => Self { origin: Origin::RoundedAndFlushed, ..Self::exact(plain) },
            _ => Self { plain, ..self.clone() },
        }
    }

    /// The tensor as an operand whose elements are used more than once.
    ///
    /// Say a hidden Boolean `c` may be true or false. The sets treat each use separately, so they
    /// would find that `c AND NOT c` can be true, although `c` has one value for both uses. So in
    /// an exact or hidden tensor, no value but the plain one counts as sure.
    pub fn shared(self) -> Self {
        if !matches!(self.origin, Origin::Exact | Origin::Hidden) {
            return self;
        }
        let others = self.others.iter().map(|&(offset, span)| (offset, span.sure_if(false)));
        Self { others: others.collect(), ..self }
    }

    /// Whether an element may differ from `plain`, other than by flushing or a zero's sign.
    pub fn is_uncertain(&self) -> bool {
        matches!(self.origin, Origin::Rounded | Origin::RoundedAndFlushed)
            || !self.others.is_empty()
    }

    /// Whether an element may differ from `plain`, other than by a zero's sign.
    pub fn may_differ(&self) -> bool {
        self.is_uncertain() || self.origin == Origin::Hidden && has_subnormals(&self.plain)
    }

    /// Fills `spans` with the set of one element. Each span is a single value, a range of integers,
    /// or a finite range on one side of zero.
    pub fn spans(&self, offset: usize, spans: &mut Vec<Span>) {
        let dtype = self.plain.dtype();
        let plain = self.plain.at::<f64>(offset);
        let least = least_normal(dtype);
        spans.clear();
        match self.origin {
            Origin::Exact | Origin::Hidden => spans.push(Span::point(plain)),
            Origin::RoundedAndFlushed if plain == 0.0 => spans.push(Span::point(plain)),
            Origin::Rounded | Origin::RoundedAndFlushed => self.rounding_to(offset, spans),
        }
        let first = self.others.partition_point(|&(other, _)| other < offset);
        let others = self.others[first..].iter().take_while(|&&(other, _)| other == offset);
        spans.extend(others.map(|&(_, span)| span));

        let may_be_zero = |span: &Span| span.nearest(0.0) == 0.0 || span.nearest(0.0).abs() < least;
        let doubtful = |zero| Span::point(zero).sure_if(false);
        match self.origin {
            Origin::Hidden if spans.iter().any(may_be_zero) => {
                spans.extend([0.0, -0.0].map(doubtful));
            }
            // The least normal may be a subnormal that was rounded up on writing. The next node may
            // have been given that subnormal, and flushed it.
            Origin::Rounded | Origin::RoundedAndFlushed if plain.abs() == least => {
                spans.push(doubtful(plain * 0.0));
            }
            _ => {}
        }
    }

    fn rounding_to(&self, offset: usize, spans: &mut Vec<Span>) {
        let dtype = self.plain.dtype();
        let format = dtype.block_values().unwrap_or(dtype).float_format();
        let format = format.expect("only floats are rounded");
        if dtype.block_values().is_none() {
            return rounding_to(format, self.plain.at(offset), spans);
        }
        // An element of a block is stored as its value's code, and then its scale's.
        let codes = &self.plain.bytes()[2 * offset..];
        let scale = FloatFormat::FP8UE8M0.decode(codes[1].into());
        let value = format.decode(codes[0].into());
        rounding_to(format, value, spans);
        // mxint8 has only one zero, so small negative values round to it too.
        if value == 0.0 && *format == FloatFormat::MXINT8 {
            rounding_to(format, -0.0, spans);
        }
        for span in spans {
            (span.low, span.high) = (span.low * scale, span.high * scale);
        }
    }

    /// A tensor of these `values`, with this one's shape, to use as an operand in a precise mode.
    pub fn with_values(&self, values: &[f64]) -> Tensor {
        let (dtype, shape) = (self.plain.dtype(), self.plain.shape());
        if dtype.block_values().is_none() {
            return Tensor::narrowed(dtype.precise(), shape, values);
        }
        let scale_shape = scale_shape(shape).expect("the tensor has whole blocks");
        let ones = Tensor::narrowed(DType::Fp64, &vec![1; shape.len()], &[1.0]);
        let values = Tensor::narrowed(DType::Fp64, shape, values);
        Tensor::block_scaled(&values, &ones.broadcast(&scale_shape)).expect("the shapes fit")
    }
}

/// The spans of one element in the form that [`Held::spans`] promises, with overlaps joined and
/// without the `plain` value.
fn normalised(dtype: DType, reached: impl Iterator<Item = Span>, plain: f64) -> Vec<Span> {
    let mut pieces = Vec::new();
    for span in reached {
        if dtype.is_float() {
            span.split_floats(&mut pieces)
        } else {
            split_integers(dtype, span, &mut pieces)
        }
    }
    pieces.sort_by(|a, b| a.is_sure.cmp(&b.is_sure).then(a.low.total_cmp(&b.low)));
    pieces.dedup_by(|next, kept| {
        let overlaps = next.low.total_cmp(&kept.high).is_le() && next.is_sure == kept.is_sure;
        if overlaps {
            kept.high = std::cmp::max_by(kept.high, next.high, f64::total_cmp);
        }
        overlaps
    });
    pieces.retain(|span| !span.is_only(plain));
    if pieces.len() > MOST_SPANS {
        normalised(dtype, Span::ANYTHING.into_iter(), plain)
    } else {
        pieces
    }
}

fn split_integers(dtype: DType, span: Span, spans: &mut Vec<Span>) {
    let (least, greatest) =
        if dtype == DType::Bool { (0, 1) } else { dtype.int_range().into_inner() };
    let [low, high] = [span.low, span.high].map(|end| end.clamp(least as f64, greatest as f64));
    if high - low < MOST_INTEGERS {
        let values = low as i64..=high as i64;
        spans.extend(values.map(|value| Span::point(value as f64).sure_if(span.is_sure)));
    } else if !span.is_nan() {
        spans.push(Span { low, high, ..span });
    }
}

/// The magnitude below which a value of this type may be flushed to zero.
fn least_normal(dtype: DType) -> f64 {
    dtype.float_format().filter(|format| may_flush(format)).map_or(0.0, |f| f.normal_min())
}

/// Whether flushing would change the tensor.
pub(super) fn has_subnormals(tensor: &Tensor) -> bool {
    let least = least_normal(tensor.dtype());
    least > 0.0 && tensor.to_vec::<f64>().iter().any(|&x| x != 0.0 && x.abs() < least)
}
