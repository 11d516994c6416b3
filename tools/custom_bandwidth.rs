//! The speed of the built-in custom operators that only move data, as a share of a plain copy's.
//!
//! Usage: `custom_bandwidth [THREADS]`. The `opencl` executor is measured if there is a device.
#![allow(unsafe_code, reason = "the device's own copy is called directly")]

use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use rayon::prelude::*;
use tosa_oracle::DType::{Bool, Int32};
use tosa_oracle::{Attributes, Cpu, GraphBuilder, Op, OpenCl, Options, Session, Shape, Tensor};

const RUNS: usize = 21;
/// Each output has 64 MiB of int32, in rows of 1 KiB.
const ROW: usize = 256;
const ROWS: usize = 1 << 16;
const BYTES: usize = ROWS * ROW * 4;

/// An operator, its attributes and its inputs.
type Case = (&'static str, &'static str, Vec<Tensor>);

fn cases() -> Result<Vec<Case>> {
    let rows = |count: usize, first: i32| {
        Tensor::new(Int32, &[count, ROW], (first..).take(count * ROW).collect())
    };
    let shuffled: Vec<_> = (0..ROWS).map(|row| (row * 40_503 % ROWS) as i64).collect();
    let chosen: Vec<_> = shuffled.iter().map(|row| row >> 15).collect();
    let (indices, condition) =
        (Tensor::from_i64(Int32, &[ROWS], &shuffled)?, Tensor::from_i64(Bool, &[ROWS], &chosen)?);
    Ok(vec![
        ("stack", r#"{"axis": 1}"#, vec![rows(ROWS / 2, 0)?, rows(ROWS / 2, 1)?]),
        ("gather_axis", r#"{"axis": 0}"#, vec![rows(ROWS, 0)?, indices]),
        ("select_rows", "{}", vec![condition, rows(ROWS, 0)?, rows(ROWS, 1)?]),
    ])
}

fn median(mut measure: impl FnMut() -> Result<Duration>) -> Result<Duration> {
    let mut times = (0..RUNS).map(|_| measure()).collect::<Result<Vec<_>>>()?;
    times.sort();
    Ok(times[RUNS / 2])
}

fn host_copy(threads: usize) -> Result<Duration> {
    let (source, mut target) = (vec![1_u8; BYTES], vec![2_u8; BYTES]);
    let (pool, part) =
        (rayon::ThreadPoolBuilder::new().num_threads(threads).build()?, BYTES / threads);
    median(|| {
        let start = Instant::now();
        let parts = target.par_chunks_mut(part).zip(source.par_chunks(part));
        pool.install(|| parts.for_each(|(to, from)| to.copy_from_slice(from)));
        Ok(start.elapsed())
    })
}

fn device_copy(name: &str) -> Result<Duration> {
    let mut devices = get_all_devices(CL_DEVICE_TYPE_ALL)?.into_iter().map(Device::new);
    let device = devices.find(|device| device.name().is_ok_and(|its| its.trim() == name));
    let context = Context::from_device(&device.context("the device is gone")?)?;
    let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
    // SAFETY: the buffers have no host memory, and every command stays within their size.
    unsafe {
        let new = || Buffer::<u8>::create(&context, CL_MEM_READ_WRITE, BYTES, std::ptr::null_mut());
        let (mut source, mut target) = (new()?, new()?);
        queue.enqueue_fill_buffer(&mut source, &[1], 0, BYTES, &[])?;
        median(|| {
            let copy = queue.enqueue_copy_buffer(&source, &mut target, 0, 0, BYTES, &[])?;
            copy.wait()?;
            Ok(Duration::from_nanos(
                copy.profiling_command_end()? - copy.profiling_command_start()?,
            ))
        })
    }
}

fn measure(place: &str, options: &Options, copy: Duration) -> Result<()> {
    let rate = |time: Duration| 2.0 * BYTES as f64 / time.as_secs_f64() / 1e9;
    println!("{place}: a copy reads and writes {:.0} GB/s", rate(copy));
    for (name, attributes, inputs) in cases()? {
        let mut builder = GraphBuilder::new();
        let input = |(i, x): (_, &Tensor)| builder.input(format!("x{i}"), x.dtype(), x.shape());
        let operands: Vec<_> = inputs.iter().enumerate().map(input).collect();
        let output = builder.tensor("y", Int32, Shape::Unranked);
        let custom = Attributes::new().domain_name("tosa-oracle").operator_name(name);
        builder.node(Op::Custom, custom.implementation_attrs(attributes), &operands, &[output]);
        builder.output(output);
        let session = Session::new(builder.build()?, options.clone())?;
        ensure!(session.fallback_nodes().is_empty(), "{name} was left to the CPU");
        let time =
            median(|| Ok(session.run_timed(&inputs)?.1.iter().map(|step| step.duration).sum()))?;
        println!("  {name:12} {:5.0} GB/s {:4.0}%", rate(time), 100.0 * rate(time) / rate(copy));
    }
    Ok(())
}

fn main() -> Result<()> {
    let threads = std::env::args().nth(1).map_or(Ok(2), |threads| threads.parse())?;
    let cpu = Options::default().with_executor(Cpu::new(threads));
    measure(&format!("cpu, {threads} threads"), &cpu, host_copy(threads)?)?;
    match OpenCl::new() {
        Ok(opencl) => {
            let name = opencl.device().name.clone();
            measure(&name, &Options::default().with_executor(opencl), device_copy(&name)?)?;
        }
        Err(error) => println!("opencl is not measured: {error}"),
    }
    Ok(())
}
