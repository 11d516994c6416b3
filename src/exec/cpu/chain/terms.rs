//! What a chain computes, as a list of terms, each of which reads earlier ones.
//!
//! An int8 value has only 256 codes. So where several terms make one int8 value from another and
//! from constants, as a quantised multiplication by a constant does, a table takes their place.

use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};

use super::code::{Code, Element, Source};
use super::elementwise::Action;
use super::load::Load;
use super::sweep::Sweep;
use super::{Tile, with_registers};
use crate::exec::cpu::memory::Disjoint;
use crate::exec::cpu::simd::Isa;

const BYTES: usize = 256;

pub(super) enum Term {
    /// What the producer fills the tile with.
    Produced,
    /// The bits of every lane.
    Constant(i32),
    /// One of the step's inputs, and how it is stored if a sweep can read that.
    Input(Load, Option<Element>),
    /// From the terms with these numbers.
    Computed(Action, Vec<usize>),
}

/// A term that depends on at most one int8 term.
struct ByteFunction {
    /// That term, or `None` for a constant.
    argument: Option<usize>,
    /// The results, by the argument's low byte. No argument breaks a rule.
    values: Vec<i32>,
    /// About how many vector instructions lead from the argument to the result.
    cost: usize,
}

pub(super) struct Terms {
    isa: Isa,
    terms: Vec<Term>,
    functions: Vec<Option<ByteFunction>>,
}

impl Terms {
    pub fn new(isa: Isa) -> Self {
        Self { isa, terms: Vec::new(), functions: Vec::new() }
    }

    pub fn finish(self) -> Vec<Term> {
        self.terms
    }

    /// Adds a term, of type int8 if `is_byte`, and returns the number of one that has its values.
    pub fn add(&mut self, mut term: Term, is_byte: bool) -> usize {
        let number = self.terms.len();
        let bytes = || (0..BYTES).map(|byte| i32::from(byte as i8));
        let mut function = match &term {
            &Term::Constant(bits) => {
                Some(ByteFunction { argument: None, values: vec![bits; BYTES], cost: 1 })
            }
            Term::Computed(Action::Code(Code::Shift { offset: 0, left: 0 }), operands)
                if !is_byte =>
            {
                return operands[0];
            }
            Term::Computed(Action::Code(code), operands) => {
                self.function_of(code.clone(), operands)
            }
            &Term::Computed(Action::Combine(arithmetic), ref operands) => {
                self.function_of(Code::Combine(arithmetic, Source::Register(1)), operands)
            }
            _ => None,
        };
        match &mut function {
            Some(ByteFunction { argument: Some(argument), values, cost }) if is_byte => {
                if bytes().eq(values.iter().copied()) {
                    return *argument;
                }
                let table = Code::LookUp(Arc::new(std::array::from_fn(|byte| values[byte] as i8)));
                if *cost > table.cost() {
                    *cost = table.cost();
                    term = Term::Computed(Action::Code(table), vec![*argument]);
                }
            }
            None if is_byte => {
                let values = bytes().collect();
                function = Some(ByteFunction { argument: Some(number), values, cost: 0 });
            }
            _ => {}
        }
        self.terms.push(term);
        self.functions.push(function);
        number
    }

    /// `code` finds its first operand in the accumulator, and any second in register 1.
    fn function_of(&self, code: Code, operands: &[usize]) -> Option<ByteFunction> {
        let operands: Vec<_> =
            operands.iter().map(|&term| self.functions[term].as_ref()).collect::<Option<_>>()?;
        let mut arguments = operands.iter().filter_map(|operand| operand.argument);
        let argument = arguments.next()?;
        if code.is_per_channel() || arguments.any(|other| other != argument) {
            return None;
        }
        let cost =
            operands.iter().map(|operand| operand.cost).fold(code.cost(), usize::saturating_add);
        let codes = [Code::Read(Source::Register(0)), code, Code::Keep(2)];
        let values = with_registers(3, |registers| {
            for (register, operand) in registers.iter_mut().zip(&operands) {
                cast_slice_mut(register)[..BYTES].copy_from_slice(&operand.values);
            }
            let tile = &Tile { rows: &[0], column: 0, columns: BYTES };
            let output = &Disjoint::new(&mut []);
            let mut sweep =
                Sweep { codes: &codes, tile, row_len: BYTES, inputs: &[], registers, output };
            // SAFETY: there is no output.
            unsafe { sweep.run(self.isa) }.then(|| cast_slice(&registers[2])[..BYTES].to_vec())
        })?;
        Some(ByteFunction { argument: Some(argument), values, cost })
    }
}
