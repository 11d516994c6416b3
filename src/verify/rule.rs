//! Turning an operator's precision requirement into the criterion for one node.

use super::criterion::{Criterion, DotProductLimits};
use super::node::Node;
use crate::ops::spec::{Accuracy, Elementwise, Kind};
use crate::ops::{Mode, Version};
use crate::tensor::DType;

impl Node<'_> {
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
                Criterion::DotProduct(DotProductLimits {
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

    /// Whether the node may take -0 to be less than +0, as the draft lets comparisons of floats.
    pub fn may_order_zeros(&self) -> bool {
        matches!(self.op.kind(), Kind::Elementwise(Elementwise::Comparison) | Kind::Search(_))
            && self.operands.dtype(0).is_float()
            && self.is_draft()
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
