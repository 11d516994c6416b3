//! What an implementation may hold after a node whose outputs it did not write.

use super::held::{Held, has_subnormals};
use super::node::Node;
use super::reach::{Dependence, Reach};
use super::span::Span;
use crate::error::{Error, Result};
use crate::ops::{Mode, Op};
use crate::tensor::Tensor;

impl Node<'_> {
    /// Whether the node has one result for the plain operands. Besides those with an exact rule,
    /// that is a CAST of integers that the float can hold, such as a mask or the ids of tokens.
    pub fn is_exact(&self) -> Result<bool> {
        if self.op != Op::Cast || self.operands.dtype(0).is_float() || self.has_exact_rule() {
            return Ok(self.has_exact_rule());
        }
        let operands = self.plain_operands();
        let result = |mode| Ok::<_, Error>(self.run(&operands, mode)?[0].to_vec::<f64>());
        Ok(!self.held[0].is_uncertain() && result(Mode::Native)? == result(Mode::Precise)?)
    }

    fn plain_operands(&self) -> Vec<Tensor> {
        self.held.iter().map(|held| held.plain.clone()).collect()
    }

    /// The sets of an exact node's outputs, or `None` if we cannot follow its operands' sets.
    pub fn hidden_outputs(&self) -> Result<Option<Vec<Held>>> {
        let plain = self.run(&self.plain_operands(), Mode::Native)?;
        let mut reached = vec![Vec::new(); plain.len()];
        let is_certain = self.modes().len() == 1 && !self.held.iter().any(Held::is_uncertain);
        let has_no_subnormals = || !self.held.iter().any(|held| has_subnormals(&held.plain));
        // A hidden tensor's sets allow for the flushed subnormals that were copied into it.
        if !(is_certain && (Dependence::of(self) == Some(Dependence::Copy) || has_no_subnormals()))
        {
            for (number, reading) in self.readings().enumerate() {
                let Some(reach) = Reach::new(self, &reading) else { return Ok(None) };
                let results = self.run(&reading.tensors(), reading.mode)?;
                for (output, (results, reached)) in results.iter().zip(&mut reached).enumerate() {
                    // Only the first reading is sure, since the sets lose which elements go together.
                    let mut sink = |offset, span: Span, _| {
                        reached.push((offset, span.sure_if(number == 0)));
                    };
                    for (offset, result) in results.to_vec().into_iter().enumerate() {
                        sink(offset, Span::point(result), 0.0);
                    }
                    reach.visit(output, &(0..results.len()).collect::<Vec<_>>(), &mut sink)?;
                }
            }
        }
        Ok(Some(
            plain
                .into_iter()
                .zip(reached)
                .map(|(plain, reached)| Held::hidden(plain, reached))
                .collect(),
        ))
    }
}
