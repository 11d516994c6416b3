//! Running the [`checks`] on a device.

use std::sync::Arc;

use super::checks::{self, Check};
use super::{Failure, operands};
use crate::error::Result;
use crate::exec::opencl::driver::{Abilities, Device, Feature, Queue, Support};
use crate::exec::opencl::launch::{Argument, Divisor, Launch, Words, Work, sources, words};

/// The result of a check that finds a `REQUIRE` broken. None has this answer.
const BROKEN: i64 = 0x5a5a_5a5a_5a5a_5a5a;

/// The checks of the features that kernels may use, for each of two programs. The transcendentals
/// take long to build, so they wait until the features before them are settled.
fn applicable(abilities: &Abilities) -> [Vec<(Feature, &'static Check)>; 2] {
    if abilities.first_missing(&[Feature::Comparison, Feature::Integers]).is_some() {
        return Default::default();
    }
    let features = Feature::ALL.into_iter().filter(|&f| abilities.support(f) != Support::Missing);
    let checks = features.flat_map(|feature| checks::of(feature).iter().map(move |c| (feature, c)));
    checks.partition::<Vec<_>, _>(|(feature, _)| *feature < Feature::Fp64).into()
}

fn launch(checks: &[(Feature, &Check)], items: usize) -> Launch {
    let body = sources!("wide", "transcendental", "self_test");
    let calls = checks.iter().map(|(_, (expression, _))| format!("CHECK({expression}) "));
    Launch::new("self_test", body, Work::Items(items))
        .define("BROKEN", format!("{BROKEN}L"))
        .define("CHECKS", calls.collect::<String>())
        .with((0..6).map(|id| Argument::Scratch { id, bytes: 0 }))
        .with([words![items], words![checks.len()]])
}

pub(super) fn source(abilities: &Abilities) -> String {
    launch(&applicable(abilities).concat(), 0).source()
}

pub(super) fn first_failure(device: &Arc<Device>) -> Result<Option<Failure>> {
    let [basic, rest] = applicable(&device.abilities);
    if let Some(failure) = run(device, &basic)? {
        return Ok(Some(failure));
    }
    // A driver that cannot build its own fp64 library is still of use.
    Ok(run(device, &rest).unwrap_or_else(|error| Some((rest.first()?.0, error.to_string()))))
}

fn run(device: &Arc<Device>, checks: &[(Feature, &Check)]) -> Result<Option<Failure>> {
    if checks.is_empty() {
        return Ok(None);
    }
    let operands = operands::all();
    let mut inputs: [Vec<u32>; 5] = Default::default();
    for o in &operands {
        let [longs, ints, normals, floats, divisors] = &mut inputs;
        longs.extend([o.a, o.a >> 32, o.b, o.b >> 32].map(|half| half as u32));
        ints.extend([o.x, o.y].map(i32::cast_unsigned));
        normals.extend([o.f, o.g].map(f32::to_bits));
        floats.extend([o.u, o.v].map(f32::to_bits));
        Divisor(o.divisor as usize).append_to(divisors);
    }
    let queue = Queue::new(device)?;
    let mut results = vec![0_i64; operands.len() * checks.len()];
    let contents = inputs.iter().map(|words| bytemuck::cast_slice(words));
    let contents = contents.chain([bytemuck::cast_slice(&results)]);
    let buffers = contents.map(|bytes| queue.upload(bytes).map(Arc::new));
    let buffers = buffers.collect::<Result<Vec<_>>>()?;
    queue.launch(&queue.configure(launch(checks, operands.len()))?, &buffers)?;
    queue.download(&buffers[inputs.len()], bytemuck::cast_slice_mut(&mut results))?;

    let show = |result| match result {
        BROKEN => "a broken rule".into(),
        _ => format!("{result:#x}"),
    };
    Ok(checks.iter().enumerate().find_map(|(column, &(feature, (expression, answer)))| {
        let tolerance = u64::from(feature == Feature::Fp64);
        operands.iter().zip(results.chunks(checks.len())).find_map(|(operands, row)| {
            let (actual, expected) = (row[column], answer(operands).unwrap_or(BROKEN));
            (actual.abs_diff(expected) > tolerance).then(|| {
                let (actual, expected) = (show(actual), show(expected));
                let operands = operands.named_in(expression);
                (feature, format!("{expression} is {actual}, not {expected}, for {operands}"))
            })
        })
    }))
}
