//! Estimates for an output that no rule covers, by comparing its error with that of results that
//! are known to be right.

use crate::tensor::Tensor;

/// An error this many times the usual one is worth a search.
pub(super) const SUSPICIOUS_ERROR_RATIO: f64 = 16.0;

/// What an output is measured against.
pub(super) struct Baseline<'a> {
    /// The result in fp64.
    pub precise: &'a Tensor,
    /// Results that are right node by node: the reference's, and the implementation's when exposed.
    pub right: Vec<&'a Tensor>,
}

/// One element of an output.
struct Element {
    magnitude: f64,
    /// Its distance from the precise result, or 0 if it equals a right result.
    error: f64,
    /// The largest finite error of the right results, and at least one unit in the last place.
    usual_error: f64,
}

impl Baseline<'_> {
    /// The largest error in `actual`, as a multiple of the largest usual one.
    pub fn error_ratio(&self, actual: &Tensor) -> f64 {
        let (error, usual) = self.elements(actual).fold((0.0, 0.0), |(error, usual), element| {
            (element.error.max(error), element.usual_error.max(usual))
        });
        error / usual
    }

    /// Whether every element's error is about the usual size. This is stricter than `error_ratio`,
    /// where one large element can hide the errors of all the small ones. An integer or a Boolean
    /// may be an index or a decision, so any error in one is unusual.
    pub fn is_usual(&self, actual: &Tensor) -> bool {
        if !actual.dtype().is_float() {
            return self.elements(actual).all(|element| element.error == 0.0);
        }
        // Allow for both kinds of error. That of a sum is about the same in every element
        // (absolute), and that of a product grows with the element (relative).
        let sized = || self.elements(actual).filter(|element| element.magnitude.is_normal());
        let absolute = median(sized().map(|element| element.usual_error));
        let relative = median(sized().map(|element| element.usual_error / element.magnitude));
        self.elements(actual).all(|Element { magnitude, error, usual_error }| {
            error == 0.0
                || error
                    < SUSPICIOUS_ERROR_RATIO * usual_error.max(absolute).max(relative * magnitude)
        })
    }

    fn elements(&self, actual: &Tensor) -> impl Iterator<Item = Element> {
        let format = actual.dtype().float_format();
        (0..actual.len()).map(move |offset| {
            let (value, precise): (f64, f64) = (actual.at(offset), self.precise.at(offset));
            let right = || self.right.iter().map(|right| right.at::<f64>(offset));
            let magnitude = right().filter(|x| x.is_finite()).map(f64::abs).fold(0.0, f64::max);
            let ulp = format.map_or(1.0, |format| format.ulp(magnitude));
            let errors = right().map(|x| distance(x, precise)).filter(|error| error.is_finite());
            let is_right = right().any(|x| distance(x, value) == 0.0);
            Element {
                magnitude,
                error: if is_right { 0.0 } else { distance(value, precise) },
                usual_error: errors.fold(ulp, f64::max),
            }
        })
    }
}

/// The distance between two values: 0 for two NaNs, and infinite if only one is finite.
fn distance(a: f64, b: f64) -> f64 {
    match (a - b).abs() {
        _ if a == b || (a.is_nan() && b.is_nan()) => 0.0,
        difference if difference.is_nan() => f64::INFINITY,
        difference => difference,
    }
}

/// The lower of the two middle values, or 0 if there is none.
fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    let Some(last) = values.len().checked_sub(1) else { return 0.0 };
    *values.select_nth_unstable_by(last / 2, f64::total_cmp).1
}
