//! What an implementation may hold after a node whose outputs it did not write.

use super::held::{Held, has_subnormals};
use super::node::Node;
use super::reach::{Dependence, Reach};
use super::span::Span;
use crate::error::{Error, Result};
use crate::ops::Mode;
use crate::ops::spec::{Elementwise, Kind};
use crate::tensor::Tensor;

impl Node<'_> {
    /// Whether the node has only one right result for the plain operands. That holds for operators
    /// with an exact rule, and for a CAST to float of integers that the float holds exactly, such
    /// as a mask or token ids.
    pub fn is_exact(&self) -> Result<bool> {
        if self.op.kind() != Kind::Elementwise(Elementwise::Cast)
            || self.operands.dtype(0).is_float()
            || self.has_exact_rule()
        {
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
        let readings = self.has_other_results().then(|| self.readings());
        for (number, reading) in readings.into_iter().flatten().enumerate() {
            let Some(reach) = Reach::new(self, &reading) else { return Ok(None) };
            self.check_room_for_sets(plain.iter().map(Tensor::len).sum())?;
            let results = self.run(&reading.tensors(), reading.mode)?;
            for (output, (results, reached)) in results.iter().zip(&mut reached).enumerate() {
                // Only the first reading counts as sure. A flush affects a whole operand, but each
                // element has its own set, so the sets could mix flushed and unflushed results.
                let mut sink =
                    |offset, span: Span, _| reached.push((offset, span.sure_if(number == 0)));
                for (offset, result) in results.to_vec().into_iter().enumerate() {
                    sink(offset, Span::point(result), 0.0);
                }
                reach.visit(output, &(0..results.len()).collect::<Vec<_>>(), &mut sink)?;
            }
        }
        let pairs = plain.into_iter().zip(reached);
        Ok(Some(pairs.map(|(plain, reached)| Held::hidden(plain, reached)).collect()))
    }

    /// Whether an exact node can give results beyond those that every hidden tensor's sets already
    /// have: the plain results, with subnormals flushed or not and zeros of either sign.
    fn has_other_results(&self) -> bool {
        let any_operand = |has: fn(&Tensor) -> bool| self.held.iter().any(|held| has(&held.plain));
        self.modes().len() > 1
            || self.held.iter().any(Held::is_uncertain)
            || Dependence::of(self) != Some(Dependence::Copy) && any_operand(has_subnormals)
            || self.may_order_zeros() && any_operand(|x| x.to_vec::<f64>().contains(&0.0))
    }
}
