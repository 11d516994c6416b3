//! Testing local memory, barriers and tensor cores, with a convolution that gets the tiled kernel.

use std::sync::Arc;

use super::Failure;
use crate::error::{Error, Result};
use crate::exec::opencl::OpenCl;
use crate::exec::opencl::driver::{Device, Feature};
use crate::exec::opencl::launch::sources;
use crate::exec::{Options, Session};
use crate::graph::GraphBuilder;
use crate::ops::{Attributes, Op};
use crate::tensor::{DType, Tensor, element_count};

/// What is being tested.
pub(super) const SOURCE: &str =
    sources!("tile_layout", "tile_fetch", "tile_nvidia", "tile_portable", "tiled");

/// A kernel that cannot be built or run fails too, since plainer ones can take its place.
pub(super) fn failure(device: &Arc<Device>) -> Option<Failure> {
    let abilities = &device.abilities;
    if !abilities.has(Feature::LocalMemory) {
        return None;
    }
    let error = convolve(device).err()?;
    let suspect = if abilities.has(Feature::TensorCores) {
        Feature::TensorCores
    } else {
        Feature::LocalMemory
    };
    Some((suspect, error.to_string()))
}

fn scattered(dtype: DType, shape: &[usize]) -> Tensor {
    let value = |i: usize| i64::from(((i as u32 + 1).wrapping_mul(0x9e37_79b9) >> 24) as i8);
    Tensor::narrowed(dtype, shape, &(0..element_count(shape)).map(value).collect::<Vec<_>>())
}

fn convolve(device: &Arc<Device>) -> Result<(), Error> {
    let (mut builder, image) = (GraphBuilder::new(), scattered(DType::Int8, &[1, 6, 7, 48]));
    let operands = [
        builder.input("image", DType::Int8, image.shape()),
        builder.constant("weight", scattered(DType::Int8, &[16, 3, 3, 48])),
        builder.constant("bias", scattered(DType::Int32, &[16])),
        builder.constant("input_zp", scattered(DType::Int8, &[1])),
        builder.constant("weight_zp", scattered(DType::Int8, &[1])),
    ];
    let window = Attributes::new().pad([1; 4]).stride([1; 2]).dilation([1; 2]);
    let sums =
        builder.op(Op::Conv2d, window.acc_type(DType::Int32), &operands, "tiles", DType::Int32);
    builder.output(sums);
    let checked = OpenCl { device: Arc::clone(device), is_checked: true };
    Session::new(builder.build()?, Options::default().with_executor(checked))?.run(&[image])?;
    Ok(())
}
