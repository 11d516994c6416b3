//! Gives `small_floats.py` access to the codec: `codec decode|encode TYPE`, as a filter.
//!
//! Values are `f64` and codes have the type's width, both in the host's byte order.

use std::io::{Read, Write, stdin, stdout};

use anyhow::{Context, Result, bail};
use bytemuck::{cast_slice, pod_read_unaligned};
use tosa_oracle::{DType, Tensor};

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let [direction, name] = args.as_slice() else { bail!("usage: codec decode|encode TYPE") };
    let dtype = DType::from_name(name).context("unknown type")?;
    let mut input = Vec::new();
    stdin().read_to_end(&mut input)?;

    if direction == "encode" {
        let values: Vec<f64> = input.chunks_exact(8).map(pod_read_unaligned).collect();
        return Ok(stdout().write_all(Tensor::from_f64(dtype, &[values.len()], &values)?.bytes())?);
    }
    let shape = [input.len() / dtype.width()];
    let codes = match dtype.width() {
        1 => Tensor::new(dtype, &shape, input)?,
        _ => Tensor::new::<u16>(dtype, &shape, input.chunks(2).map(pod_read_unaligned).collect())?,
    };
    let values: Vec<f64> = codes.to_f64().into_iter().collect();
    Ok(stdout().write_all(cast_slice(&values))?)
}
