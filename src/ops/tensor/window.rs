//! The one window walk: the geometry that convolutions and pools share, with its rules.

use std::ops::Range;

use crate::ops::prelude::*;

const LENGTH: Rule = Rule::error_if("attribute_length");
const KERNEL: Rule = Rule::error_if("kernel_positive");
const STRIDE: Rule = Rule::error_if("stride_positive");
const DILATION: Rule = Rule::error_if("dilation_positive");
const PAD: Rule = Rule::error_if("pad_not_negative");
const PAD_BELOW_KERNEL: Rule = Rule::error_if("pad_below_kernel");
const OUT_PAD: Rule = Rule::error_if("out_pad_above_minus_kernel");
const STRIDE_DIVIDES: Rule = Rule::error_if("stride_divides");
pub(super) const MAX_KERNEL: Rule = Rule::level_check("max_kernel");
const MAX_STRIDE: Rule = Rule::level_check("max_stride");
const MAX_PAD: Rule = Rule::level_check("max_pad");

/// For operators whose geometry is in attributes, not in operands.
pub(super) const ATTRIBUTE_RULES: &[Rule] = &[LENGTH];
pub(super) const CONVOLUTION_RULES: &[Rule] =
    &[PAD, STRIDE, DILATION, STRIDE_DIVIDES, MAX_KERNEL, MAX_STRIDE, MAX_PAD];
/// The padding is less than the kernel, so it cannot be the first to pass the level.
pub(super) const POOL_RULES: &[Rule] =
    &[KERNEL, STRIDE, PAD, PAD_BELOW_KERNEL, STRIDE_DIVIDES, MAX_KERNEL, MAX_STRIDE];
pub(super) const TRANSPOSED_RULES: &[Rule] = &[OUT_PAD, STRIDE, MAX_KERNEL, MAX_STRIDE, MAX_PAD];

/// One spatial axis of a window. Once a node is valid, every figure fits an `i64`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WindowAxis {
    pub input: Dim,
    pub output: Dim,
    pub kernel: Dim,
    pub stride: Dim,
    pub dilation: Dim,
    /// Before and after the input or, in a transposed window, the output.
    pub pad: [Dim; 2],
}

/// A kernel sliding over the spatial axes of an `[N, ..., C]` tensor.
#[derive(Clone, Debug)]
pub(crate) struct Window {
    pub batches: Dim,
    pub axes: Vec<WindowAxis>,
    pub is_transposed: bool,
}

/// One position of the kernel for one output position, as row-major offsets that leave out channels.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Tap {
    pub kernel: usize,
    /// `None` in the padding.
    pub input: Option<usize>,
}

/// A list with `per_axis` entries for each spatial axis.
fn attribute(node: &Operands, name: &str, values: &[i32], per_axis: usize) -> Checked<Vec<Dim>> {
    let needed = (node.shape(0)?.len() - 2) * per_axis;
    ensure!(LENGTH, values.len() == needed, "{name} is {values:?}, but needs {needed} entries");
    Ok(values.iter().map(|&value| value.into()).collect())
}

fn check_positive(rule: Rule, name: &str, values: &[Dim]) -> Checked {
    ensure!(
        rule,
        values.iter().all(|&value| value >= 1),
        "{name} is {values:?}, but must be 1 or more"
    );
    Ok(())
}

/// The last three inputs, if they are shapes that give the geometry in place of attributes.
fn geometry_operands(node: &Operands) -> Checked<Option<[Vec<Dim>; 3]>> {
    let last = node.inputs.len() - 1;
    if node.dtype(last) != DType::Shape {
        return Ok(None);
    }
    Ok(Some([node.entries(last - 2)?, node.entries(last - 1)?, node.entries(last)?]))
}

impl Window {
    /// The window of a convolution whose kernel has these sizes.
    pub fn of_convolution(node: &Operands, kernel: &[usize]) -> Checked<Self> {
        let attributes = node.attributes;
        let [pad, stride, dilation] = match geometry_operands(node)? {
            Some(operands) => operands,
            None => [
                attribute(node, "pad", &attributes.pad, 2)?,
                attribute(node, "stride", &attributes.stride, 1)?,
                attribute(node, "dilation", &attributes.dilation, 1)?,
            ],
        };
        check_positive(DILATION, "dilation", &dilation)?;
        Self::new(node, &dims(kernel), &stride, &dilation, &pad)?.sliding()
    }

    pub fn of_pool(node: &Operands) -> Checked<Self> {
        let attributes = node.attributes;
        let [kernel, stride, pad] = match geometry_operands(node)? {
            Some(operands) => operands,
            None => [
                attribute(node, "kernel", &attributes.kernel, 1)?,
                attribute(node, "stride", &attributes.stride, 1)?,
                attribute(node, "pad", &attributes.pad, 2)?,
            ],
        };
        check_positive(KERNEL, "kernel", &kernel)?;
        // Otherwise a window could hold nothing but padding.
        let below = pad.iter().enumerate().all(|(i, &pad)| pad < kernel[i / 2]);
        ensure!(PAD_BELOW_KERNEL, below, "pad is {pad:?}, but must be less than kernel {kernel:?}");
        Self::new(node, &kernel, &stride, &[1, 1], &pad)?.sliding()
    }

    pub fn of_transposed_convolution(node: &Operands, kernel: &[usize]) -> Checked<Self> {
        let out_pad = attribute(node, "out_pad", &node.attributes.out_pad, 2)?;
        let stride = attribute(node, "stride", &node.attributes.stride, 1)?;
        let mut window = Self::new(node, &dims(kernel), &stride, &[1, 1], &out_pad)?;
        window.is_transposed = true;
        for axis in &mut window.axes {
            let WindowAxis { input, kernel, stride, pad: [before, after], .. } = *axis;
            ensure!(
                OUT_PAD,
                before.min(after) > -kernel,
                "out_pad is {out_pad:?}, which crops a whole kernel of {kernel}"
            );
            axis.output = (input - 1) * stride + before + after + kernel;
        }
        Ok(window)
    }

    fn new(
        node: &Operands,
        kernel: &[Dim],
        stride: &[Dim],
        dilation: &[Dim],
        pad: &[Dim],
    ) -> Checked<Self> {
        check_positive(STRIDE, "stride", stride)?;
        let input = dims(node.shape(0)?);
        let axes = (0..kernel.len()).map(|i| WindowAxis {
            input: input[i + 1],
            output: 0,
            kernel: kernel[i],
            stride: stride[i],
            dilation: dilation[i],
            pad: [pad[2 * i], pad[2 * i + 1]],
        });
        Ok(Self { batches: input[0], axes: axes.collect(), is_transposed: false })
    }

    /// Derives the output's size for a window that slides over the padded input.
    fn sliding(mut self) -> Checked<Self> {
        for WindowAxis { pad, .. } in &self.axes {
            ensure!(PAD, pad[0] >= 0 && pad[1] >= 0, "an axis is padded by {pad:?}");
        }
        for axis in &mut self.axes {
            let WindowAxis { input, kernel, stride, dilation, pad: [before, after], .. } = *axis;
            let travel = input - 1 + before + after - (kernel - 1) * dilation;
            ensure!(
                STRIDE_DIVIDES,
                travel % stride == 0,
                "the window moves {travel} along an axis, which is no multiple of the stride {stride}"
            );
            axis.output = travel / stride + 1;
        }
        Ok(self)
    }

    pub fn output_shape(&self, channels: Dim) -> Vec<Dim> {
        let spatial = self.axes.iter().map(|axis| axis.output);
        [self.batches].into_iter().chain(spatial).chain([channels]).collect()
    }

    /// The number of positions in the kernel.
    pub fn kernel_size(&self) -> usize {
        self.axes.iter().fold(1, |size, axis| size.saturating_mul(axis.kernel as usize))
    }

    pub fn require_level(&self, level: Level) -> Checked {
        let (most, max_stride) = (level.max().kernel, level.max().stride);
        for &WindowAxis { kernel, stride, dilation, pad, .. } in &self.axes {
            let reach = kernel * dilation;
            ensure!(
                MAX_KERNEL,
                reach <= most,
                "the kernel spans {reach}; level {level} allows {most}"
            );
            ensure!(
                MAX_STRIDE,
                stride <= max_stride,
                "a stride is {stride}; level {level} allows {max_stride}"
            );
            ensure!(
                MAX_PAD,
                pad[0].max(pad[1]) <= most,
                "an axis is padded by {pad:?}; level {level} allows {most}"
            );
        }
        Ok(())
    }

    /// Visits the output positions in row-major order, each with its taps in the kernel's
    /// row-major order. Taps in the padding are left out unless `with_padding`.
    pub fn walk(&self, with_padding: bool, mut visit: impl FnMut(&[Tap]) -> Checked) -> Checked {
        let mut taps = vec![Vec::new(); self.axes.len()];
        (0..self.batches as usize).try_for_each(|n| {
            let batch = [Tap { kernel: 0, input: Some(n) }];
            self.walk_axes(&self.axes, &batch, &mut taps, with_padding, &mut visit)
        })
    }

    /// Extends the taps of the outer axes along each of `axes`, with one of `scratch` for each.
    fn walk_axes(
        &self,
        axes: &[WindowAxis],
        outer: &[Tap],
        scratch: &mut [Vec<Tap>],
        with_padding: bool,
        visit: &mut dyn FnMut(&[Tap]) -> Checked,
    ) -> Checked {
        let ([axis, axes @ ..], [taps, scratch @ ..]) = (axes, scratch) else {
            return visit(outer);
        };
        for output in 0..axis.output as i64 {
            let reach = if with_padding { 0..axis.kernel as i64 } else { self.reach(axis, output) };
            let along = reach.map(|k| (k as usize, self.input_at(axis, output, k)));
            let along = along.filter(|(_, input)| with_padding || input.is_some());
            taps.clear();
            for tap in outer {
                taps.extend(along.clone().map(|(k, input)| Tap {
                    kernel: tap.kernel * axis.kernel as usize + k,
                    input: tap.input.zip(input).map(|(outer, i)| outer * axis.input as usize + i),
                }));
            }
            self.walk_axes(axes, taps, scratch, with_padding, visit)?;
        }
        Ok(())
    }

    /// The input position that kernel position `k` reads for `output`, unless it is padding.
    pub fn input_at(&self, axis: &WindowAxis, output: i64, k: i64) -> Option<usize> {
        let (stride, pad) = (axis.stride as i64, axis.pad[0] as i64);
        let position = if self.is_transposed {
            Some(output - pad - k).filter(|spread| spread % stride == 0)? / stride
        } else {
            output * stride - pad + k * axis.dilation as i64
        };
        (0..axis.input as i64).contains(&position).then_some(position as usize)
    }

    /// The kernel positions outside which all is padding, so that a huge kernel costs no more
    /// than the input it covers.
    pub fn reach(&self, axis: &WindowAxis, output: i64) -> Range<i64> {
        let [input, kernel, stride, dilation, pad] =
            [axis.input, axis.kernel, axis.stride, axis.dilation, axis.pad[0]].map(|x| x as i64);
        let (first, last) = if self.is_transposed {
            (output - pad - (input - 1) * stride, output - pad)
        } else {
            let origin = output * stride - pad;
            (-origin / dilation, (input - 1 - origin) / dilation)
        };
        first.max(0)..kernel.min(last + 1)
    }
}
