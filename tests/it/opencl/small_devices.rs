//! The kernels of devices that lack features, on whatever device there is.

use std::sync::OnceLock;

use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::{Rng, SeedableRng};
use tosa_oracle::DType::*;
use tosa_oracle::{Attributes, Error, Op, OpenCl, Options, Session, Tensor, ValueId};

use super::kernels::{convolve, window};
use super::{Case, opencl};
use crate::common::ints;

/// Like many mobile GPUs. The driver is asked to flush denormals.
fn mobile() -> Option<OpenCl> {
    static SHARED: OnceLock<OpenCl> = OnceLock::new();
    let opencl = opencl()?;
    Some(SHARED.get_or_init(|| opencl.without("fp64,denormals,division").unwrap()).clone())
}

/// A device that is trusted with little but integers.
fn bare() -> Option<OpenCl> {
    static SHARED: OnceLock<OpenCl> = OnceLock::new();
    let (opencl, features) = (opencl()?, "comparison,rounding,halves,fp64,loops,local-memory");
    Some(SHARED.get_or_init(|| opencl.without(features).unwrap()).clone())
}

/// Floats of any sign and fraction, whose exponent fields are in `fields`. Some are zero.
fn with_fields(shape: &[usize], fields: impl Fn(usize) -> std::ops::Range<u32>) -> Tensor {
    let mut rng = ChaCha8Rng::seed_from_u64(fields(0).end.into());
    let codes = (0..shape.iter().product()).map(|i| {
        let field = fields(i).start + rng.next_u32() % fields(i).len() as u32;
        let kept = if rng.next_u32() % 16 == 0 { 0x8000_0000 } else { u32::MAX };
        (rng.next_u32() & 0x807f_ffff | field << 23) & kept
    });
    Tensor::new(Fp32, shape, codes.collect()).unwrap()
}

#[track_caller]
fn assert_exact_on_device(case: &Case, opencl: &OpenCl, output: ValueId) {
    let options = Options::default().with_executor(opencl.clone());
    assert_eq!(Session::new(case.graph(&[output]), options).unwrap().fallback_nodes(), [""; 0]);
    assert_eq!(case.compare(opencl, &[output]), None);
}

/// A tensor in which each element shows one of the results, so that they share a program.
fn mixed(case: &mut Case, results: &[ValueId], length: usize) -> ValueId {
    let chosen = results.iter().copied().reduce(|chosen, result| {
        let picks = case.random(Int32, &[length], 0..4).to_i64().mapv(|pick| u8::from(pick == 0));
        let takes = case.input(Tensor::new(Bool, &[length], picks.into_iter().collect()).unwrap());
        case.op_with(Op::Select, Attributes::new(), &[takes, result, chosen], Fp32)
    });
    chosen.unwrap()
}

/// Sums, products, quotients, roots and conversions, on operands around the denormals and of all sizes.
fn assert_exact_arithmetic(opencl: &OpenCl) {
    let mut case = Case::default();
    let fields =
        |last: u32| move |i: usize| [0..last, 50..last + 40, 100..145, 0..256][i % 4].clone();
    let [a, b] = [28, 29].map(|last| case.input(with_fields(&[99_999], fields(last))));
    let shift = case.scalar(Int8, 0);
    let half = case.cast(a, Fp16);
    let results = [
        case.op(Op::Sub, &[a, b]),
        case.op(Op::Mul, &[a, b, shift]),
        case.op(Op::Reciprocal, &[a]),
        case.op(Op::Rsqrt, &[a]),
        case.op(Op::Floor, &[a]),
        case.op(Op::Minimum, &[a, b]),
        case.cast(half, Fp32),
    ];
    let y = mixed(&mut case, &results, 99_999);
    assert_exact_on_device(&case, opencl, y);
}

#[test]
fn flushed_results_are_repaired() {
    mobile().iter().for_each(assert_exact_arithmetic);
}

#[test]
fn floats_can_be_made_of_integers_alone() {
    bare().iter().for_each(assert_exact_arithmetic);
}

#[test]
fn tiles_repair_the_sums_that_meet_denormals() {
    let Some(opencl) = mobile() else { return };
    let mut case = Case::default();
    // From row to row and from filter to filter, the products go from denormal to normal.
    let x = with_fields(&[1, 24, 10, 8], |i| 58 + i as u32 / 80..60 + i as u32 / 80);
    let field = |i: usize| if i < 72 { 0 } else { 52 + i as u32 / 72 };
    let weight = with_fields(&[32, 3, 3, 8], |i| field(i)..field(i) + 2);
    let (x, weight, zero) = (case.input(x), case.constant(weight), case.scalar(Fp32, 0));
    let padded = window([1; 4], [1, 1], Fp32);
    let y = case.op_with(Op::Conv2d, padded, &[x, weight, zero, zero, zero], Fp32);
    assert_exact_on_device(&case, &opencl, y);
}

#[test]
fn without_local_memory_products_get_the_general_kernel() {
    let Some(opencl) = bare() else { return };
    let mut case = Case::default();
    let x = case.random_input(Int8, &[1, 12, 12, 16], -128..128);
    let weight = case.random(Int8, &[16, 3, 3, 16], -128..128);
    let y = convolve(&mut case, (Op::Conv2d, window([1; 4], [1, 1], Int32)), x, weight, Int32);
    assert_exact_on_device(&case, &opencl, y);
}

#[test]
fn transcendentals_need_no_fp64() {
    let Some(opencl) = mobile() else { return };
    let mut case = Case::default();
    let x = case.input(with_fields(&[49_999], |i| [0..255, 110..135][i % 2].clone()));
    let unary = [Op::Cos, Op::Erf, Op::Exp, Op::Log, Op::Sigmoid, Op::Sin, Op::Tanh];
    let mut results = unary.map(|op| case.op(op, &[x])).to_vec();
    let [base, exponent] = [0..99, -20..20].map(|range| case.random_input(Fp32, &[49_999], range));
    results.push(case.op(Op::Pow, &[base, exponent]));
    // They err so little that they round as the reference does on all of these operands.
    let y = mixed(&mut case, &results, 49_999);
    assert_exact_on_device(&case, &opencl, y);
}

#[test]
fn what_has_no_workaround_is_left_to_the_cpu_and_named() {
    let Some(opencl) = opencl() else { return };
    assert!(
        matches!(opencl.without("fp64,wings"), Err(Error::Input(why)) if why.contains("'wings'"))
    );
    let opencl = opencl.without("integers").unwrap();
    let mut case = Case::default();
    let x = case.random_input(Int32, &[5], -9..9);
    let y = case.builder.op(Op::Abs, Attributes::new(), &[x], "y", Int32);
    let session = Session::new(case.graph(&[y]), Options::default().with_executor(opencl.clone()));
    assert_eq!(session.unwrap().fallback_nodes(), ["ABS 'y': the device lacks integer arithmetic"]);
    assert_eq!(case.compare(&opencl, &[y]), None);
}

#[test]
fn a_line_that_is_longer_than_a_driver_may_loop_is_right() {
    let Some((opencl, without_loops)) = opencl().zip(bare()) else { return };
    for (opencl, length) in [(&opencl, 70_000), (&without_loops, 8192), (&without_loops, 8193)] {
        let mut case = Case::default();
        let x = case.input(ints(
            Int16,
            &[length],
            &(0..length).map(|i| i64::from(i == length - 1)).collect::<Vec<_>>(),
        ));
        let y = case.op_with(Op::ArgMax, Attributes::new().axis(0), &[x], Int32);
        let options = Options::default().with_executor(opencl.clone());
        let session = Session::new(case.graph(&[y]), options).unwrap();
        assert_eq!(session.run(&case.inputs).unwrap(), [ints(Int32, &[], &[length as i64 - 1])]);
        let is_refused = length > 8192 && opencl.device().lacks.contains(&"loops of any length");
        let reasons = session.fallback_nodes();
        assert_eq!(reasons.len(), usize::from(is_refused));
        assert!(reasons.iter().all(|reason| reason.contains(&format!("{length} elements"))));
    }
}
