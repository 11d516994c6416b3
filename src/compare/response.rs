//! How a layer's error would change if its inputs' codes meant something else.

use super::coding::{Change, Coding};
use super::sampling::dot;
use crate::numeric::to_decibels;

/// A relative error of 60 dB is no evidence of anything.
const NEGLIGIBLE: f64 = 1e-6;

/// A layer's error, to first order in changes to the codings of its sources.
#[derive(Default)]
pub(super) struct Response {
    /// Each change that it responds to: the source layer, and what changes there.
    pub changes: Vec<(usize, Change)>,
    /// For each, how much the logarithm of the fitted scale follows it.
    pub follows: Vec<f64>,
    /// The products of the error's derivatives with each other, and with the error.
    pub curvature: Vec<Vec<f64>>,
    pub slope: Vec<f64>,
    /// The relative error at the fitted scale, and the part of it that is only the output's rounding.
    pub error: f64,
    pub rounding: f64,
    /// For a tensor whose scale the file gives, the logarithm of the fitted one's ratio to that.
    pub misfit: Option<f64>,
}

/// A layer's relative error after a step `x`: `now + 2 * slope * x + curvature * x * x`.
#[derive(Clone, Copy)]
pub(super) struct Parabola {
    now: f64,
    slope: f64,
    curvature: f64,
}

impl Parabola {
    pub fn at(self, step: f64) -> f64 {
        (self.now + (2.0 * self.slope + self.curvature * step) * step).max(NEGLIGIBLE)
    }

    pub fn best_step(self) -> f64 {
        if self.curvature > 1e-12 { -self.slope / self.curvature } else { 0.0 }
    }
}

impl Response {
    pub fn along(&self, direction: &[f64]) -> Parabola {
        let rows: Vec<f64> = self.curvature.iter().map(|row| dot(row, direction)).collect();
        // Changes that all but cancel, as in `x - mean(x)`, leave only noise, which a huge step could fit.
        let apart: f64 =
            direction.iter().enumerate().map(|(i, step)| step * step * self.curvature[i][i]).sum();
        let counts = f64::from(dot(&rows, direction) > 0.02 * apart);
        let (misfit, follows) =
            self.misfit.map_or((0.0, 0.0), |misfit| (misfit, dot(&self.follows, direction)));
        Parabola {
            now: self.error + misfit * misfit,
            slope: counts * dot(&self.slope, direction) + misfit * follows,
            curvature: counts * dot(&rows, direction) + follows * follows,
        }
    }

    /// The least error that one change could leave.
    pub fn least_error(&self) -> f64 {
        let count = self.changes.len();
        let mended = (0..count).map(|i| Parabola {
            now: self.error,
            slope: self.slope[i],
            curvature: self.curvature[i][i],
        });
        mended.map(|error| error.at(error.best_step())).fold(self.error.max(NEGLIGIBLE), f64::min)
    }

    /// From 0 for its least error towards 1 for any that is far above.
    pub fn cost(&self, error: f64) -> f64 {
        let excess = to_decibels(error / self.least_error()).max(0.0);
        excess / (excess + 3.0)
    }
}

/// The response of a layer that gave `codes` where `exact` is right, from the derivatives of `exact`.
pub(super) fn response(
    changes: Vec<(usize, Change)>,
    (coding, has_zero_point): (Coding, bool),
    codes: &[f64],
    mut exact: Vec<f64>,
    mut derivatives: Vec<Vec<f64>>,
) -> Option<Response> {
    let (encode, (least, greatest)) = (coding.encoder(), coding.limits());
    let mut errors = vec![0.0; codes.len()];
    for (i, &code) in codes.iter().enumerate() {
        let nearest = encode(exact[i]);
        let is_finite =
            (code + exact[i] + derivatives.iter().map(|derivative| derivative[i]).sum::<f64>())
                .is_finite();
        // A clipped value that is right stays so, whatever its inputs mean.
        if is_finite && !(code == nearest && (code == least || code == greatest)) {
            errors[i] = coding.real(nearest) - coding.real(code);
        } else {
            exact[i] = 0.0;
            derivatives.iter_mut().for_each(|derivative| derivative[i] = 0.0);
        }
    }
    if !has_zero_point {
        // The next fit takes up an offset too.
        let counted: Vec<usize> = (0..exact.len()).filter(|&i| exact[i] != 0.0).collect();
        for values in derivatives.iter_mut().chain([&mut exact]) {
            let mean = counted.iter().map(|&i| values[i]).sum::<f64>() / counted.len() as f64;
            counted.iter().for_each(|&i| values[i] -= mean);
        }
    }
    let power = Some(dot(&exact, &exact)).filter(|power| power.is_normal())?;
    let follows: Vec<f64> =
        derivatives.iter().map(|derivative| dot(derivative, &exact) / power).collect();
    // What only scales the output is taken up by the next fit.
    for (derivative, follows) in derivatives.iter_mut().zip(&follows) {
        derivative.iter_mut().zip(&exact).for_each(|(change, exact)| *change -= follows * exact);
    }
    let products = |with: &[f64]| -> Vec<f64> {
        derivatives.iter().map(|derivative| dot(derivative, with) / power).collect()
    };
    let step = if coding.dtype.is_float() { 0.0 } else { coding.scale };
    let rounding = exact.iter().map(|value| (value * value).min(step * step / 12.0)).sum::<f64>();
    Some(Response {
        curvature: derivatives.iter().map(|derivative| products(derivative)).collect(),
        slope: products(&errors),
        error: (dot(&errors, &errors) + rounding) / power,
        rounding: rounding / power,
        follows,
        changes,
        misfit: None,
    })
}
