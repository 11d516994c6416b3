//! PSEUDO_RANDOM: seeded values from a range.

use serde::Deserialize;

use super::Operand;
use super::twister::Twister;
use crate::error::{Error, Quoted, Result};
use crate::tensor::{DType, Tensor};

/// The most numbers that may be shuffled for one tensor of SCATTER indices: about a second's work.
const MAX_SHUFFLED: usize = 1 << 27;

/// A descriptor's `pseudo_random_info`.
#[derive(Clone, Debug, Default, Deserialize, PartialEq)]
pub(crate) struct PseudoRandom {
    pub rng_seed: u64,
    /// The two ends, inclusive, as text: no one Rust or JSON type holds both int64 and fp32.
    pub range: Option<[String; 2]>,
    /// Whether floats are rounded to whole numbers.
    #[serde(default)]
    pub round: bool,
}

impl PseudoRandom {
    pub fn tensor(&self, operand: &Operand) -> Result<Tensor> {
        let mut rng = Twister::new(self.rng_seed);
        // Every fourth operand of a comparison is zero, so that some pairs are equal.
        let compares = matches!(operand.op, "EQUAL" | "GREATER" | "GREATER_EQUAL");
        let mut zeroed = [compares, false, false, false].into_iter().cycle();
        let mut zeroed = move || zeroed.next() == Some(true);

        if operand.dtype.is_float() {
            let distribution = FloatDistribution::new(self.float_range()?);
            return operand.floats(|| match distribution.draw(&mut rng) {
                _ if zeroed() => 0.0,
                x if self.round => x.round(),
                x => x,
            });
        }
        let (low, high) = self.int_range(operand.int_limits())?;
        let is_index = matches!(operand.dtype, DType::Int32 | DType::Int64 | DType::Shape);
        if is_index && (operand.op, operand.position) == ("SCATTER", 1) {
            return distinct_rows(operand, low, high, &mut rng);
        }
        Ok(operand.ints(|| rng.integer(low, high) * i64::from(!zeroed())))
    }

    fn float_range(&self) -> Result<(f32, f32)> {
        let end = |text: &String| {
            let end = text.trim().parse::<f64>().map(|x| x as f32);
            end.ok().filter(|x| x.is_finite()).ok_or_else(|| bad_end(text, "finite fp32 number"))
        };
        match &self.range {
            Some([low, high]) => Ok((end(low)?, end(high)?)),
            None => Ok((f32::MIN / 2.0, f32::MAX / 2.0)),
        }
    }

    fn int_range(&self, (min, max): (i64, i64)) -> Result<(i64, i64)> {
        let end = |text: &String| {
            let whole = text.split_once('.').map_or(text.as_str(), |(whole, _)| whole);
            whole.trim().parse::<i64>().map_err(|_| bad_end(text, "64-bit integer"))
        };
        let Some([a, b]) = &self.range else { return Ok((min, max)) };
        let (a, b) = (end(a)?.clamp(min, max), end(b)?.clamp(min, max));
        Ok((a.min(b), a.max(b)))
    }
}

fn bad_end(text: &str, needed: &str) -> Error {
    Error::Input(format!("{} in the range is no {needed}", Quoted(text)))
}

/// SCATTER may not repeat an index, so each row is the start of a new shuffle of the range.
fn distinct_rows(operand: &Operand, low: i64, high: i64, rng: &mut Twister<64>) -> Result<Tensor> {
    let count = usize::try_from(high.abs_diff(low)).unwrap_or(usize::MAX).saturating_add(1);
    let &[rows, width] = operand.shape else {
        return Err(Error::Input(format!("indices of shape {:?} are no matrix", operand.shape)));
    };
    if width > count {
        return Err(Error::Input(format!("{low} to {high} has no {width} distinct indices")));
    }
    if rows.saturating_mul(count) > MAX_SHUFFLED {
        return Err(Error::Limit(format!(
            "{rows} shuffles of {low} to {high} are more than the limit of {MAX_SHUFFLED} numbers"
        )));
    }
    let mut indices = (0..rows).flat_map(|_| {
        let mut offsets: Vec<u32> = (0..count as u32).collect();
        for i in 0..count {
            offsets.swap(i, (rng.integer(0, high - low) as usize).min(count - 1));
        }
        offsets.into_iter().take(width)
    });
    Ok(operand.ints(|| low + i64::from(indices.next().unwrap_or_default())))
}

/// One of six equally likely intervals, within which values are uniform.
#[derive(Clone, Copy, Default)]
struct Interval {
    start: f64,
    /// The probability of all earlier intervals.
    before: f64,
    density: f64,
}

/// A narrow range is sampled uniformly. In a wide one, nearly all uniform values would have the
/// largest exponents. So there, two thirds are within 1000 of the middle, and one third within 1.
enum FloatDistribution {
    Uniform { low: f64, width: f64 },
    Centred([Interval; 6]),
}

impl FloatDistribution {
    fn new((low, high): (f32, f32)) -> Self {
        if (high - low).abs() < 4000.0 {
            return Self::Uniform { low: low.into(), width: (high - low).into() };
        }
        let mid = high / 2.0 + low / 2.0;
        let edges = [low, mid - 1000.0, mid - 1.0, mid, mid + 1.0, mid + 1000.0, high];
        let mut intervals = [Interval::default(); 6];
        let mut before = 0.0;
        for (i, interval) in intervals.iter_mut().enumerate() {
            let probability = if i == 5 { 1.0 - before } else { 1.0 / 6.0 };
            let density = probability / f64::from(edges[i + 1] - edges[i]);
            *interval = Interval { start: edges[i].into(), before, density };
            before += probability;
        }
        Self::Centred(intervals)
    }

    #[inline]
    fn draw(&self, rng: &mut Twister<64>) -> f32 {
        match self {
            Self::Uniform { low, width } => rng.real(*low, *width) as f32,
            Self::Centred(intervals) => {
                let u = rng.real(0.0, 1.0);
                let passed = intervals[1..].iter().filter(|interval| interval.before <= u).count();
                let Interval { start, before, density } = intervals[passed];
                ((u - before) / density + start) as f32
            }
        }
    }
}
