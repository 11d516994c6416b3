//! Turning a chain's terms into instructions.
//!
//! A term that needs a pass has one to itself. The codes that lead to one of its operands, or to
//! the chain's result, make a sweep.

use super::code::{Code, Element, Source};
use super::elementwise::Action;
use super::load::Load;
use super::operation::Operation;
use super::terms::Term;

/// Registers each hold a tile. The first is the one that a producer fills.
pub(super) enum Instruction {
    Load { load: Load, to: usize },
    Pass { operation: Operation, operands: Vec<usize>, to: usize },
    Sweep(Vec<Code>),
}

pub(super) struct Program {
    pub instructions: Vec<Instruction>,
    pub registers: usize,
    /// The register that holds the result in the end, unless the last sweep stores it.
    pub result: Option<usize>,
    /// About how many vector instructions it takes for each vector of the result.
    pub cost: usize,
    pub has_passes: bool,
}

struct Compiler {
    terms: Vec<Term>,
    /// For each term, how often the terms that are needed read it.
    reads: Vec<usize>,
    /// For each term, the register that holds it by now.
    held: Vec<Option<usize>>,
    /// Each is written once, until [`share_registers`] joins them.
    registers: usize,
    instructions: Vec<Instruction>,
}

/// The program that computes the term `result`. A sweep can store that as `element`, if it is given.
pub(super) fn compile(terms: Vec<Term>, result: usize, element: Option<Element>) -> Program {
    let mut reads = vec![0; terms.len()];
    reads[result] = 1;
    for (number, term) in terms.iter().enumerate().rev() {
        // A pass may break a rule even if a table has made its result needless.
        if let Term::Computed(action, operands) = term
            && (reads[number] > 0 || matches!(action, Action::Pass(_)))
        {
            operands.iter().for_each(|&operand| reads[operand] += 1);
        }
    }
    let held = terms.iter().map(|term| matches!(term, Term::Produced).then_some(0)).collect();
    let mut compiler = Compiler { terms, reads, held, registers: 1, instructions: Vec::new() };
    (0..compiler.terms.len()).for_each(|number| compiler.add_pass(number));
    let mut result = match element {
        Some(element) => {
            let mut codes = Vec::new();
            compiler.compute(result, &mut codes);
            Code::Store(element).append_to(&mut codes);
            compiler.instructions.push(Instruction::Sweep(codes));
            None
        }
        None => Some(compiler.register_of(result)),
    };
    let mut instructions = compiler.instructions;
    let registers = share_registers(&mut instructions, compiler.registers, &mut result);
    let cost = |instruction: &Instruction| match instruction {
        Instruction::Sweep(codes) => codes.iter().map(Code::cost).sum(),
        _ => 8,
    };
    let has_passes = instructions.iter().any(|step| matches!(step, Instruction::Pass { .. }));
    let cost = instructions.iter().map(cost).sum();
    Program { instructions, registers, result, cost, has_passes }
}

impl Compiler {
    fn new_register(&mut self) -> usize {
        self.registers += 1;
        self.registers - 1
    }

    /// Adds the term's pass, if it has one.
    fn add_pass(&mut self, number: usize) {
        match std::mem::replace(&mut self.terms[number], Term::Produced) {
            Term::Computed(Action::Pass(operation), operands) => {
                let operands = operands.iter().map(|&term| self.register_of(term)).collect();
                let to = self.new_register();
                self.instructions.push(Instruction::Pass { operation, operands, to });
                self.held[number] = Some(to);
            }
            other => self.terms[number] = other,
        }
    }

    /// The register that holds a term, which is computed now if it has not been.
    fn register_of(&mut self, number: usize) -> usize {
        if let Some(register) = self.held[number] {
            return register;
        }
        if let Term::Input(load, _) = &self.terms[number] {
            let to = self.load(load.clone());
            return *self.held[number].insert(to);
        }
        let mut codes = Vec::new();
        self.compute(number, &mut codes);
        let register = self.keep(number, &mut codes);
        self.instructions.push(Instruction::Sweep(codes));
        register
    }

    fn load(&mut self, load: Load) -> usize {
        let to = self.new_register();
        self.instructions.push(Instruction::Load { load, to });
        to
    }

    /// The register that holds a term, which is in the accumulator.
    fn keep(&mut self, number: usize, codes: &mut Vec<Code>) -> usize {
        self.held[number].unwrap_or_else(|| {
            let register = self.new_register();
            codes.push(Code::Keep(register));
            *self.held[number].insert(register)
        })
    }

    /// Whether a term can be read without any code that computes it.
    fn is_ready(&self, number: usize) -> bool {
        self.held[number].is_some() || !matches!(self.terms[number], Term::Computed(..))
    }

    /// Where a sweep finds a term. The codes that compute it, if any, change the accumulator.
    fn source(&mut self, number: usize, codes: &mut Vec<Code>) -> Source {
        match &self.terms[number] {
            &Term::Constant(bits) => Source::Constant(bits),
            // Its register may only stand for a part of the tensor, and so is not read.
            Term::Input(load, element) => match element.and_then(|e| load.as_source(e)) {
                Some(source) => source,
                None => match load.of_row_values() {
                    Some(load) => Source::RowValues(self.load(load)),
                    None => Source::Register(self.register_of(number)),
                },
            },
            _ => {
                if !self.is_ready(number) {
                    self.compute(number, codes);
                }
                Source::Register(self.keep(number, codes))
            }
        }
    }

    /// Appends the codes that put a term in the accumulator.
    fn compute(&mut self, number: usize, codes: &mut Vec<Code>) {
        match (&self.terms[number], self.held[number]) {
            (Term::Computed(Action::Code(code), operands), None) => {
                let (code, operand) = (code.clone(), operands[0]);
                self.compute(operand, codes);
                code.append_to(codes);
            }
            (&Term::Computed(Action::Combine(arithmetic), ref operands), None) => {
                let [mut first, mut second] = [operands[0], operands[1]];
                if arithmetic.is_commutative() && self.is_ready(first) && !self.is_ready(second) {
                    (first, second) = (second, first);
                }
                let source = self.source(second, codes);
                self.compute(first, codes);
                codes.push(Code::Combine(arithmetic, source));
            }
            (_, held) => {
                let is_there =
                    matches!(codes.last(), Some(&Code::Keep(last)) if Some(last) == held);
                let source = self.source(number, codes);
                return codes.extend((!is_there).then_some(Code::Read(source)));
            }
        }
        if self.reads[number] > 1 {
            self.keep(number, codes);
        }
    }
}

impl Instruction {
    fn registers(&mut self) -> Vec<&mut usize> {
        match self {
            Self::Load { to, .. } => vec![to],
            Self::Pass { operands, to, .. } => operands.iter_mut().chain([to]).collect(),
            Self::Sweep(codes) => codes.iter_mut().filter_map(Code::register).collect(),
        }
    }
}

/// Renumbers `count` registers so that those which are never in use at the same time become one,
/// and returns how many are left.
fn share_registers(
    instructions: &mut [Instruction],
    count: usize,
    result: &mut Option<usize>,
) -> usize {
    let mut last_use = vec![0; count];
    for (i, instruction) in instructions.iter_mut().enumerate() {
        instruction.registers().into_iter().for_each(|register| last_use[*register] = i);
    }
    result.iter().for_each(|&register| last_use[register] = usize::MAX);
    // The old register that each new one stands for by now, and the new one of each old one.
    let (mut contents, mut places) = (vec![0], vec![None; count]);
    places[0] = Some(0);
    for (i, instruction) in instructions.iter_mut().enumerate() {
        for register in instruction.registers() {
            *register = *places[*register].get_or_insert_with(|| {
                let free = contents.iter().position(|&old| last_use[old] < i);
                let place = free.unwrap_or(contents.len());
                contents.resize(contents.len().max(place + 1), 0);
                contents[place] = *register;
                place
            });
        }
    }
    *result = result.and_then(|register| places[register]);
    contents.len()
}
