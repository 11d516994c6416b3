//! RESIZE.

use super::prelude::*;
use super::tensor::dot_product::Arithmetic;

const MODE: Rule = Rule::error_if("mode_matches_types");
const IMAGE_SIZE: Rule = Rule::error_if("image_size");
const SCALE_POSITIVE: Rule = Rule::error_if("scale_positive");
const NUMERATOR: Rule = Rule::error_if("scale_numerator_in_range");
const DOWNSCALE: Rule = Rule::error_if("downscale_in_range");
const OFFSET: Rule = Rule::error_if("offset_in_range");
const BORDER: Rule = Rule::error_if("border_in_range");
const SCALE_DIVIDES: Rule = Rule::error_if("scale_divides");
const MAX_SCALE: Rule = Rule::level_check("max_scale");

pub(crate) static RESIZE: Operator = Operator {
    kind: Kind::Resize,
    inputs: &[
        arg("input", "in_t").dims(&["N", "IH", "IW", "C"]),
        shape_arg("scale").dims(&["4"]),
        shape_arg("offset").dims(&["2"]),
        shape_arg("border").dims(&["2"]),
    ],
    outputs: &[arg("output", "out_t")],
    type_names: &["resize_t", "in_t", "out_t"],
    types: &[
        row(&[I16, I8, I8 | I32], PRO_INT),
        row(&[I16, I16, I16 | I48], EXT_INT16),
        row(&[FP16, FP16, FP16], PRO_FP),
        row(&[BF16, BF16, BF16], PRO_FP),
        row(&[FP32, FP32, FP32], PRO_FP),
        draft(&[FP32, FP8E4M3, FP8E4M3], PRO_FP),
        draft(&[FP32, FP8E5M2, FP8E5M2], PRO_FP),
        draft(&[FP32, set(DType::BlockFp4E2M1), set(DType::BlockFp4E2M1)], PRO_FP),
        draft(&[FP32, set(DType::BlockFp6E2M3), set(DType::BlockFp6E2M3)], PRO_FP),
        draft(&[FP32, set(DType::BlockFp6E3M2), set(DType::BlockFp6E3M2)], PRO_FP),
        draft(&[FP32, set(DType::BlockFp8E4M3), set(DType::BlockFp8E4M3)], PRO_FP),
        draft(&[FP32, set(DType::BlockFp8E5M2), set(DType::BlockFp8E5M2)], PRO_FP),
        draft(&[FP32, set(DType::BlockMxInt8), set(DType::BlockMxInt8)], PRO_FP),
    ],
    rules: &[&[
        MODE,
        IMAGE_SIZE,
        SCALE_POSITIVE,
        NUMERATOR,
        DOWNSCALE,
        OFFSET,
        BORDER,
        SCALE_DIVIDES,
        MAX_SCALE,
    ]],
    check,
    require: |node| {
        let (scale, level) = (node.entries(1)?, node.level);
        let most = level.max().scale;
        let fits = scale.chunks(2).all(|ratio| ratio[0] / ratio[1] <= most);
        ensure!(MAX_SCALE, fits, "scale is {scale:?}; level {level} allows a ratio of {most}");
        Ok(())
    },
    eval: |call| if is_nearest(call) { nearest(call) } else { bilinear(call) },
    accuracy: |node| {
        Ok(if node.dtype(0).block_values().is_some() {
            Accuracy::ToBlock
        } else if is_nearest(node) && node.version.includes(Version::V1_1) {
            Accuracy::ExactUnlessFlushed
        } else {
            Accuracy::MaxRelative { scale: 0.006, ulp_bound: 20.0 }
        })
    },
    ..Operator::DEFAULT
};

fn is_nearest(node: &Operands) -> bool {
    node.attributes.mode == Some(ResizeMode::Nearest)
}

fn check(node: &Operands) -> Inferred {
    let (in_type, out_type) = (node.dtype(0), node.outputs[0].dtype);
    let fits = match node.attributes.mode {
        Some(ResizeMode::Nearest) => in_type == out_type,
        Some(ResizeMode::Bilinear) if in_type.is_float() => in_type.block_values().is_none(),
        Some(ResizeMode::Bilinear) => in_type != out_type,
        None => false,
    };
    ensure!(MODE, fits, "mode {:?} cannot make {out_type} from {in_type}", node.attributes.mode);
    let mut shape = dims(node.shape(0)?);
    let (scale, offsets, borders) = (node.entries(1)?, node.entries(2)?, node.entries(3)?);
    for axis in 0..2 {
        let (n, d, offset, border) =
            (scale[2 * axis], scale[2 * axis + 1], offsets[axis], borders[axis]);
        ensure!(SCALE_POSITIVE, n > 0 && d > 0, "scale is {scale:?}");
        ensure!(NUMERATOR, n <= 1 << 11, "scale {scale:?} has a numerator above 2048");
        ensure!(DOWNSCALE, d < 16 * n, "scale {scale:?} shrinks by 16 or more");
        ensure!(
            OFFSET,
            (-n..16 * n).contains(&offset),
            "offset {offset} is not from {} to {}",
            -n,
            16 * n - 1
        );
        ensure!(
            BORDER,
            (-16 * n..n).contains(&border),
            "border {border} is not from {} to {}",
            -16 * n,
            n - 1
        );
        let input = shape[axis + 1];
        let span = (input - 1) * n - offset + border;
        ensure!(
            SCALE_DIVIDES,
            span % d == 0,
            "the samples span {span}, which is no multiple of the denominator {d}"
        );
        let output = span / d + 1;
        ensure!(
            IMAGE_SIZE,
            input.max(output) < 16384,
            "an axis goes from {input} to {output}, but must stay below 16384"
        );
        shape[axis + 1] = output;
    }
    Ok(vec![shape])
}

/// Where one output row or column lies: between two of the input, `distance` past the first out
/// of `unit`. Integers count in steps of the scale's numerator, and floats from 0 to 1.
#[derive(Clone, Copy)]
pub(crate) struct Sample {
    pub inputs: [usize; 2],
    pub distance: f64,
    pub unit: f64,
}

impl Sample {
    pub fn nearest(&self) -> usize {
        self.inputs[usize::from(2.0 * self.distance >= self.unit)]
    }
}

/// The type of the positions and weights; for integers, one in which they cannot overflow.
pub(crate) fn resize_type(dtype: DType) -> DType {
    match dtype {
        DType::Fp16 | DType::Bf16 => dtype,
        _ if dtype.is_float() => DType::Fp32,
        _ => DType::Int48,
    }
}

/// The samples of the rows (`axis` 0) or columns (1).
pub(crate) fn samples(node: &Operands, mode: Mode, axis: usize) -> Checked<Vec<Sample>> {
    let (scale, offset) = (node.entries(1)?, node.entries(2)?[axis]);
    let (n, d, last) = (scale[2 * axis], scale[2 * axis + 1], node.shape(0)?[axis + 1] as Dim - 1);
    let format = mode.dtype(resize_type(node.dtype(0))).float_format();
    let sample = |output: usize| {
        let position = output as Dim * d + offset;
        let (before, remainder) = (position.div_euclid(n), position.rem_euclid(n) as f64);
        let (distance, unit) = match format {
            Some(format) => (format.round(format.round(remainder) / format.round(n as f64)), 1.0),
            None => (remainder, n as f64),
        };
        Sample { inputs: [before, before + 1].map(|i| i.clamp(0, last) as usize), distance, unit }
    };
    Ok((0..node.output_shape(0)?[axis + 1]).map(sample).collect())
}

/// Whether NEAREST picks another pixel with more precise positions. In bf16, 256/513 is 0.5.
pub(crate) fn depends_on_precision(node: &Operands) -> Checked<bool> {
    let picks = |mode| -> Checked<Vec<usize>> {
        let both_axes = [samples(node, mode, 0)?, samples(node, mode, 1)?].concat();
        Ok(both_axes.iter().map(Sample::nearest).collect())
    };
    Ok(is_nearest(node) && picks(Mode::Native)? != picks(Mode::Precise)?)
}

/// Each output pixel in row-major order, as its batch and its samples in y and x.
fn pixels(call: &Call) -> Checked<impl Iterator<Item = (usize, Sample, Sample)>> {
    let (rows, columns) = (samples(call, call.mode, 0)?, samples(call, call.mode, 1)?);
    let positions = ndarray::indices([call.shape(0)?[0], rows.len(), columns.len()]);
    Ok(positions.into_iter().map(move |(n, oy, ox)| (n, rows[oy], columns[ox])))
}

fn nearest(call: &Call) -> Evaluated {
    let (input, pixels) = (call.value(0)?, pixels(call)?);
    let [_, height, width, channels] = call.dims(0)?.map(|dim| dim as usize);
    let size = channels * input.dtype().width();
    Ok(vec![Tensor::filled(input.dtype(), call.output_shape(0)?, |output| {
        for (output, (n, y, x)) in output.chunks_mut(size).zip(pixels) {
            let pixel = (n * height + y.nearest()) * width + x.nearest();
            output.copy_from_slice(&input.bytes()[pixel * size..][..size]);
        }
    })])
}

fn bilinear(call: &Call) -> Evaluated {
    let input: Vec<f64> = call.value(0)?.to_vec();
    let [_, height, width, channels] = call.dims(0)?.map(|dim| dim as usize);
    let acc = Arithmetic::of(call, resize_type(call.dtype(0)));
    let mut output = Vec::with_capacity(call.output_shape(0)?.iter().product());
    let progress = call.progress();
    for (n, y, x) in pixels(call)? {
        progress.advance(channels)?;
        let weights_y = [acc.cast(y.unit - y.distance)?, y.distance];
        let weights_x = [acc.cast(x.unit - x.distance)?, x.distance];
        for c in 0..channels {
            let term = |i: usize, j: usize| {
                let value =
                    input[((n * height + y.inputs[i]) * width + x.inputs[j]) * channels + c];
                acc.cast(acc.cast(value * weights_y[i])? * weights_x[j])
            };
            let mut sum = term(0, 0)?;
            for (i, j) in [(0, 1), (1, 0), (1, 1)] {
                sum = acc.cast(sum + term(i, j)?)?;
            }
            output.push(sum);
        }
    }
    Ok(vec![call.output(0, &output)?])
}
