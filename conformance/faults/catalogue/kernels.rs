//! Pieces of a back end that several faults go wrong in.

use tosa_oracle::{Attributes, DType, Op, RoundingMode, Tensor};

use crate::site::{Place, Site, edited, eval, limits, numbers, tensor};

/// One element of a RESCALE, step by step. Each step can be replaced.
#[derive(Clone, Copy)]
pub struct Scaling {
    pub value: i64,
    pub input_zp: i64,
    pub output_zp: i64,
    pub multiplier: i64,
    pub shift: i64,
    pub is_double: bool,
    pub range: (i64, i64),
}

impl Scaling {
    pub fn product(self) -> i64 {
        (self.value - self.input_zp).wrapping_mul(self.multiplier)
    }

    pub fn scaled(self) -> i64 {
        let second = if self.value >= self.input_zp { 1 << 30 } else { -(1 << 30) };
        let round =
            (1 << (self.shift - 1)) + if self.is_double && self.shift > 31 { second } else { 0 };
        self.product().wrapping_add(round) >> self.shift
    }

    pub fn finish(self, scaled: i64) -> i64 {
        (scaled + self.output_zp).clamp(self.range.0, self.range.1)
    }

    pub fn result(self) -> i64 {
        self.finish(self.scaled())
    }
}

/// A RESCALE whose elements are `f` of their steps.
pub fn rescale(n: &Site, f: impl Fn(Scaling) -> i64) -> Option<Tensor> {
    let &Attributes { input_unsigned, output_unsigned, rounding_mode, .. } = &n.attributes;
    let [x, multipliers, shifts, input_zp, output_zp] =
        [0, 1, 2, 3, 4].map(|input| n.elements(input));
    let extend = |x: f64, dtype: DType, is_unsigned| {
        if is_unsigned { x as i64 & ((1 << dtype.bits()) - 1) } else { x as i64 }
    };
    let (least, most) = limits(n.out_type());
    let range =
        if output_unsigned { (0, (most - least) as i64) } else { (least as i64, most as i64) };
    n.each(|i| {
        f(Scaling {
            value: extend(x[i], n.dtype(), input_unsigned),
            input_zp: extend(input_zp[0], n.dtype(), input_unsigned),
            output_zp: extend(output_zp[0], n.out_type(), output_unsigned),
            multiplier: multipliers[i % multipliers.len()] as i64,
            shift: shifts[i % shifts.len()] as i64,
            is_double: rounding_mode == Some(RoundingMode::Double),
            range,
        }) as f64
    })
}

pub fn entries(values: &[f64]) -> Tensor {
    tensor(DType::Shape, &[values.len()], values)
}

pub fn has_padding(attributes: &Attributes) -> bool {
    attributes.pad.iter().any(|&pad| pad > 0)
}

/// A convolution or a pool that reads `value` in its padding.
pub fn padded_with(n: &Site, value: f64) -> Option<Tensor> {
    let spatial = n.attributes.pad.iter().map(|&pad| f64::from(pad));
    let padding: Vec<f64> = [0.0; 2].into_iter().chain(spatial).chain([0.0; 2]).collect();
    let operands = [n.operand(0), entries(&padding), tensor(n.dtype(), &[1], &[value])];
    let padded = eval(Op::Pad, Attributes::new(), &operands, &[n.dtype()])?;
    n.with(|attributes, operands| {
        attributes.pad.fill(0);
        operands[0] = padded;
    })
}

/// The padding of H and W, if the PAD before `n` only puts zeros around an image.
pub fn border_before(n: &Site) -> Option<(Tensor, Vec<i32>)> {
    let pad = n.previous()?;
    let padding: Vec<i32> = pad.elements(1).into_iter().map(|pad| pad as i32).collect();
    let is_border = padding[..2] == [0; 2] && padding[6..] == [0; 2] && pad.elements(2) == [0.0];
    is_border.then(|| (pad.operand(0), padding[2..6].to_vec()))
}

/// A window with the PAD before it merged into its own padding.
pub fn merge_padding(n: &Site) -> Option<Tensor> {
    let (input, border) = border_before(n)?;
    n.with(|attributes, operands| {
        attributes.pad.iter_mut().zip(border).for_each(|(pad, more)| *pad += more);
        operands[0] = input;
    })
}

/// The output, with the elements past the last whole vector of each row left as zeros.
pub fn without_tail(n: &Site, lanes: usize) -> Option<Tensor> {
    let width = n.channels();
    n.edit(|i, x| if width > lanes && i % width >= width - width % lanes { 0.0 } else { x })
}

/// A dot product that leaves out the input channels past the last whole vector.
pub fn without_channel_tail(n: &Site, lanes: usize, zero_point: usize) -> Option<Tensor> {
    let (depth, zero) = (*n.shape(0).last()?, n.elements(zero_point)[0]);
    n.with_input(
        0,
        |i, x| if depth > lanes && i % depth >= depth - depth % lanes { zero } else { x },
    )
}

/// The node with `other` read in place of one input, as far as it reaches.
pub fn overwritten(n: &Site, input: usize, other: &Tensor) -> Option<Tensor> {
    let other = numbers(other);
    let clobbered = edited(&n.operand(input), |i, x| other.get(i).copied().unwrap_or(x));
    n.with(|_, operands| operands[input] = clobbered)
}

/// The right output, but for the coordinates at which it comes from `wrong`.
pub fn partly(n: &Site, wrong: &Tensor, is_wrong: impl Fn(&[usize]) -> bool) -> Option<Tensor> {
    let wrong = numbers(wrong);
    n.edit(|i, x| if is_wrong(&coordinates(n.out_shape(), i)) { wrong[i] } else { x })
}

/// The node with each element of one input read from `source` of its offset, or as 0 past the end.
pub fn misread(n: &Site, input: usize, source: impl Fn(usize) -> usize) -> Option<Tensor> {
    let x = n.elements(input);
    n.with_input(input, |i, _| x.get(source(i)).copied().unwrap_or(0.0))
}

/// The value of an input that is a constant with all its elements equal.
pub fn splat(n: &Site, input: usize) -> Option<f64> {
    let x = n.elements(input);
    let first = *x.first()?;
    (n.is_constant(input) && x.iter().all(|&other| other == first)).then_some(first)
}

/// Whether `size` is some whole vectors and a part of one.
pub fn has_tail(size: usize, lanes: usize) -> bool {
    size > lanes && !size.is_multiple_of(lanes)
}

/// Whether a 2D convolution has this stride on both axes, and no dilation.
pub fn steps_by(n: &Place, stride: i32) -> bool {
    n.attributes.stride == [stride; 2] && n.attributes.dilation == [1; 2]
}

/// The size of the `axis` attribute's axis if it is the innermost, or else 0.
pub fn row_length(n: &Place) -> usize {
    if n.axis() + 1 == n.shape(0).len() { n.shape(0)[n.axis()] } else { 0 }
}

/// The position of the first element that `beats` all before it.
pub fn search(line: &[f64], beats: impl Fn(f64, f64) -> bool) -> f64 {
    (0..line.len()).fold(0, |best, i| if beats(line[i], line[best]) { i } else { best }) as f64
}

/// A row-major offset as coordinates.
pub fn coordinates(shape: &[usize], mut offset: usize) -> Vec<usize> {
    let mut index = vec![0; shape.len()];
    for (coordinate, &size) in index.iter_mut().zip(shape).rev() {
        (*coordinate, offset) = (offset % size, offset / size);
    }
    index
}

pub fn count(shape: &[usize]) -> usize {
    shape.iter().product()
}
