//! Judging one node on known inputs, by the rule of its operator.

use super::case::{Case, Claim};
use super::check::{Evidence, check};
use super::criterion::{Criterion, DotProduct};
use super::judgement::worst_verdict;
use super::{OutputJudgement, Verdict};
use crate::error::Result;
use crate::exec::Options;
use crate::graph::{Block, Graph, GraphNode};
use crate::ops::spec::{Accuracy, Operands};
use crate::ops::{Level, Mode, Version};
use crate::tensor::{DType, Tensor};

/// A node with the value of each of its inputs.
pub(super) struct Node<'a> {
    operands: Operands<'a>,
    pub accuracy: Accuracy,
}

impl<'a> Node<'a> {
    /// Without `inputs`, only the values of constants are known.
    pub fn new(
        graph: &Graph,
        block: &'a Block,
        node: &'a GraphNode,
        inputs: &'a [Tensor],
        level: Level,
    ) -> Self {
        let mut operands = node.operands(block, graph.version(), level);
        operands.inputs.iter_mut().zip(inputs).for_each(|(operand, x)| operand.value = Some(x));
        let accuracy = node.op.accuracy(&operands).unwrap_or(Accuracy::Unspecified);
        Self { operands, accuracy }
    }

    /// Judges what an implementation gave for some of the outputs of `case`, which is this node
    /// alone. Each tensor comes with its position among them.
    pub fn judge(
        &self,
        case: &Case,
        given: &[(usize, &Tensor)],
        options: &Options,
    ) -> Result<Vec<OutputJudgement>> {
        let scales = given.iter().find(|(output, _)| *output == 1).copied();
        let scales = scales.filter(|_| self.accuracy == Accuracy::ToBlock);
        let has_table = matches!(self.accuracy, Accuracy::AbsError(_));
        let argument = self.operands.inputs.first().and_then(|x| x.value).filter(|_| has_table);
        let claim = |&(output, actual)| Claim {
            output,
            actual,
            criterion: self.criterion(output),
            scales,
            argument,
        };
        let claims: Vec<Claim> = given.iter().map(claim).collect();
        let judged = case.judge(&claims, options)?;
        let accumulates =
            matches!(self.accuracy, Accuracy::DotProduct { .. } | Accuracy::ReduceProduct { .. });
        if accumulates && worst_verdict(&judged) == Verdict::Fail {
            return unless_out_of_range(case, &claims, judged, options);
        }
        Ok(judged)
    }

    /// Whether the rule can be applied to these of the node's outputs.
    pub fn can_judge(&self, given: &[(usize, &Tensor)]) -> bool {
        match self.accuracy {
            Accuracy::Unspecified => false,
            // Values mean nothing without the scales that were chosen for them.
            Accuracy::ToBlock => {
                given.iter().any(|(output, _)| output + 1 == self.operands.outputs.len())
            }
            _ => true,
        }
    }

    pub fn criterion(&self, output: usize) -> Criterion {
        let out_type = self.operands.outputs[output].dtype;
        match self.accuracy {
            Accuracy::Exact | Accuracy::ExactUnlessFlushed | Accuracy::Extremum => Criterion::Exact,
            Accuracy::Unspecified => Criterion::Equal,
            Accuracy::Ulp(ulps) => Criterion::Ulp { inward: ulps, outward: ulps },
            Accuracy::Narrowing => Criterion::Narrowing,
            Accuracy::AbsError(rule) => Criterion::AbsError { rule, truncates: true },
            Accuracy::Precomputed => Criterion::Precomputed,
            Accuracy::DotProduct { acc_type, .. } => {
                let abs_bound = self.abs_bound(self.ksb_and_variance().0, acc_type);
                Criterion::DotProduct(DotProduct {
                    abs_bound,
                    variance_bound: None,
                    is_unbiased: false,
                })
            }
            Accuracy::ReduceProduct { n } if self.is_draft() => {
                Criterion::PartialProducts { n: n as f64, widens: true }
            }
            Accuracy::ReduceProduct { n } => Criterion::ReduceProduct { n: n as f64 },
            Accuracy::MaxRelative { scale, ulp_bound } => {
                let input = self.operands.inputs[0].value.iter().flat_map(|x| x.to_vec::<f64>());
                let max = input.fold(0.0, |max, x| x.abs().max(max));
                Criterion::MaxRelative { max, scale, ulp_bound, fp8_from_fp32: false }
            }
            Accuracy::RescaleInexact => {
                Criterion::RescaleInexact { is_unsigned: self.operands.attributes.output_unsigned }
            }
            Accuracy::ToBlock if output == 1 => Criterion::BlockScales { ulps: 1.0 },
            Accuracy::ToBlock => {
                let is_e4m3 = out_type.block_values().unwrap_or(out_type) == DType::Fp8E4M3;
                Criterion::BlockValues { ulps: if is_e4m3 { 2.0 } else { 1.0 } }
            }
            Accuracy::FromBlock => Criterion::FromBlock,
        }
    }

    fn is_draft(&self) -> bool {
        self.operands.version.includes(Version::V1_1)
    }

    /// A dot product's `ksb` and `VARIANCE_ERROR_BOUND`; zeros for any other operator.
    pub fn ksb_and_variance(&self) -> (f64, f64) {
        let Accuracy::DotProduct { ks, acc_type, has_bias } = self.accuracy else {
            return (0.0, 0.0);
        };
        let surplus = frac_bits(acc_type) - frac_bits(self.operands.outputs[0].dtype);
        let ksb = (ks as f64 / pxfm::f_exp2(surplus / 2.0)).ceil() + f64::from(has_bias);
        let is_relaxed = self.operands.dtype(0).bits() <= 8 && acc_type == DType::Fp32;
        (ksb, 4.0 * 0.4 * if is_relaxed { ksb.max(ksb.min(64.0) * 1024.0 * 1024.0) } else { ksb })
    }

    /// `ABS_BOUND`. The draft lets narrow types be summed with less precision, and fp32 in pieces.
    fn abs_bound(&self, ksb: f64, acc_type: DType) -> f64 {
        match self.operands.dtype(0) {
            DType::Fp32 if self.is_draft() => 3.0 * 2.0 * ksb,
            in_type if in_type.bits() <= 8 && acc_type == DType::Fp32 => {
                2.0 * ksb.max(ksb.min(64.0) * 1024.0)
            }
            _ => 2.0 * ksb,
        }
    }
}

fn frac_bits(dtype: DType) -> f64 {
    Mode::Native.format(dtype).frac_bits.into()
}

/// The bounds of sums and products assume that no step leaves the accumulator's range. Where one
/// does, the pseudocode's own result breaks them, so they can condemn no other.
fn unless_out_of_range(
    case: &Case,
    claims: &[Claim],
    judged: Vec<OutputJudgement>,
    options: &Options,
) -> Result<Vec<OutputJudgement>> {
    let natives = case.session(Mode::Native, options)?.run(&case.inputs)?;
    let ours: Vec<Claim> =
        claims.iter().map(|claim| Claim { actual: &natives[claim.output], ..*claim }).collect();
    if worst_verdict(&case.judge(&ours, options)?) == Verdict::Pass {
        return Ok(judged);
    }
    let reason = "the reference's own result breaks the rule, as when a partial result overflows";
    let reconsider = |(claim, judged): (&Claim, OutputJudgement)| match judged.verdict {
        Verdict::Fail if judged.elements > 0 => OutputJudgement {
            name: judged.name,
            op: judged.op,
            ..equal_or_inconclusive(claim.actual, &natives[claim.output], reason)
        },
        _ => judged,
    };
    Ok(claims.iter().zip(judged).map(reconsider).collect())
}

/// The verdict where, for this reason, no rule applies.
pub(super) fn equal_or_inconclusive(
    actual: &Tensor,
    reference: &Tensor,
    reason: &str,
) -> OutputJudgement {
    match check(&Criterion::Equal, Evidence { actual, reference, bounds: None }) {
        judged if judged.verdict == Verdict::Pass => judged,
        judged => OutputJudgement {
            verdict: Verdict::Inconclusive,
            reason: Some(reason.into()),
            ..judged
        },
    }
}
