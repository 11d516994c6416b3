//! What the verifier found.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Printable, Quoted};

/// Whether an output is one that the specification allows. Worse verdicts compare as greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It is allowed.
    Pass,
    /// It can be shown neither to be allowed nor to be forbidden.
    Inconclusive,
    /// It is not allowed.
    Fail,
}

/// The verdict on a graph's outputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Judgement {
    /// The worst of the outputs' verdicts.
    pub verdict: Verdict,
    /// The outputs, in the graph's order.
    pub outputs: Vec<OutputJudgement>,
}

/// The verdict on one tensor.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutputJudgement {
    /// The tensor's name.
    pub name: String,
    /// The operator that writes it, if one does.
    pub op: Option<String>,
    /// The verdict.
    pub verdict: Verdict,
    /// The rule in a few words, such as `exact` or `0.5 ulp`.
    pub rule: String,
    /// How many elements were compared.
    pub elements: usize,
    /// How many of them the rule does not allow or, where there is no rule, how many differ.
    pub outside: usize,
    /// The element that uses the largest share of its bound, if any differs from the reference.
    pub worst: Option<Deviation>,
    /// Anything that the counts do not explain: why there is no verdict, which statistical test
    /// failed, that the shape is wrong, or that the output is right only for flushed or more
    /// precise inputs.
    pub reason: Option<String>,
    /// Whether it passes only for inputs that were more precise than the implementation wrote them.
    #[serde(skip)]
    pub(crate) needs_unrounded: bool,
    /// The elements that `outside` counts.
    #[serde(skip)]
    pub(crate) marks: Marks,
}

/// A set of elements, as a bit for each row-major offset. It is left out of reports, and any two
/// compare as equal.
#[derive(Clone, Debug, Default)]
pub(crate) struct Marks(Vec<u64>);

impl Marks {
    pub fn set(&mut self, offset: usize) {
        self.0.resize(self.0.len().max(offset / 64 + 1), 0);
        self.0[offset / 64] |= 1 << (offset % 64);
    }

    pub fn contains(&self, offset: usize) -> bool {
        self.0.get(offset / 64).is_some_and(|word| word >> (offset % 64) & 1 == 1)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn offsets(&self) -> impl Iterator<Item = usize> {
        (0..64 * self.0.len()).filter(|&offset| self.contains(offset))
    }
}

impl PartialEq for Marks {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// An element that differs from the reference.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Deviation {
    /// Its coordinates.
    pub index: Vec<usize>,
    /// The implementation's value.
    pub actual: Number,
    /// The precise value or, where there is no rule, the reference executor's.
    pub reference: Number,
    /// The least value that is allowed.
    pub low: Number,
    /// The greatest value that is allowed.
    pub high: Number,
    /// The distance from `reference`. It is infinite if only one of the two is a NaN.
    #[serde(with = "any_float")]
    pub error: f64,
    /// The error as a share of the largest that is allowed: at most 1 for an element that passes,
    /// and infinite where none is allowed.
    #[serde(with = "any_float")]
    pub share: f64,
}

/// An element's value. In JSON, the floats that are not finite are `"inf"`, `"-inf"` and `"NaN"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Number {
    /// An integer, a Boolean or an entry of a shape.
    Int(i64),
    /// Any floating-point value.
    Float(#[serde(with = "any_float")] f64),
}

/// JSON has no numbers for the infinities and NaN, so those are written as text.
mod any_float {
    use serde::{Deserialize, Deserializer, Serializer, de};

    pub fn serialize<S: Serializer>(value: &f64, to: S) -> Result<S::Ok, S::Error> {
        if value.is_finite() { to.serialize_f64(*value) } else { to.collect_str(value) }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(f64),
            Text(String),
        }
        match Written::deserialize(from)? {
            Written::Number(value) => Ok(value),
            Written::Text(text) => text.parse().map_err(de::Error::custom),
        }
    }
}

impl Judgement {
    pub(crate) fn of(outputs: Vec<OutputJudgement>) -> Self {
        Self { verdict: worst_verdict(&outputs), outputs }
    }
}

pub(super) fn worst_verdict(outputs: &[OutputJudgement]) -> Verdict {
    outputs.iter().map(|output| output.verdict).max().unwrap_or(Verdict::Pass)
}

impl OutputJudgement {
    /// A verdict on a tensor that is yet to be named, for which no element was compared.
    pub(crate) fn new(verdict: Verdict, rule: String, reason: Option<String>) -> Self {
        let (name, op, worst) = (String::new(), None, None);
        Self {
            name,
            op,
            verdict,
            rule,
            elements: 0,
            outside: 0,
            worst,
            reason,
            needs_unrounded: false,
            marks: Marks::default(),
        }
    }

    /// Makes a failure inconclusive, for this reason.
    pub(super) fn with_doubt(self, reason: &str) -> Self {
        match self.verdict {
            Verdict::Fail => {
                Self { verdict: Verdict::Inconclusive, reason: Some(reason.into()), ..self }
            }
            _ => self,
        }
    }

    /// The largest share of its bound that an element uses.
    pub fn share(&self) -> f64 {
        self.worst.as_ref().map_or(0.0, |worst| worst.share)
    }

    /// Whether even its worst element is off by so little that a wrong rounding would explain it.
    pub(crate) fn is_slight(&self) -> bool {
        self.worst.as_ref().is_some_and(|worst| match worst.reference {
            Number::Int(_) => worst.error <= 1.0,
            // That is an ulp of bf16.
            Number::Float(right) => right.is_finite() && worst.error <= right.abs() / 128.0,
        })
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Inconclusive => "inconclusive",
            Self::Fail => "fail",
        })
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
        }
    }
}

/// A measure, to four significant digits.
pub(super) struct Rounded(pub f64);

impl fmt::Display for Rounded {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let short: f64 = format!("{:.3e}", self.0).parse().unwrap_or(self.0);
        f.write_str(format!("{short:?}").trim_end_matches(".0"))
    }
}

impl fmt::Display for Deviation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { index, actual, reference, low, high, error, share } = self;
        write!(f, "{index:?} = {actual}, expected {reference}")?;
        let is_nan = matches!(low, Number::Float(low) if low.is_nan());
        if low != high && !is_nan {
            write!(f, " (from {low} to {high})")?;
        }
        if error.is_finite() {
            write!(f, ": off by {}", Rounded(*error))?;
        }
        if share.is_finite() {
            write!(f, ", {} times the bound", Rounded(*share))?;
        }
        Ok(())
    }
}

impl fmt::Display for OutputJudgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:", self.verdict)?;
        if let Some(op) = &self.op {
            write!(f, " {}", Printable(op))?;
        }
        write!(f, " {}  [{}]", Quoted(&self.name), Printable(&self.rule))?;
        if let Some(reason) = &self.reason {
            write!(f, "\n  {}", Printable(reason))?;
        }
        let (outside, elements) = (self.outside, self.elements);
        match &self.worst {
            Some(worst) if outside > 0 => {
                let what = if self.verdict == Verdict::Fail { "are wrong" } else { "differ" };
                write!(f, "\n  {outside} of {elements} elements {what}; the worst is\n  {worst}")
            }
            Some(worst) if worst.share > 0.0 => {
                write!(f, "\n  the largest error is {} of its bound", Rounded(worst.share))
            }
            _ => Ok(()),
        }
    }
}

/// Shows the outputs that do not pass or, if all do, every one.
impl fmt::Display for Judgement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_shown = |output: &&OutputJudgement| {
            output.verdict != Verdict::Pass || self.verdict == Verdict::Pass
        };
        let shown: Vec<_> = self.outputs.iter().filter(is_shown).map(ToString::to_string).collect();
        if shown.is_empty() {
            write!(f, "{}", self.verdict)
        } else {
            f.write_str(&shown.join("\n"))
        }
    }
}
