//! `range`: evenly spaced values, each computed from its position.

use super::runs::{Words, source};
use super::{attributes, data_type, inputs, legal, output_shape};
use crate::ops::custom::{CustomNode, CustomOperator, CustomResult, OpenClKernel, Workers};
use crate::tensor::{DType, Tensor, Wide};

pub(super) struct Range;

#[derive(serde::Deserialize)]
#[serde(deny_unknown_fields)]
struct Attributes {
    start: f64,
    end: f64,
    step: Option<f64>,
    scale: Option<f64>,
    zero_point: Option<i32>,
    #[serde(default)]
    output_unsigned: bool,
}

/// The attributes, with their defaults.
struct Sequence {
    start: f64,
    step: f64,
    scale: f64,
    zero_point: f64,
    is_float: bool,
}

impl Sequence {
    fn new(attributes: &Attributes, dtype: DType) -> Self {
        Self {
            // The sum makes -0 into +0, so that the first element is the same however it is computed.
            start: attributes.start + 0.0,
            step: attributes.step.unwrap_or(1.0),
            scale: attributes.scale.unwrap_or(1.0),
            zero_point: attributes.zero_point.unwrap_or(0).into(),
            is_float: dtype.is_float(),
        }
    }

    /// Element `i`, in fp64. A float is still to be rounded to its type.
    fn at(&self, i: usize) -> f64 {
        let value = self.start + i as f64 * self.step;
        if self.is_float { value } else { (value / self.scale).round_ties_even() + self.zero_point }
    }
}

fn range(node: &CustomNode, workers: &dyn Workers) -> CustomResult<Vec<Tensor>> {
    let dtype = node.output_type(0);
    let sequence = Sequence::new(&attributes(node)?, dtype);
    Ok(vec![workers.fill(dtype, output_shape(node), &|start, part| {
        const CHUNK: usize = 256;
        for (chunk, stored) in part.chunks_mut(CHUNK * dtype.width()).enumerate() {
            let values: [f64; CHUNK] =
                std::array::from_fn(|i| sequence.at(start + chunk * CHUNK + i));
            f64::encode(dtype, &values, stored);
        }
    })])
}

impl CustomOperator for Range {
    fn check_tensor_attributes(&self, node: &CustomNode) -> CustomResult<Vec<Vec<usize>>> {
        let [] = inputs(node)?;
        let (dtype, given) = (data_type(node, [], false)?, attributes::<Attributes>(node)?);
        let sequence @ Sequence { start, step, scale, zero_point, .. } =
            Sequence::new(&given, dtype);
        let end = given.end;
        legal!("not_empty", start != end, "start and end are both {start}");
        legal!("step_not_zero", step != 0.0, "step is 0");
        legal!(
            "step_sign",
            (end > start) == (step > 0.0),
            "a step of {step} does not lead from {start} to {end}"
        );
        let is_quantised = given.scale.is_some() || given.zero_point.is_some();
        legal!(
            "quantised_integer",
            !is_quantised || !dtype.is_float(),
            "{dtype} has no scale or zero_point"
        );
        legal!("scale_positive", scale > 0.0, "scale is {scale}");
        legal!(
            "unsigned_only_8_or_16_bits",
            !given.output_unsigned || matches!(dtype, DType::Int8 | DType::Int16),
            "output_unsigned is set for {dtype}"
        );

        let (least, most) = match dtype.float_format() {
            Some(format) => (-format.normal_max, format.normal_max),
            None if given.output_unsigned => (0.0, dtype.zero_extend(-1) as f64),
            None => (*dtype.int_range().start() as f64, *dtype.int_range().end() as f64),
        };
        let count = (((end - start) / step).ceil() as usize).max(1);
        // The values only rise or only fall, so the two ends decide.
        for (what, value) in [
            ("zero_point", zero_point),
            ("the first value", sequence.at(0)),
            ("the last value", sequence.at(count - 1)),
        ] {
            legal!(
                "values_fit_type",
                (least..=most).contains(&value),
                "{what} is {value}, not from {least} to {most}"
            );
        }
        Ok(vec![vec![count]])
    }

    fn eval(&self, node: &CustomNode, _: &[&Tensor]) -> CustomResult<Vec<Tensor>> {
        range(node, &super::runs::OneThread)
    }

    fn is_exact(&self) -> bool {
        true
    }

    fn eval_cpu(
        &self,
        node: &CustomNode,
        _: &[&Tensor],
        workers: &dyn Workers,
    ) -> Option<Vec<Tensor>> {
        range(node, workers).ok()
    }

    fn opencl_kernels(&self, node: &CustomNode) -> Option<Vec<OpenClKernel>> {
        let (dtype, count) = (node.output_type(0), output_shape(node)[0]);
        let Sequence { start, step, scale, zero_point, .. } =
            Sequence::new(&attributes(node).ok()?, dtype);
        let halves = [start, step, scale, zero_point]
            .map(|x| [x.to_bits() as u32, (x.to_bits() >> 32) as u32]);
        let kernel = Words::of_runs(dtype, 1).kernel(
            "range",
            source!("range.cl"),
            count.div_ceil(16 / dtype.width()),
        );
        Some(vec![
            kernel
                .with_type("out", dtype)
                .needs_fp64()
                .words(halves.concat())
                .words([count as u32])
                .output(0),
        ])
    }
}
