//! CONV2D and CONV3D, and what the other convolutions share with them.

use super::dot_product::{Arithmetic, DotProduct, Factor, Source, magnitudes};
use super::window::{ATTRIBUTE_RULES, CONVOLUTION_RULES, Tap, Window};
use crate::ops::prelude::*;
use crate::ops::shared::{INPUT_ZP, OVERFLOW, WEIGHT_ZP, check_zero_point};

pub(super) const BIAS_SIZE: Rule = Rule::error_if("bias_size");
pub(super) const RULES: &[Rule] = &[BIAS_SIZE, INPUT_ZP, WEIGHT_ZP, OVERFLOW];

const NARROW: TypeSet = FP8 | FP16 | BF16 | BS32;

/// The rows of every convolution in TOSA 1.0, then the draft's mixed precision.
pub(super) const TYPES: [TypeRow; 12] = [
    row(&[I8, I8, I32, I32], PRO_INT),
    row(&[I8, I4, I32, I32], EXT_INT4),
    row(&[I16, I8, I48, I48], EXT_INT16),
    row(&[FP8E4M3, FP8E4M3, FP16, FP16], PRO_FP),
    row(&[FP8E5M2, FP8E5M2, FP16, FP16], PRO_FP),
    row(&[FP16, FP16, FP16, FP16 | FP32], PRO_FP),
    row(&[BF16, BF16, BF16, FP32], PRO_FP),
    row(&[FP32, FP32, FP32, FP32], PRO_FP),
    draft(&[NARROW, NARROW, FP16, BF16 | FP32], PRO_FP),
    draft(&[NARROW | FP32, NARROW | FP32, FP32, FP32], PRO_FP),
    // Arm's tools have these two beyond the draft's text.
    draft(&[NARROW & !BF16, NARROW & !BF16, FP16, FP16], PRO_FP),
    draft(&[NARROW & !FP16, NARROW & !FP16, BF16, BF16 | FP32], PRO_FP),
];

pub(super) const fn arguments(
    input: &'static [&'static str],
    weight: &'static [&'static str],
) -> [Argument; 5] {
    [
        arg("input", "in_t").dims(input),
        arg("weight", "weight_t").dims(weight),
        arg("bias", "out_t").dims(&["BC"]),
        Argument::zero_point("input_zp", "in_t"),
        Argument::zero_point("weight_zp", "weight_t"),
    ]
}

pub(super) const CONVOLUTION: Operator = Operator {
    kind: Kind::Convolution(Filter::Dense),
    inputs: &arguments(&["N", "IH", "IW", "IC"], &["OC", "KH", "KW", "IC"]),
    outputs: &[arg("output", "out_t")],
    type_names: &["in_t", "weight_t", "out_t", "acc_type"],
    types: &TYPES,
    rules: &[ATTRIBUTE_RULES, CONVOLUTION_RULES, RULES],
    check: |node| Convolution::dense(node)?.check(node),
    require: |node| Convolution::dense(node)?.window.require_level(node.level),
    eval: |call| Convolution::dense(call)?.eval(call),
    accuracy: |node| Ok(Convolution::dense(node)?.accuracy()),
    bounds: Some(|call| Convolution::dense(call)?.eval(call)),
    ..Operator::DEFAULT
};

pub(crate) static CONV2D: Operator = CONVOLUTION;

pub(crate) static CONV3D: Operator = Operator {
    inputs: &arguments(&["N", "ID", "IH", "IW", "IC"], &["OC", "KD", "KH", "KW", "IC"]),
    ..CONVOLUTION
};

/// A convolution node of any kind, in the terms of the pseudocode.
pub(crate) struct Convolution {
    pub window: Window,
    pub input_channels: usize,
    pub output_channels: usize,
    /// Whether each output channel reads one input channel, with weights `[KH, KW, C, M]`.
    pub is_depthwise: bool,
    pub input: Source,
    pub weight: Source,
    /// The position of the bias among the inputs.
    pub bias: usize,
    pub acc_type: DType,
    pub local_bound: bool,
}

impl Convolution {
    pub fn of(filter: Filter, node: &Operands) -> Checked<Self> {
        match filter {
            Filter::Dense => Self::dense(node),
            Filter::Depthwise => Self::depthwise(node),
            Filter::Transposed => Self::transposed(node),
            Filter::BlockScaled => Self::block_scaled(node),
        }
    }

    /// A CONV2D or CONV3D node.
    pub fn dense(node: &Operands) -> Checked<Self> {
        let weight = node.shape(1)?;
        Self::new(node, Window::of_convolution(node, &weight[1..weight.len() - 1])?, weight[0])
    }

    pub(super) fn new(node: &Operands, window: Window, output_channels: usize) -> Checked<Self> {
        Ok(Self {
            input_channels: node.shape(0)?[window.axes.len() + 1],
            window,
            output_channels,
            is_depthwise: false,
            input: Source::ZeroPoint { values: 0, zero_point: 3 },
            weight: Source::ZeroPoint { values: 1, zero_point: 4 },
            bias: 2,
            acc_type: node.attributes.acc_type.unwrap_or(node.outputs[0].dtype),
            local_bound: node.attributes.local_bound,
        })
    }

    pub(super) fn check(&self, node: &Operands) -> Inferred {
        let (size, channels) = (node.shape(self.bias)?[0], self.output_channels);
        ensure!(
            BIAS_SIZE,
            size == channels || size == 1,
            "bias has {size} values, for {channels} output channels"
        );
        let zero_points = [(self.input, INPUT_ZP), (self.weight, WEIGHT_ZP)];
        for (source, rule) in zero_points {
            if let Source::ZeroPoint { zero_point, .. } = source {
                check_zero_point(node, zero_point, rule)?;
            }
        }
        Ok(vec![self.window.output_shape(channels as Dim)])
    }

    pub(super) fn accuracy(&self) -> Accuracy {
        let ks =
            self.window.kernel_size() * if self.is_depthwise { 1 } else { self.input_channels };
        Accuracy::DotProduct { ks, acc_type: self.acc_type, has_bias: true }
    }

    pub(super) fn eval(&self, call: &Call) -> Evaluated {
        let (out_type, shape) = (call.outputs[0].dtype, call.output_shape(0)?);
        let out = Arithmetic::of(call, out_type);
        let dot = DotProduct {
            acc: Arithmetic::of(call, self.acc_type),
            input: Factor::new(call, self.input, self.acc_type, self.local_bound)?,
            weight: Factor::new(call, self.weight, self.acc_type, true)?,
        };
        let mut bias: Vec<f64> = call.value(self.bias)?.to_vec();
        if call.mode == Mode::Bounds {
            magnitudes(&mut bias, out_type, true);
        }
        let mut output = Vec::with_capacity(shape.iter().product());
        // Sums count their own products, but an output of a transposed window may have none.
        let progress = call.progress();
        self.window.walk(call.mode == Mode::Bounds, |taps| {
            progress.advance(self.output_channels)?;
            for oc in 0..self.output_channels {
                let bias = bias[if bias.len() == 1 { 0 } else { oc }];
                let value =
                    self.sum(&dot, taps, oc).and_then(|acc| out.cast(out.cast(acc)? + bias));
                output.push(value.map_err(|stop| stop.at(shape, output.len()))?);
            }
            Ok(())
        })?;
        Ok(vec![call.output(0, &output)?])
    }

    /// The accumulator for output channel `oc`: over the kernel and, within it, the input channels.
    #[inline]
    fn sum(&self, dot: &DotProduct, taps: &[Tap], oc: usize) -> Checked<f64> {
        let (inputs, outputs) = (self.input_channels, self.output_channels);
        if self.is_depthwise {
            let c = oc / (outputs / inputs);
            return taps.iter().try_fold(0.0, |acc, tap| {
                dot.add(
                    acc,
                    tap.input.map(|pixel| pixel * inputs + c),
                    tap.kernel * outputs + oc,
                    1,
                )
            });
        }
        let filter = oc * self.window.kernel_size();
        taps.iter().try_fold(0.0, |acc, tap| {
            dot.add(
                acc,
                tap.input.map(|pixel| pixel * inputs),
                (filter + tap.kernel) * inputs,
                inputs,
            )
        })
    }
}
