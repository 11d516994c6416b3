//! A product's operands, as the values that are multiplied and added.

use super::Product;
use super::problem::{Layout, Problem};
use crate::exec::cpu::lanes::Reader;
use crate::exec::cpu::simd::MAX_LANES;
use crate::ops::Mode;
use crate::ops::spec::Call;
use crate::ops::tensor::dot_product::{Factor, Source, magnitudes};
use crate::tensor::{DType, Tensor, element_count};

/// About how many bytes of the input a task converts.
const CHUNK_BYTES: usize = 16 << 10;

/// One side of the product.
pub(super) struct Operand {
    pub values: Tensor,
    /// In the lanes of the sums, if blocks of the values have scales.
    pub scales: Option<Tensor>,
}

impl Product {
    /// The zero points of the input and the weights, or `None` if one is illegal.
    pub(super) fn zero_points(&self, inputs: &[&Tensor]) -> Option<[i32; 2]> {
        let [input, weights] = self.problem.sources.map(|source| {
            let Source::ZeroPoint { zero_point, .. } = source else { return Some(0) };
            let value: f64 = inputs[zero_point].at(0);
            (value == 0.0 || inputs[zero_point].dtype() == DType::Int8).then_some(value as i32)
        });
        Some([input?, weights?])
    }

    /// Whether reading a side's values, of this type, into lanes is all the conversion they need.
    pub(super) fn is_exact(&self, side: usize, dtype: DType) -> bool {
        let (acc_type, mode) = (self.problem.acc_type, self.mode());
        !acc_type.is_float()
            || mode != Mode::Bounds
                && matches!(self.problem.sources[side], Source::ZeroPoint { .. })
                && [dtype, DType::Fp32, DType::Fp64].contains(&mode.dtype(acc_type))
    }

    /// The most bytes that [`operand`](Self::operand), [`input_lanes`](Self::input_lanes) and
    /// [`bias`](Self::bias) take.
    pub(super) fn converted_bytes(&self) -> usize {
        let block = &self.program.graph().blocks()[self.block];
        let [input, weights] = self.problem.sources.map(|source| {
            let value = &block[block.nodes[self.node].inputs[source.values()]];
            (value.dtype, value.shape.as_static().map_or(0, element_count))
        });
        let widened = |side, (dtype, len)| {
            if self.is_exact(side, dtype) {
                0
            } else {
                len * (size_of::<f64>() + self.format.unit())
            }
        };
        let Problem { channels, columns, layout, .. } = self.problem;
        let (positions, lane) = (input.1 / channels, self.format.lanes[0]);
        let is_repeated = layout == Layout::Depthwise && columns > channels;
        let repeated = if is_repeated { positions * columns * lane.width() } else { 0 };
        let stored =
            if self.is_exact(0, input.0) { input.0 } else { self.format.sum.lane().dtype() };
        let is_in_place = stored == lane.dtype() && channels * lane.width() == self.position_bytes;
        let lanes = if is_in_place { 0 } else { positions * self.position_bytes };
        let bias = 2 * size_of::<f64>() * columns;
        widened(0, input) + widened(1, weights) + repeated + lanes + bias
    }

    /// The input (side 0) or the weights (side 1).
    pub(super) fn operand(&self, inputs: &[&Tensor], side: usize) -> Option<Operand> {
        let (source, acc_type) = (self.problem.sources[side], self.problem.acc_type);
        let (values, mode) = (inputs[source.values()], self.mode());
        if self.is_exact(side, values.dtype()) {
            return Some(Operand { values: values.clone(), scales: None });
        }
        let block = &self.program.graph().blocks()[self.block];
        let mut operands = self.program.operands(block, &block.nodes[self.node]);
        operands.inputs.iter_mut().zip(inputs).for_each(|(to, input)| to.value = Some(input));
        let call = Call::new(operands, mode);
        let local_bound = side == 1 || self.problem.local_bound;
        let factor = Factor::new(&call, source, acc_type, local_bound).ok()?;
        // A bound multiplies the padding too. Skipping it is right only if every weight is finite.
        let pads = side == 1 && mode == Mode::Bounds && self.problem.regions.has_padding();
        if pads && !factor.values.iter().all(|value| value.is_finite()) {
            return None;
        }
        let dtype = self.format.sum.lane().dtype();
        let tensor = |values: Vec<f64>| match dtype {
            DType::Fp64 => Tensor::from_vec(dtype, &[values.len()], values),
            _ => Tensor::narrowed(dtype, &[values.len()], &values),
        };
        Some(Operand { values: tensor(factor.values), scales: factor.scales.map(tensor) })
    }

    /// The input in the layout that the micro-kernel reads. Usually that needs no copy.
    pub(super) fn input_lanes(&self, mut input: Tensor, zero_point: i32) -> Tensor {
        let (lane, pitch, mut len) = (
            self.format.lanes[0],
            self.position_bytes / self.format.lanes[0].width(),
            self.problem.channels,
        );
        let positions = input.len() / len;
        if self.problem.layout == Layout::Depthwise && self.problem.columns > len {
            let repeated = [input.len(), self.problem.columns / len];
            input = input.reshaped(&[input.len(), 1]).broadcast(&repeated);
            len = self.problem.columns;
        }
        let zero_point = if self.format.has_late_zero_point() { 0 } else { zero_point };
        let reader = Reader::new(&input, lane, zero_point);
        if reader.in_place().is_some() && len == pitch {
            return input;
        }
        let mut lanes = self.resources.memory.block(positions * self.position_bytes);
        let per_chunk = CHUNK_BYTES.div_ceil(self.position_bytes);
        let work = lanes.len() / 16 + if len == pitch { 0 } else { 8 * positions };
        let size = per_chunk * self.position_bytes;
        self.resources.threads.for_each_chunk(&mut lanes, size, work, &|chunk, to| {
            reader.read_padded(self.resources.isa, chunk * per_chunk * len, len, pitch, to);
        });
        lanes.into_tensor(lane.dtype(), &[positions, pitch])
    }

    /// A lane for each column, padded to whole vectors, or `None` if a sum might overflow.
    pub(super) fn bias(&self, inputs: &[&Tensor]) -> Option<Tensor> {
        let (columns, lane) = (self.problem.columns, self.format.total());
        let mut values = self.problem.bias.map_or(vec![0.0], |bias| inputs[bias].to_vec());
        if self.mode() == Mode::Bounds && self.problem.bias.is_some() {
            magnitudes(&mut values, self.declared_type, true);
        }
        if self.format.most_bias.is_some_and(|most| values.iter().any(|bias| bias.abs() > most)) {
            return None;
        }
        values.resize(columns, values[0]);
        values.resize(columns.next_multiple_of(MAX_LANES), 0.0);
        Some(Tensor::narrowed(lane.dtype(), &[values.len()], &values))
    }
}
