//! Applying a rule to every element of a tensor.

use super::criterion::{Criterion, DotProductLimits};
use super::judgement::{Marks, Rounded};
use super::{Deviation, Number, OutputJudgement, Verdict};
use crate::numeric::FloatFormat;
use crate::tensor::{DType, Tensor, Wide, element_count, index_of};

/// An implementation's tensor, and what it is compared with. All have the same shape.
#[derive(Clone, Copy)]
pub(super) struct ComparedTensors<'a> {
    pub actual: &'a Tensor,
    pub reference: &'a Tensor,
    pub bounds: Option<&'a Tensor>,
}

impl ComparedTensors<'_> {
    /// Calls `visit` with each element's offset and its actual, reference and bound values. They
    /// are widened a chunk at a time, so that no whole tensor is copied.
    #[inline]
    fn for_each<W: Wide>(&self, mut visit: impl FnMut(usize, [W; 3])) {
        const CHUNK: usize = 512;
        let tensors = [Some(self.actual), Some(self.reference), self.bounds];
        let mut values = [[W::default(); CHUNK]; 3];
        for start in (0..self.actual.len()).step_by(CHUNK) {
            for (tensor, values) in tensors.iter().zip(&mut values) {
                tensor.inspect(|tensor| tensor.decode_at(start, values));
            }
            for i in 0..CHUNK.min(self.actual.len() - start) {
                visit(start + i, values.each_ref().map(|values| values[i]));
            }
        }
    }
}

/// The elements seen so far.
struct Tally<'a> {
    excused: &'a Marks,
    outside: usize,
    marks: Marks,
    worst: Option<(usize, Deviation)>,
    /// The worst element's share and error.
    most: (f64, f64),
}

impl<'a> Tally<'a> {
    fn new(excused: &'a Marks) -> Self {
        Self { excused, outside: 0, marks: Marks::default(), worst: None, most: (0.0, 0.0) }
    }

    /// Counts an element. `values` gives its actual, reference, least and greatest values.
    #[inline]
    fn add(&mut self, offset: usize, error: f64, share: f64, values: impl Fn() -> [Number; 4]) {
        if share > 1.0 {
            if self.excused.contains(offset) {
                return;
            }
            self.outside += 1;
            self.marks.set(offset);
        }
        if (share, error) > self.most {
            self.most = (share, error);
            let [actual, reference, low, high] = values();
            let index = Vec::new();
            self.worst =
                Some((offset, Deviation { index, actual, reference, low, high, error, share }));
        }
    }
}

/// Judges every element of a tensor that is not `excused`. For a block-scaled tensor, all the
/// scales are judged first, and then the values.
pub(super) fn check(
    criterion: &Criterion,
    tensors: ComparedTensors,
    excused: &Marks,
) -> OutputJudgement {
    let ComparedTensors { actual, reference, .. } = tensors;
    if let Some(parts) = actual.values_and_scales().zip(reference.values_and_scales()) {
        return check_blocks(criterion, parts.0, parts.1, excused);
    }
    let mut tally = Tally::new(excused);
    let reason = match actual.dtype().float_format() {
        Some(format) => check_floats(criterion, format, tensors, &mut tally),
        None => {
            check_integers(criterion, tensors, &mut tally);
            None
        }
    };
    let verdict = if tally.outside > 0 || reason.is_some() { Verdict::Fail } else { Verdict::Pass };
    let locate = |(offset, worst)| Deviation { index: index_of(actual.shape(), offset), ..worst };
    OutputJudgement {
        elements: actual.len(),
        outside: tally.outside,
        marks: tally.marks,
        worst: tally.worst.map(locate),
        ..OutputJudgement::new(verdict, criterion.to_string(), reason)
    }
}

/// The verdict by a rule that needs no bounds.
pub(super) fn compare(
    criterion: Criterion,
    actual: &Tensor,
    reference: &Tensor,
) -> OutputJudgement {
    check(&criterion, ComparedTensors { actual, reference, bounds: None }, &Marks::default())
}

fn check_blocks(
    criterion: &Criterion,
    (values, scales): (Tensor, Tensor),
    (reference_values, reference_scales): (Tensor, Tensor),
    excused: &Marks,
) -> OutputJudgement {
    let is_rescaled = criterion.needs_scales();
    let of_scales = if is_rescaled { &Criterion::BlockScales { ulps: 1.0 } } else { criterion };
    let judged = compare(*of_scales, &scales, &reference_scales);
    if judged.verdict == Verdict::Fail {
        return OutputJudgement { reason: Some("these are the blocks' scales".into()), ..judged };
    }
    let ratios =
        is_rescaled.then(|| scale_ratios(values.shape(), &scales, &reference_scales)).flatten();
    let (actual, reference) = (&values, &reference_values);
    check(criterion, ComparedTensors { actual, reference, bounds: ratios.as_ref() }, excused)
}

/// The bounds for [`Criterion::BlockValues`] on values of this shape, if they make whole blocks.
pub(super) fn scale_ratios(shape: &[usize], actual: &Tensor, reference: &Tensor) -> Option<Tensor> {
    let count = element_count(shape);
    let block_size = count.checked_div(actual.len()).filter(|size| size * actual.len() == count)?;
    let pairs = reference.to_vec::<f64>().into_iter().zip(actual.to_vec::<f64>());
    let ratios =
        pairs.flat_map(|(precise, chosen)| std::iter::repeat_n(precise / chosen, block_size));
    Some(Tensor::from_vec(DType::Fp64, shape, ratios.collect()))
}

fn check_integers(criterion: &Criterion, tensors: ComparedTensors, tally: &mut Tally) {
    let (is_range, is_unsigned) = match *criterion {
        Criterion::RescaleInexact { is_unsigned } => (true, is_unsigned),
        _ => (false, false),
    };
    if tensors.actual == tensors.reference && !is_range {
        return;
    }
    let dtype = tensors.actual.dtype();
    tensors.for_each(|offset, values: [i64; 3]| {
        let [actual, low, bound] =
            values.map(|x| if is_unsigned { dtype.zero_extend(x) } else { x });
        let high = if is_range { bound } else { low };
        // The precise value is not known here. Report the middle of the range, which is within 1 of
        // it.
        let twice_error =
            (2 * i128::from(actual) - i128::from(low) - i128::from(high)).abs() as f64;
        let share = match high.saturating_sub(low) {
            0 if actual == low => 0.0,
            width if width > 0 => twice_error / width as f64,
            _ => f64::INFINITY,
        };
        let values = || [actual, low.midpoint(high), low, high].map(Number::Int);
        tally.add(offset, twice_error / 2.0, share, values);
    });
}

/// Adds every element to `tally`. If each passes by itself but a dot product's bias or variance
/// test fails, returns the reason.
fn check_floats(
    criterion: &Criterion,
    format: &FloatFormat,
    tensors: ComparedTensors,
    tally: &mut Tally,
) -> Option<String> {
    let mut statistics = Statistics::of(criterion);
    tensors.for_each(|offset, [actual, reference, bound]: [f64; 3]| {
        let allowed = criterion.allowed(format, reference, bound);
        let (error, share) = criterion.measure(&allowed, actual);
        let values = || [actual, allowed.reference, allowed.low, allowed.high].map(Number::Float);
        tally.add(offset, error, share, values);
        if let Some(statistics) = &mut statistics {
            statistics.add(format, [actual, reference, bound]);
        }
    });
    let statistics = statistics.filter(|_| tally.outside == 0);
    statistics.and_then(|statistics| statistics.failure(tensors.actual.len()))
}

/// The sums behind a dot product's bias and variance tests.
struct Statistics {
    rule: DotProductLimits,
    sum: f64,
    sum_of_squares: f64,
}

impl Statistics {
    fn of(criterion: &Criterion) -> Option<Self> {
        match *criterion {
            Criterion::DotProduct(rule) if rule.variance_bound.is_some() => {
                Some(Self { rule, sum: 0.0, sum_of_squares: 0.0 })
            }
            _ => None,
        }
    }

    #[inline]
    fn add(&mut self, format: &FloatFormat, [actual, reference, bound]: [f64; 3]) {
        if let Some(unit) = self.rule.unit(format, reference, bound) {
            let error = (actual - reference) / unit;
            self.sum += error;
            self.sum_of_squares += error * error;
        }
    }

    fn failure(&self, elements: usize) -> Option<String> {
        let most_squares = self.rule.variance_bound? * elements as f64;
        let most_sum = (10.0 * most_squares).sqrt();
        let (test, found, most) = if self.rule.is_unbiased && self.sum.abs() > most_sum {
            ("the errors are biased: they sum", self.sum, most_sum)
        } else if self.sum_of_squares > most_squares {
            (
                "the variance is too large: the errors' squares sum",
                self.sum_of_squares,
                most_squares,
            )
        } else {
            return None;
        };
        Some(format!("{test} to {}, and the limit is {}", Rounded(found), Rounded(most)))
    }
}
