//! Inputs for a graph that comes with none.

use std::collections::HashMap;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::error::{Error, Result};
use crate::graph::{Block, Graph, Reader, Value};
use crate::numeric::exp2;
use crate::ops::Op;
use crate::ops::spec::ArgumentType;
use crate::tensor::{DType, Tensor, element_count, memory};

/// Uniform elements for one of the graph's inputs, which depend on the seed and the input's name.
/// Floats lie in [-1, 1). Integers of up to 16 bits cover their type; wider ones lie in [0, 128).
/// If a node restricts the values, as GATHER does its indices, the elements obey that too.
pub(crate) fn random_input(
    graph: &Graph,
    value: &Value,
    seed: u64,
    max_bytes: u64,
) -> Result<Tensor> {
    let dtype = value.dtype;
    let declared = &value.shape;
    let unknown = || Error::Input(format!("its shape is {declared}, so it needs a file"));
    let shape = declared.as_static().ok_or_else(unknown)?;
    // Check the memory here, since a lazy constant is made before the graph's is checked. Each
    // element also takes 8 bytes before it is narrowed.
    let bytes = element_count(shape).saturating_mul(8 + dtype.width());
    if bytes as u64 > max_bytes {
        let message = format!("making a random {dtype}{shape:?} takes more memory than the limit");
        return Err(Error::Limit(message));
    }
    memory::require(bytes)?;
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(
        value.name.bytes().fold(0, |hash: u64, byte| hash.wrapping_mul(257) ^ u64::from(byte)),
    );
    let draws = (0..element_count(shape)).map(|_| rng.next_u32());
    let main = graph.main();
    let len = element_count(shape);
    let readers = main.find(&value.name).map(|id| main.readers(id, true)).unwrap_or_default();
    let allowed = readers.iter().filter_map(|reader| IntRange::by(main, reader, len));
    let allowed = allowed.reduce(IntRange::and);
    if !dtype.is_float() {
        return Tensor::from_i64(
            dtype,
            shape,
            &allowed.unwrap_or(IntRange::ANY).draw(dtype, draws),
        );
    }
    let is_base = readers.iter().any(|reader| (reader.node.op, reader.position) == (Op::Pow, 0));
    let values: Vec<f64> = match allowed {
        Some(allowed) => allowed.draw(dtype, draws).into_iter().map(|x| x as f64).collect(),
        // Large enough that no type rounds it to zero.
        None if is_base => draws.map(|bits| (f64::from(bits) * exp2(-32)).max(exp2(-8))).collect(),
        None => draws.map(|bits| f64::from(bits as i32) * exp2(-31)).collect(),
    };
    Tensor::from_f64(dtype, shape, &values)
}

/// The whole numbers that an operand may hold.
#[derive(Clone, Copy)]
struct IntRange {
    least: i64,
    most: i64,
    /// In each run of this many elements, all differ.
    distinct: usize,
}

impl IntRange {
    const ANY: Self = Self::range(i64::MIN, i64::MAX);

    const fn range(least: i64, most: i64) -> Self {
        Self { least, most, distinct: 1 }
    }

    /// The values that one node allows in this operand of `len` elements, or `None` if it has no
    /// rule for them. The graph is not validated yet, so it may be illegal.
    fn by(
        block: &Block,
        &Reader { node, position, is_in_order }: &Reader,
        len: usize,
    ) -> Option<Self> {
        let operand = |position: usize| node.inputs.get(position).map(|&id| &block[id]);
        let dim = |position, axis: usize| operand(position)?.shape.as_static()?.get(axis).copied();
        let dtype = operand(position)?.dtype;
        let argument = node.op.operator().inputs.get(position).map(|argument| argument.dtype);
        Some(match (node.op, position) {
            (Op::Gather, 1) => Self::range(0, dim(0, 1)? as i64 - 1),
            (Op::RowGather | Op::RowGatherBlockScaled, _) if position == node.outputs.len() => {
                let rows = operand(position + 1)?.constant().filter(|rows| rows.len() == 1);
                Self::range(
                    0,
                    (dim(0, 1)? as i64).saturating_sub(rows.map_or(1, |rows| rows.at(0))),
                )
            }
            (Op::RowGather | Op::RowGatherBlockScaled, _) if position > node.outputs.len() => {
                Self::range(1, 1)
            }
            (Op::Scatter, 1) => {
                let distinct = if is_in_order { dim(1, 1)? } else { len };
                Self { distinct, ..Self::range(0, dim(0, 1)? as i64 - 1) }
            }
            (Op::ArithmeticRightShift | Op::LogicalLeftShift | Op::LogicalRightShift, 1) => {
                Self::range(0, i64::from(dtype.bits()) - 1)
            }
            (Op::IntDiv, 1) => Self::range(1, i64::MAX),
            (Op::Mul, 2) => Self::range(0, 0),
            // Neighbouring entries must differ by an int16.
            (Op::Table, 1) if dtype == DType::Int16 => Self::range(-(1 << 14), (1 << 14) - 1),
            (Op::Rescale, 1) => Self::range(0, i64::MAX),
            // Every value must fit in the bits of its shift.
            (Op::Rescale, 2) => Self::range(32, 40),
            _ if matches!(argument?, ArgumentType::ZeroPoint(_)) && dtype != DType::Int8 => {
                Self::range(0, 0)
            }
            _ => return None,
        })
    }

    fn and(self, other: Self) -> Self {
        Self {
            least: self.least.max(other.least),
            most: self.most.min(other.most),
            distinct: self.distinct.max(other.distinct),
        }
    }

    /// A number for each draw. If no number of this type meets the rules, they are ignored.
    fn draw(self, dtype: DType, draws: impl Iterator<Item = u32>) -> Vec<i64> {
        let (least, most) = match dtype {
            DType::Bool => (0, 1),
            DType::Int4 => (-7, 7),
            DType::Int8 | DType::Int16 => dtype.int_range().into_inner(),
            // Small ranges, in which these floats hold every whole number exactly.
            _ if dtype.is_float() && dtype.bits() <= 8 => (0, 1),
            DType::Fp16 | DType::Bf16 => (0, 127),
            _ => (0, (self.distinct as i64 - 1).clamp(127, i32::MAX.into())),
        };
        let both = self.and(Self::range(least, most));
        let (least, most) =
            if both.least <= both.most { (both.least, both.most) } else { (least, most) };
        let count = (most - least + 1) as u32;
        if !(2..=count as usize).contains(&self.distinct) {
            return draws.map(|bits| least + i64::from(bits % count)).collect();
        }
        // The first steps of a Fisher-Yates shuffle, which keeps only the numbers that have moved.
        let mut moved = HashMap::new();
        let pick = |(i, bits): (usize, u32)| {
            let place = (i % self.distinct) as u32;
            if place == 0 {
                moved.clear();
            }
            let chosen = place + bits % (count - place);
            let displaced = moved.get(&place).copied().unwrap_or(place);
            least + i64::from(moved.insert(chosen, displaced).unwrap_or(chosen))
        };
        draws.enumerate().map(pick).collect()
    }
}
