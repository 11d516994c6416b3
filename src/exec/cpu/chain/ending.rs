//! The chains that a product's micro-kernel can finish by itself.
//!
//! Most convolutions are followed only by a RESCALE or a CLAMP. Applying those while the sums are
//! still in the processor's registers saves the tile, which for short sums is half of the time.
#![allow(clippy::needless_range_loop, reason = "indices that unroll keep vectors in registers")]

use std::sync::Arc;

use super::code::{Arithmetic, Code, Element, Source};
use super::compile::{Instruction, Program};
use super::scaling::Scaling;
use crate::exec::cpu::memory::Disjoint;
use crate::exec::cpu::simd::{Simd, unrolled};

/// The codes of such a chain, in their order. None can break a rule.
pub(super) enum Ending {
    Bytes {
        scaling: Scaling,
        clamp: Option<[i32; 2]>,
        table: Option<Arc<[i8; 256]>>,
    },
    /// `addend` is the position of an input that has the output's shape.
    Floats {
        addend: Option<usize>,
        /// The bits of a constant that the sums are multiplied by, before that is added.
        factor: Option<i32>,
        clamp: Option<[f32; 2]>,
    },
}

impl Ending {
    pub fn of(program: &Program) -> Option<Self> {
        let [Instruction::Sweep(codes)] = &program.instructions[..] else { return None };
        let [Code::Read(first), rest @ .., last] = &codes[..] else { return None };
        let (element, table) = match last {
            &Code::Store(element) => (element, None),
            Code::StoreLookedUp(table) => (Element::I8, Some(Arc::clone(table))),
            _ => return None,
        };
        let (mut rest, mut factor, mut addend) = (rest, None, None);
        if let Source::Register(0) = first
            && let [Code::Combine(Arithmetic::MultiplyFloats, Source::Constant(bits)), others @ ..] =
                rest
        {
            (rest, factor) = (others, Some(*bits));
        }
        match (*first, rest.first()) {
            (Source::Register(0), Some(&Code::Combine(Arithmetic::AddFloats, other)))
            | (other, Some(Code::Combine(Arithmetic::AddFloats, Source::Register(0)))) => {
                let Source::Whole { input, element: Element::F32 } = other else { return None };
                (rest, addend) = (&rest[1..], Some(input));
            }
            (Source::Register(0), _) => {}
            _ => return None,
        }
        match (element, rest) {
            (Element::F32, []) => Some(Self::Floats { factor, addend, clamp: None }),
            (Element::F32, &[Code::ClampFloats { min, max }]) => {
                Some(Self::Floats { factor, addend, clamp: Some([min, max]) })
            }
            (Element::I8, [Code::Scale(scaling), rest @ ..]) => {
                let clamp = match *rest {
                    [] => None,
                    [Code::Clamp { min, max }] => Some([min, max]),
                    _ => return None,
                };
                Some(Self::Bytes { scaling: scaling.clone(), clamp, table })
            }
            _ => None,
        }
    }
}

/// Some rows of the output of a chain that is an [`Ending`].
#[derive(Clone, Copy)]
pub(in crate::exec::cpu) struct OutputRows<'a> {
    ending: &'a Ending,
    /// The offset of each row. It lies within the output, and within the addend if there is one.
    starts: &'a [usize],
    row_len: usize,
    output: *mut u8,
    addend: Option<&'a [u8]>,
}

impl<'a> OutputRows<'a> {
    pub(super) fn new(
        ending: &'a Ending,
        inputs: &[&'a [u8]],
        output: &'a Disjoint,
        starts: &'a [usize],
        row_len: usize,
    ) -> Self {
        let end = starts.iter().fold(0, |last, &start| start.max(last)) + row_len;
        let (output, addend) = match *ending {
            Ending::Bytes { .. } => (output.start::<u8>(end), None),
            Ending::Floats { addend, .. } => {
                (output.start::<f32>(end).cast(), addend.map(|input| &inputs[input][..4 * end]))
            }
        };
        Self { ending, starts, row_len, output, addend }
    }

    /// Finishes and stores the sums of these rows from `column` on, without any padding. They must
    /// be int32 if `ARE_INTEGERS`, and else fp32.
    ///
    /// # Safety
    /// No other thread may be using those elements.
    #[inline(always)]
    pub unsafe fn store<S: Simd, const ARE_INTEGERS: bool, const R: usize, const V: usize>(
        &self,
        s: S,
        rows: [usize; R],
        column: usize,
        mut sums: [[S::Vector; V]; R],
    ) {
        let len = self.row_len.saturating_sub(column).min(V * S::LANES);
        macro_rules! each {
            (|$x:ident| $result:expr) => {
                for row in &mut sums {
                    for sum in row {
                        let $x = *sum;
                        *sum = $result;
                    }
                }
            };
        }
        match self.ending {
            Ending::Bytes { scaling, clamp, table } if ARE_INTEGERS => {
                scaling.apply(s, column, &mut sums);
                if let &Some([min, max]) = clamp {
                    each!(|x| s.min(s.max(x, s.splat(min)), s.splat(max)));
                }
                unrolled!(for r in 0..R {
                    let to = self.output.wrapping_add(self.starts[rows[r]] + column).cast::<i8>();
                    // SAFETY: the row is within the output, and the caller has exclusive access.
                    unsafe {
                        match table {
                            Some(table) => s.write_looked_up(to, len, sums[r], table),
                            None => s.write_row(to, len, sums[r]),
                        }
                    }
                });
            }
            Ending::Floats { factor, clamp, .. } if !ARE_INTEGERS => {
                if let &Some(bits) = factor {
                    each!(|x| s.mul_f32(x, s.splat(bits)));
                }
                if let Some(addend) = self.addend {
                    for r in 0..R {
                        for v in 0..V {
                            let at = self.starts[rows[r]] + column + v * S::LANES;
                            let len = len.saturating_sub(v * S::LANES).min(S::LANES);
                            let from = addend.as_ptr().cast::<i32>().wrapping_add(at);
                            // SAFETY: the row is within the addend.
                            sums[r][v] = s.add_f32(sums[r][v], unsafe { s.read(from, len) });
                        }
                    }
                }
                if let &Some([min, max]) = clamp {
                    each!(|x| s.clamp_f32(x, min, max));
                }
                each!(|x| s.canonical_f32(x));
                for r in 0..R {
                    let to = self.output.cast::<i32>().wrapping_add(self.starts[rows[r]] + column);
                    // SAFETY: the row is within the output, and the caller has exclusive access.
                    unsafe { s.write_row(to, len, sums[r]) };
                }
            }
            _ => unreachable!("the sums have the type that the chain reads"),
        }
    }
}
