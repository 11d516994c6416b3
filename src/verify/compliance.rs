//! The rules that a test descriptor gives in `meta.compliance`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::claim::Claim;
use super::criterion::{Criterion, DotProductLimits};
use crate::error::{Error, Quoted, Result};
use crate::format::spelling;
use crate::graph::Graph;
use crate::ops::Version;
use crate::ops::spec::AbsError;
use crate::tensor::Tensor;

#[derive(Default, Deserialize)]
pub(super) struct Compliance {
    #[serde(default)]
    tensors: BTreeMap<String, Entry>,
}

/// What is said of one tensor. Each mode reads its own `_info`.
#[derive(Deserialize)]
pub(super) struct Entry {
    mode: String,
    pub data_type: Option<String>,
    pub shape: Option<Vec<i64>>,
    pub scale_tensor_name: Option<String>,
    ulp_info: Option<UlpInfo>,
    dot_product_info: Option<DotProductInfo>,
    #[serde(default)]
    abs_error_info: AbsErrorInfo,
    reduce_product_info: Option<ReduceProductInfo>,
    #[serde(alias = "relative_info")]
    max_relative_info: Option<RelativeInfo>,
    #[serde(default)]
    rescale_inexact_info: RescaleInfo,
}

#[derive(Clone, Copy, Deserialize)]
struct UlpInfo {
    ulp: f64,
    ulp_lower: Option<f64>,
}

#[derive(Clone, Copy, Deserialize)]
struct DotProductInfo {
    /// The data set of the specification's appendix, or -1 for other data.
    s: i32,
    #[serde(alias = "ks")]
    ksb: f64,
    abs_bound: Option<f64>,
    variance_error_bound: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct AbsErrorInfo {
    base_bound: f64,
    lower_bound: f64,
    normal_divisor: Option<f64>,
    bound_as_magnitude: bool,
    max_compare: f64,
}

#[derive(Clone, Copy, Deserialize)]
struct ReduceProductInfo {
    n: f64,
}

#[derive(Clone, Copy, Deserialize)]
struct RelativeInfo {
    max: f64,
    scale: f64,
    #[serde(default)]
    ulp_bound: f64,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct RescaleInfo {
    unsigned_data: bool,
}

impl Compliance {
    pub fn parse(json: &serde_json::Value) -> Result<Self> {
        spelling::from_value(json)
            .map_err(|error| Error::Format(format!("meta.compliance: {error}")))
    }

    /// A claim for each of the graph's outputs that has an entry.
    pub fn claims<'a>(&self, graph: &'a Graph, outputs: &'a [Tensor]) -> Result<Vec<Claim<'a>>> {
        let mut claims = Vec::new();
        for (output, (value, actual)) in graph.outputs().zip(outputs).enumerate() {
            if let Some(entry) = self.tensors.get(&value.name) {
                let mut criterion = self.criterion(&value.name)?;
                if graph.version().includes(Version::V1_1) {
                    criterion = criterion.in_draft();
                }
                let scale_name = entry.scale_tensor_name.as_ref();
                let scales = graph.outputs().position(|other| Some(&other.name) == scale_name);
                let scales = scales.map(|position| (position, &outputs[position]));
                claims.push(Claim { output, name: &value.name, actual, criterion, scales });
            }
        }
        Ok(claims)
    }

    pub fn entry(&self, name: &str) -> Result<&Entry> {
        let missing = || Error::Format(format!("meta.compliance says nothing of {}", Quoted(name)));
        self.tensors.get(name).ok_or_else(missing)
    }

    /// The rule of the entry that has this name.
    pub fn criterion(&self, name: &str) -> Result<Criterion> {
        let is_scale = self.tensors.values().any(|e| e.scale_tensor_name.as_deref() == Some(name));
        self.entry(name)?.criterion(is_scale).map_err(|problem| {
            Error::Format(format!("meta.compliance of {}: {problem}", Quoted(name)))
        })
    }
}

impl Entry {
    fn criterion(&self, is_scale: bool) -> Result<Criterion, String> {
        let mode = &*self.mode;
        let missing = |info| format!("mode {mode} needs {info}");
        Ok(match mode {
            "EXACT" => Criterion::Exact,
            "ULP" => {
                let UlpInfo { ulp, ulp_lower } =
                    self.ulp_info.ok_or_else(|| missing("ulp_info"))?;
                match self.scale_tensor_name {
                    Some(_) => Criterion::BlockValues { ulps: ulp },
                    None if is_scale => Criterion::BlockScales { ulps: ulp },
                    None => Criterion::Ulp { inward: ulp_lower.unwrap_or(ulp), outward: ulp },
                }
            }
            "DOT_PRODUCT" => {
                self.dot_product_info.ok_or_else(|| missing("dot_product_info"))?.criterion()
            }
            "ABS_ERROR" => self.abs_error_info.criterion()?,
            "REDUCE_PRODUCT" => {
                let info =
                    self.reduce_product_info.ok_or_else(|| missing("reduce_product_info"))?;
                Criterion::ReduceProduct { n: info.n }
            }
            "MAX_RELATIVE" | "RELATIVE" => {
                let RelativeInfo { max, scale, ulp_bound } =
                    self.max_relative_info.ok_or_else(|| missing("max_relative_info"))?;
                match mode {
                    "RELATIVE" => Criterion::Relative { max, scale, ulp_bound },
                    _ => Criterion::MaxRelative { max, scale, ulp_bound, fp8_from_fp32: true },
                }
            }
            "RESCALE_INEXACT" => {
                Criterion::RescaleInexact { is_unsigned: self.rescale_inexact_info.unsigned_data }
            }
            "FP_SPECIAL" => Criterion::Special,
            "PRECOMPUTED" => Criterion::Precomputed,
            "FROM_BLOCK" => Criterion::FromBlock,
            _ => return Err(format!("there is no mode {}", Quoted(mode))),
        })
    }
}

impl DotProductInfo {
    fn criterion(self) -> Criterion {
        let given = |bound: Option<f64>| bound.filter(|&bound| bound > 0.0);
        let variance_bound = given(self.variance_error_bound).unwrap_or(4.0 * 0.4 * self.ksb);
        Criterion::DotProduct(DotProductLimits {
            abs_bound: given(self.abs_bound).unwrap_or(2.0 * self.ksb),
            variance_bound: (0..=5).contains(&self.s).then_some(variance_bound),
            is_unbiased: (3..=5).contains(&self.s),
        })
    }
}

impl AbsErrorInfo {
    fn criterion(self) -> Result<Criterion, String> {
        let Self { base_bound, lower_bound, bound_as_magnitude, max_compare, .. } = self;
        let normal_divisor = self.normal_divisor.unwrap_or(1.0);
        if normal_divisor < 1.0 {
            return Err(format!("normal_divisor is {normal_divisor}, but must be at least 1"));
        }
        let rule =
            AbsError { base_bound, lower_bound, normal_divisor, bound_as_magnitude, max_compare };
        Ok(Criterion::AbsError { rule, truncates: false })
    }
}
