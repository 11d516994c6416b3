//! Testing local memory, barriers and tensor cores, with convolutions that get the tiled kernel.

use std::sync::Arc;

use super::Failure;
use crate::error::Result;
use crate::exec::opencl::OpenCl;
use crate::exec::opencl::driver::{Abilities, Device, Feature};
use crate::exec::opencl::launch::sources;
use crate::exec::{Options, Session};
use crate::graph::GraphBuilder;
use crate::ops::{Attributes, Op};
use crate::tensor::{DType, Tensor, element_count};

/// What is being tested.
pub(super) const SOURCE: &str =
    sources!("tile_layout", "tile_fetch", "tile_nvidia", "tile_portable", "tiled");

/// The side of the image and the number of filters: as few as get tiles.
const SMALL: [usize; 2] = [7, 16];

/// A kernel that cannot be built or run fails too, since plainer ones can take its place.
pub(super) fn failure(device: &Device) -> Option<Failure> {
    let abilities = device.abilities;
    if !abilities.has(Feature::LocalMemory) {
        return None;
    }
    let (suspect, trials): (_, &[_]) = if abilities.has(Feature::TensorCores) {
        // The largest tile has other stages and lines, and floats are copied with other padding.
        (Feature::TensorCores, &[(DType::Int8, None), (DType::Int8, Some(0)), (DType::Fp32, None)])
    } else {
        (Feature::LocalMemory, &[(DType::Int8, None)])
    };
    let error = trials
        .iter()
        .find_map(|&(dtype, only_tile)| convolve(device, only_tile, dtype, SMALL).err())?;
    Some((suspect, error.to_string()))
}

fn scattered(dtype: DType, shape: &[usize]) -> Tensor {
    let bytes =
        (1..=element_count(shape) as u32).map(|i| (i.wrapping_mul(0x9e37_79b9) >> 24) as i8);
    if dtype.is_float() {
        Tensor::narrowed(dtype, shape, &bytes.map(|x| f64::from(x) / 7.0).collect::<Vec<_>>())
    } else {
        Tensor::narrowed(dtype, shape, &bytes.map(i64::from).collect::<Vec<_>>())
    }
}

/// Compares a padded convolution with the reference. Its sums take several lines, the last of
/// which is partial.
fn convolve(
    device: &Device,
    only_tile: Option<usize>,
    dtype: DType,
    [side, filters]: [usize; 2],
) -> Result<()> {
    let device = device.with_abilities(Abilities { only_tile, ..device.abilities });
    let (acc_type, zero_point) = match dtype {
        DType::Int8 => (DType::Int32, scattered(dtype, &[1])),
        _ => (dtype, Tensor::narrowed(dtype, &[1], &[0.0])),
    };
    let (mut builder, image) = (GraphBuilder::new(), scattered(dtype, &[1, side, side, 48]));
    let operands = [
        builder.input("image", dtype, image.shape()),
        builder.constant("weight", scattered(dtype, &[filters, 3, 3, 48])),
        builder.constant("bias", scattered(acc_type, &[filters])),
        builder.constant("input_zp", zero_point.clone()),
        builder.constant("weight_zp", zero_point),
    ];
    let window = Attributes::new().pad([1; 4]).stride([1; 2]).dilation([1; 2]).acc_type(acc_type);
    let sums = builder.op(Op::Conv2d, window, &operands, "tiles", acc_type);
    builder.output(sums);
    let checked = OpenCl { device: Arc::new(device), is_checked: true };
    Session::new(builder.build()?, Options::default().with_executor(checked))?.run(&[image])?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::env::var_os;
    use std::io::{Write, stderr};

    use super::*;
    use crate::exec::opencl::lower::MOST_TILES;

    #[test]
    fn every_tile_gives_the_references_bits() {
        let Ok(OpenCl { device, .. }) = OpenCl::new() else {
            assert!(var_os("TOSA_ORACLE_TEST_NO_SKIPS").is_none(), "there is no OpenCL device");
            return stderr().write_all(b"SKIPPED the tiles: there is no OpenCL device\n").unwrap();
        };
        // A CPU takes a second for each program, so there the two types take turns.
        let runs_all = !device.abilities.is_cpu || var_os("TOSA_ORACLE_TEST_ALL_CHOICES").is_some();
        for position in 0..MOST_TILES {
            let types = [DType::Fp32, DType::Int8];
            for &dtype in if runs_all { &types[..] } else { &types[position % 2..][..1] } {
                // Even the largest tile is needed twice in both directions, and then overhangs.
                let outcome = convolve(&device, Some(position), dtype, [12, 136]);
                assert!(outcome.is_ok(), "{dtype}, tile {position}: {outcome:?}");
            }
        }
    }
}
