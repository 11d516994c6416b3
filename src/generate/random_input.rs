//! Inputs for a graph that comes with none.

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};

use crate::error::{Error, Result};
use crate::graph::Value;
use crate::numeric::exp2;
use crate::tensor::{DType, Tensor, element_count};

/// Uniform elements that depend on the seed and the value's name alone. Floats lie in [-1, 1).
/// Integers of up to 16 bits cover their type; wider ones, often indices, lie in [0, 128).
pub(crate) fn random_input(value: &Value, seed: u64, max_bytes: u64) -> Result<Tensor> {
    let (dtype, declared) = (value.dtype, &value.shape);
    let unknown = || Error::Input(format!("its shape is {declared}, so it needs a file"));
    let shape = declared.as_static().ok_or_else(unknown)?;
    // A lazy constant is made before the graph's memory is checked. Each draw is first held wide.
    if element_count(shape).saturating_mul(8 + dtype.width()) as u64 > max_bytes {
        let message = format!("making a random {dtype}{shape:?} takes more memory than the limit");
        return Err(Error::Limit(message));
    }
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    rng.set_stream(
        value.name.bytes().fold(0, |hash: u64, byte| hash.wrapping_mul(257) ^ u64::from(byte)),
    );
    let draws = std::iter::repeat_with(|| rng.next_u32()).take(element_count(shape));
    if dtype.is_float() {
        let values: Vec<f64> = draws.map(|bits| f64::from(bits as i32) * exp2(-31)).collect();
        return Tensor::from_f64(dtype, shape, &values);
    }
    let (least, count) = match dtype {
        DType::Bool => (0, 2),
        DType::Int4 => (-7, 15),
        DType::Int8 | DType::Int16 => (*dtype.int_range().start(), 1 << dtype.bits()),
        _ => (0, 128),
    };
    Tensor::from_i64(
        dtype,
        shape,
        &draws.map(|bits| least + i64::from(bits % count)).collect::<Vec<_>>(),
    )
}
