//! The memory that each kind of operator's `eval` takes.

use super::spec::{Elementwise, Kind, Operands};
use super::tensor::conv::Convolution;
use super::tensor::window::{Tap, Window};
use super::{Mode, Op, ResizeMode};
use crate::tensor::{Tensor, element_count};

/// The bytes of a value that has been widened to `f64` or `i64`.
const WIDE: u64 = 8;
/// A list of taps that grows may have room for twice its length.
const TAP: u64 = 2 * size_of::<Tap>() as u64;

impl Op {
    /// The most bytes that `eval` takes besides its inputs and outputs, a few fixed buffers aside.
    pub(crate) fn working_bytes(self, node: &Operands, inputs: &[&Tensor], mode: Mode) -> u64 {
        let len = |input: usize| inputs[input].len() as u64;
        let all_inputs = || (0..inputs.len()).map(len).sum::<u64>();
        let output = node.outputs.first().and_then(|o| o.shape.as_static()).unwrap_or_default();
        let results = element_count(output) as u64;
        let own = match self.kind_of(node) {
            Kind::Convolution(filter) => {
                let taps =
                    Convolution::of(filter, node).map_or(0, |conv| conv.window.kernel_size());
                WIDE * (all_inputs() + results) + TAP * taps as u64
            }
            Kind::MaxPool | Kind::AveragePool => {
                let pixels = len(0) / (output[0] * output[3]) as u64;
                let kernel = Window::of_pool(node).map(|window| window.kernel_size() as u64);
                WIDE * len(0) + (TAP + 2 * WIDE) * kernel.map_or(pixels, |taps| taps.min(pixels))
            }
            Kind::Fft | Kind::Search(_) | Kind::Reduction(_) => WIDE * (all_inputs() + 2 * results),
            Kind::Resize if node.attributes.mode == Some(ResizeMode::Bilinear) => {
                WIDE * (len(0) + results)
            }
            Kind::Gather => 2 * WIDE * len(node.outputs.len()),
            Kind::Scatter => 2 * WIDE * len(1) + len(0) / output[2] as u64,
            Kind::Elementwise(Elementwise::Rescale) => 2 * WIDE * len(1),
            Kind::Elementwise(Elementwise::FromBlocks) => WIDE * len(1),
            // The values, and again as a tensor, and a byte each for their scales.
            Kind::ToBlocks => (2 * WIDE + 1) * len(0),
            // Each operand that is broadcast is first copied to the output's shape.
            kind if kind.broadcasts() => {
                let tensors = inputs.iter().zip(self.operator().inputs);
                let copied = tensors
                    .filter(|(input, argument)| !argument.is_constant && input.shape() != output);
                copied.map(|(input, _)| results * mode.dtype(input.dtype()).width() as u64).sum()
            }
            _ => 0,
        };
        // In the precise modes, an input or a constant has not been widened yet.
        let narrow = inputs.iter().filter(|input| input.dtype() != mode.dtype(input.dtype()));
        let widened = narrow.map(|input| (input.len() * mode.dtype(input.dtype()).width()) as u64);
        own + widened.sum::<u64>()
    }
}
