//! Absurd values in the outputs of generated tests.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use tosa_oracle::jobs::tensor_from_bytes;
use tosa_oracle::{DType, OutputJudgement, Session, Tensor, Verdict, judge};

use crate::excuses::Excuses;
use crate::floats::{Format, changed, values};
use crate::suites::{self, Chance, Counts, Test, options};

const MISSED: &str = "ABSURD VALUES THAT PASS WITH NO EXCUSE";
/// So many elements of each output are also tried alone, with all the others right.
const TRIED_ALONE: usize = 6;

/// The two absurd values that each element gets.
#[derive(Clone, Copy, PartialEq)]
enum Absurdity {
    /// The furthest finite value of the type. For an integer, the right one with its top bit flipped.
    Far,
    Nan,
}

pub fn run(every: usize, graphs: usize, seed: u64) -> Result<()> {
    let counts = Counts::default();
    suites::operators(every, seed, &|test| try_test(test, "operators", &counts))?;
    suites::graphs(graphs, seed, &|test| try_test(test, "graphs", &counts))?;
    counts.print();
    ensure!(counts.get(MISSED) == 0, "an absurd value did not fail");
    println!("Every absurd value failed, or has an excuse.");
    Ok(())
}

fn try_test(test: &Test, suite: &str, counts: &Counts) -> Result<()> {
    let right = Session::new(test.graph.clone(), options())?.run(&test.inputs)?;
    counts.add(format!("{suite}: tests"), 1);
    for position in 0..right.len() {
        let output = Output { test, right: &right, position, suite, counts };
        let excuses = Excuses::new(test, position)?;
        counts.add(format!("{suite}: elements"), right[position].len());
        for absurdity in [Absurdity::Far, Absurdity::Nan] {
            output.try_absurdity(absurdity, &excuses)?;
        }
    }
    Ok(())
}

struct Output<'a> {
    test: &'a Test,
    right: &'a [Tensor],
    position: usize,
    suite: &'a str,
    counts: &'a Counts,
}

impl Output<'_> {
    /// The output's elements or, if it is block-scaled, their values.
    fn elements(&self) -> Tensor {
        let right = &self.right[self.position];
        right.values_and_scales().map_or(right.clone(), |(values, _)| values)
    }

    fn try_absurdity(&self, absurdity: Absurdity, excuses: &Excuses) -> Result<()> {
        let (elements, suite) = (self.elements(), self.suite);
        let mut by_excuse: BTreeMap<Option<&str>, Vec<usize>> = BTreeMap::new();
        let absurd = absurd_values(&elements, absurdity)?;
        for (offset, (right, absurd)) in
            values(&elements).into_iter().zip(values(&absurd)).enumerate()
        {
            // A type may have no NaN, and the right value may be one.
            let is_absurd = match absurdity {
                Absurdity::Far => absurd != right,
                Absurdity::Nan => absurd.is_nan() && !right.is_nan(),
            };
            if is_absurd {
                by_excuse.entry(excuses.of(offset, absurd)).or_default().push(offset);
            }
        }
        for (excuse, offsets) in by_excuse {
            let judged = self.judge(&absurd, &offsets)?;
            let failed = if judged.verdict == Verdict::Fail { judged.outside } else { 0 };
            self.counts.add(format!("{suite}: absurd values that fail"), failed);
            match excuse {
                Some(excuse) => {
                    self.counts.add(format!("{suite}: excused: {excuse}"), offsets.len() - failed)
                }
                None if failed < offsets.len() => self.miss(offsets.len() - failed, &judged),
                None => self.try_alone(&absurd, &offsets)?,
            }
        }
        Ok(())
    }

    /// A verifier might excuse an element only if it can excuse the whole tensor. The elements
    /// with the least and the greatest right values are the likeliest to be excused.
    fn try_alone(&self, absurd: &Tensor, offsets: &[usize]) -> Result<()> {
        let (right, mut chance) = (values(&self.elements()), Chance::new(&self.test.name));
        let mut sorted = offsets.to_vec();
        sorted.sort_by(|&a, &b| right[a].total_cmp(&right[b]));
        sorted.dedup_by_key(|offset| right[*offset].to_bits());
        let last = sorted.len() - 1;
        let mut chosen = vec![0, 1.min(last), last.saturating_sub(1), last];
        chosen.resize_with(TRIED_ALONE, || chance.below(sorted.len()));
        chosen.sort_unstable();
        chosen.dedup();
        for i in chosen {
            let judged = self.judge(absurd, &[sorted[i]])?;
            self.counts.add(format!("{}: absurd values tried alone", self.suite), 1);
            if judged.verdict != Verdict::Fail {
                self.miss(1, &judged);
            }
        }
        Ok(())
    }

    fn miss(&self, count: usize, judged: &OutputJudgement) {
        self.counts.add(MISSED, count);
        println!("{}: {count} absurd values do not fail\n{judged}", self.test.name);
    }

    /// The verdict on the output, with the `absurd` elements at these offsets.
    fn judge(&self, absurd: &Tensor, offsets: &[usize]) -> Result<OutputJudgement> {
        let (Test { graph, inputs, compliance, .. }, right) = (self.test, self.elements());
        let (width, mut bytes) = (right.dtype().width(), right.bytes().to_vec());
        for range in offsets.iter().map(|offset| offset * width..(offset + 1) * width) {
            bytes[range.clone()].copy_from_slice(&absurd.bytes()[range]);
        }
        let mut outputs = self.right.to_vec();
        let elements = tensor_from_bytes(right.dtype(), right.shape(), bytes)?;
        outputs[self.position] = match outputs[self.position].values_and_scales() {
            Some((_, scales)) => Tensor::block_scaled(&elements, &scales)?,
            None => elements,
        };
        let mut judgement = judge(graph, inputs, &outputs, compliance.as_ref(), &options())?;
        Ok(judgement.outputs.swap_remove(self.position))
    }
}

fn absurd_values(right: &Tensor, absurdity: Absurdity) -> Result<Tensor> {
    let (dtype, shape) = (right.dtype(), right.shape());
    let Some(format) = Format::of(dtype) else {
        let top_bit = if dtype == DType::Bool { 1 } else { -1 << (dtype.bits() - 1) };
        let values: Vec<i64> = right.to_i64().into_iter().map(|x| x ^ top_bit).collect();
        return Ok(Tensor::from_i64(dtype, shape, &values)?);
    };
    Ok(changed(right, dtype, |x| match absurdity {
        Absurdity::Nan => f64::NAN,
        // A scale has no sign.
        Absurdity::Far if x > 0.0 && dtype != DType::Fp8UE8M0 => -format.largest,
        Absurdity::Far => format.largest,
    }))
}
