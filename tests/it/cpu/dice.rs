//! A graph under construction, and the seeded choices that go into it.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use tosa_oracle::{Attributes, DType, Graph, GraphBuilder, Op, Tensor, ValueId, Version};

use crate::common::{floats, ints, zero};

const SPECIAL: [f64; 12] = [
    0.0,
    -0.0,
    1e-40,
    -1e-45,
    3e-7,
    1e-20,
    3e38,
    -6e4,
    90.0,
    f64::INFINITY,
    f64::NEG_INFINITY,
    f64::NAN,
];

pub struct Dice {
    random: ChaCha8Rng,
    pub builder: GraphBuilder,
    inputs: Vec<Tensor>,
    pub last: Option<ValueId>,
    names: usize,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        let mut builder = GraphBuilder::new();
        builder.set_version(Version::V1_1);
        Self {
            random: ChaCha8Rng::seed_from_u64(seed),
            builder,
            inputs: vec![],
            last: None,
            names: 0,
        }
    }

    /// From `low` to `high`, both included.
    pub fn int(&mut self, low: i64, high: i64) -> i64 {
        low + (self.random.next_u64() % (high - low + 1) as u64) as i64
    }

    pub fn size(&mut self, low: usize, high: usize) -> usize {
        self.int(low as i64, high as i64) as usize
    }

    pub fn one_in(&mut self, n: usize) -> bool {
        self.size(1, n) == 1
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.size(0, choices.len() - 1)]
    }

    /// A number of channels: mostly one that leaves a tail in some vector, strip or panel.
    pub fn channels(&mut self) -> usize {
        let any = self.size(1, 150);
        self.pick(&[1, 3, 8, 16, 24, 64, any, any, any % 20 + 1])
    }

    /// Random elements. Some tensors have special or extreme ones among them.
    pub fn data(&mut self, dtype: DType, shape: &[usize]) -> Tensor {
        let len: usize = shape.iter().product();
        let rarity = self.pick(&[3, 50, len, usize::MAX >> 2, usize::MAX >> 2, usize::MAX >> 2]);
        if dtype.is_float() {
            let scale = self.pick(&[1e-3, 1e-5, 1e-6, 1e-6, 1e-10]);
            let value = |_| match self.one_in(rarity) {
                true => self.pick(&SPECIAL),
                false => self.int(-2_000_000, 2_000_000) as f64 * scale,
            };
            let tensor = floats(dtype, shape, &(0..len).map(value).collect::<Vec<_>>());
            // A NaN that comes in with a payload must not keep it, unless it is only moved.
            let payload = |x: &u32| if *x == 0x7fc0_0000 { 0xffa0_0001 } else { *x };
            return match tensor.as_slice::<u32>() {
                Some(bits) => {
                    Tensor::new(dtype, shape, bits.iter().map(payload).collect()).unwrap()
                }
                None => tensor,
            };
        }
        if dtype == DType::Bool {
            let usual = self.one_in(2);
            let values: Vec<_> =
                (0..len).map(|_| i64::from(self.one_in(rarity) != usual)).collect();
            return ints(dtype, shape, &values);
        }
        let (max, usual) = ((1 << (dtype.bits() - 1)) - 1, 1 << (dtype.bits() - 1).min(15));
        let value = |_| match self.one_in(rarity) {
            true => self.pick(&[max, -max - 1 + i64::from(dtype == DType::Int4), 0]),
            false => self.int(1 - usual, usual - 1),
        };
        ints(dtype, shape, &(0..len).map(value).collect::<Vec<_>>())
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("t{}", self.names)
    }

    pub fn constant(&mut self, data: Tensor) -> ValueId {
        let name = self.name();
        self.builder.constant(name, data)
    }

    pub fn given(&mut self, data: Tensor) -> ValueId {
        let name = self.name();
        self.inputs.push(data.clone());
        self.builder.input(name, data.dtype(), data.shape())
    }

    pub fn input(&mut self, dtype: DType, shape: &[usize]) -> ValueId {
        let data = self.data(dtype, shape);
        self.given(data)
    }

    /// An input or a constant.
    pub fn operand(&mut self, dtype: DType, shape: &[usize]) -> ValueId {
        let data = self.data(dtype, shape);
        if self.one_in(3) { self.given(data) } else { self.constant(data) }
    }

    pub fn zero_point(&mut self, dtype: DType) -> ValueId {
        let any = self.int(-128, 127);
        let value = self.pick(&[0, 0, -128, 127, any]);
        self.constant(if dtype == DType::Int8 { ints(dtype, &[1], &[value]) } else { zero(dtype) })
    }

    pub fn entries(&mut self, entries: &[usize]) -> ValueId {
        self.constant(crate::common::shape(&entries.iter().map(|&e| e as i64).collect::<Vec<_>>()))
    }

    pub fn op(
        &mut self,
        op: Op,
        attributes: Attributes,
        inputs: &[ValueId],
        dtype: DType,
    ) -> ValueId {
        let name = self.name();
        *self.last.insert(self.builder.op(op, attributes, inputs, name, dtype))
    }

    pub fn type_and_shape(&self, id: ValueId) -> (DType, Vec<usize>) {
        let value = self.builder.value(id);
        (value.dtype, value.shape.as_static().expect("the node is legal").to_vec())
    }

    /// The graph, whose last output is the last node's, and its inputs.
    pub fn finish(mut self) -> (Graph, Vec<Tensor>) {
        self.builder.output(self.last.unwrap());
        (self.builder.build().unwrap(), self.inputs)
    }
}
