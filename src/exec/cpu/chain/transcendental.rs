//! The passes for the correctly rounded functions.
//!
//! An fp32 result is estimated in fp64, to well within [`TOLERANCE`]. If both ends of that interval
//! round to the same fp32, that is the correctly rounded result. Otherwise (about once in 50,000,
//! and for NaNs) the scalar function that `eval` uses is called. For fp16 and bf16, a table holds
//! the scalar function's result for every value.

use std::sync::OnceLock;

use bytemuck::{cast_slice, cast_slice_mut};

use super::estimates::{self, TOLERANCE};
use super::operation::{Operation, Real, checked, checked_with_fma, scalar, unary};
use crate::exec::cpu::half::{encode_bf16, encode_fp16};
use crate::exec::cpu::simd::{Isa, Simd, with_simd};
use crate::ops::Op;
use crate::ops::activation::smooth::{sigmoid_f32, sigmoid_f64};
use crate::tensor::DType;

/// How many values a 16-bit float has.
const CODES: usize = 1 << 16;
/// A node with fewer elements is not worth making a table for.
const LEAST_FOR_TABLE: usize = CODES / 16;

type Function = fn(f64) -> f64;

const FUNCTIONS: [(Op, Function); 7] = [
    (Op::Cos, pxfm::f_cos),
    (Op::Erf, pxfm::f_erf),
    (Op::Exp, pxfm::f_exp),
    (Op::Log, pxfm::f_log),
    (Op::Sigmoid, sigmoid_f64),
    (Op::Sin, pxfm::f_sin),
    (Op::Tanh, pxfm::f_tanh),
];

/// The passes for a function of one operand, which has `len` elements.
pub(super) fn operations(isa: Isa, op: Op, dtype: DType, len: usize) -> Option<Vec<Operation>> {
    static TABLES: [[OnceLock<Vec<i32>>; 2]; FUNCTIONS.len()] =
        [const { [const { OnceLock::new() }; 2] }; _];
    let number = FUNCTIONS.iter().position(|function| function.0 == op)?;
    let (function, format) = (FUNCTIONS[number].1, dtype.float_format()?);
    let narrowed = move |x: f64| format.round(function(x)) as f32;
    Some(match dtype {
        DType::Fp64 => vec![scalar(move |x, _| function(x))],
        DType::Fp32 => vec![fp32(isa, op)?],
        DType::Fp16 | DType::Bf16 if len >= LEAST_FOR_TABLE => {
            let entry = |code| narrowed(format.decode(code as u32)).to_bits() as i32;
            let table = TABLES[number][usize::from(dtype == DType::Fp16)]
                .get_or_init(|| (0..CODES).map(entry).collect());
            let encode = match dtype {
                DType::Fp16 => unary(isa, |x| u32::from(encode_fp16(x))),
                _ => unary(isa, |x| u32::from(encode_bf16(x))),
            };
            vec![encode, look_up(isa, table.first_chunk()?)]
        }
        _ => vec![scalar(move |x: f32, _| narrowed(x.into()))],
    })
}

fn look_up(isa: Isa, table: &'static [i32; CODES]) -> Operation {
    #[inline(always)]
    fn pass<S: Simd>(simd: S, table: &[i32; CODES], from: &[u8], to: &mut [u8]) {
        for (from, to) in from.chunks_exact(4 * S::LANES).zip(to.chunks_exact_mut(4 * S::LANES)) {
            simd.store(to, simd.gather(table, simd.load(from)));
        }
    }
    Box::new(move |tile, operands, to| {
        let to = &mut to[..4 * tile.lanes()];
        with_simd!(isa, simd => pass(simd, table, operands[0], to));
        true
    })
}

fn fp32(isa: Isa, op: Op) -> Option<Operation> {
    fn of(
        isa: Isa,
        estimate: impl Fn(f64, bool) -> f64 + Send + Sync + 'static,
        exact: fn(f32) -> f32,
    ) -> Operation {
        let quick = checked_with_fma(
            isa,
            #[inline(always)]
            move |x: f32, _, fma| nearest(estimate(x.into(), fma)),
        );
        settled(quick, move |x, _| exact(x))
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(faster) = super::exp::operation(isa, op) {
        return Some(faster);
    }
    Some(match op {
        Op::Cos => of(isa, estimates::cos, pxfm::f_cosf),
        Op::Erf => of(isa, estimates::erf, pxfm::f_erff),
        Op::Exp => of(isa, estimates::exp, pxfm::f_expf),
        Op::Log => of(isa, estimates::log, pxfm::f_logf),
        Op::Sigmoid => of(isa, estimates::sigmoid, sigmoid_f32),
        Op::Sin => of(isa, estimates::sin, pxfm::f_sinf),
        Op::Tanh => of(isa, estimates::tanh, pxfm::f_tanhf),
        _ => return None,
    })
}

/// POW. A result in fp16 or bf16 must still be rounded.
pub(super) fn power(isa: Isa, dtype: DType) -> Operation {
    fn rules<T: Real>(isa: Isa) -> Operation {
        let (zero, infinity) = (T::nearest(0.0), T::nearest(f64::INFINITY));
        checked(isa, move |x: T, y| {
            let is_defined = (x > zero) | (x == zero) & (y > zero);
            (x, !(is_defined & (x < infinity) & (y.abs() < infinity)))
        })
    }
    let (rules, power) = if dtype == DType::Fp64 {
        (rules::<f64>(isa), scalar(pxfm::f_pow))
    } else {
        // Rounding twice goes wrong only if the fp32 lies half-way between two 16-bit floats. Its
        // last 12 bits are zeros then.
        let is_narrow = dtype != DType::Fp32;
        let quick = checked_with_fma(
            isa,
            #[inline(always)]
            move |x: f32, y, fma| {
                let (result, is_doubtful) = nearest(estimates::power(x.into(), y.into(), fma));
                let may_be_tie = is_narrow & (result.to_bits() & 0xfff == 0);
                (if may_be_tie { f32::NAN } else { result }, is_doubtful | may_be_tie)
            },
        );
        let exact = move |x: f32, y: f32| match dtype.float_format() {
            Some(format) if is_narrow => format.round(pxfm::f_pow(x.into(), y.into())) as f32,
            _ => pxfm::f_powf(x, y),
        };
        (rules::<f32>(isa), settled(quick, exact))
    };
    Box::new(move |tile, operands, to| rules(tile, operands, to) && power(tile, operands, to))
}

/// The fp32 that an estimate stands for, and whether that is in doubt. It is NaN then.
#[inline(always)]
fn nearest(estimate: f64) -> (f32, bool) {
    let low = (estimate * (1.0 - TOLERANCE)) as f32;
    let high = (estimate * (1.0 + TOLERANCE)) as f32;
    (if low == high { low } else { f32::NAN }, low != high)
}

/// The pass that runs `quick`, and has `exact` compute the results that it leaves in doubt.
fn settled(quick: Operation, exact: impl Fn(f32, f32) -> f32 + Send + Sync + 'static) -> Operation {
    Box::new(move |tile, operands, to| {
        if !quick(tile, operands, to) {
            let (a, b) = (cast_slice(operands[0]), cast_slice(operands[operands.len() - 1]));
            let results: &mut [f32] = cast_slice_mut(to);
            for lane in tile.row_lanes().flatten() {
                if results[lane].is_nan() {
                    results[lane] = exact(a[lane], b[lane]);
                }
            }
        }
        true
    })
}
