//! The changes to a valid node that several rules need.

use crate::generate::purpose::Purpose;
use crate::generate::request::NodeRequest;
use crate::generate::rng::Random;
use crate::generate::test_node::TestNode;
use crate::generate::values::{Scalar, tensor};
use crate::tensor::DType;

/// A valid node, and the means to change it. Each change gives `None` if it does not apply.
pub(super) struct Mutator<'a> {
    pub request: &'a NodeRequest,
    pub rng: &'a mut Random,
    pub node: TestNode,
    pub attempt: usize,
}

impl Mutator<'_> {
    /// The entry of `choices` for this attempt, or `None` once all have been tried.
    pub fn choose<T: Clone>(&self, choices: &[T]) -> Option<T> {
        choices.get(self.attempt).cloned()
    }

    /// `None` after the first attempt, for a change that has no alternatives.
    pub fn once(&self) -> Option<()> {
        self.choose(&[()])
    }

    pub fn shape(&self, input: usize) -> Option<Vec<usize>> {
        Some(self.node.inputs.get(input)?.data.shape().to_vec())
    }

    /// Starts again from a first operand of this shape.
    pub fn remake(&mut self, shape: Vec<usize>) -> Option<()> {
        self.node = NodeRequest { shape: Some(shape), ..self.request.clone() }.make(self.rng)?;
        Some(())
    }

    /// Starts again from a node that is just past one of the level's limits.
    pub fn go_beyond(&mut self) -> Option<()> {
        let variant = self.choose(&[0, 1, 2])?;
        self.node = NodeRequest { purpose: Purpose::Beyond, variant, ..self.request.clone() }
            .make(self.rng)?;
        Some(())
    }

    /// Gives an input another shape, and every element one value.
    pub fn fill(&mut self, input: usize, shape: &[usize], value: Scalar) -> Option<()> {
        let input = self.node.inputs.get_mut(input)?;
        let dtype = input.data.dtype();
        if dtype.block_values().is_some() && !shape.last()?.is_multiple_of(self.request.unit()) {
            return None;
        }
        input.replace(tensor(dtype, shape, &mut |_| value));
        Some(())
    }

    /// Gives every element of an input one value.
    pub fn set_all(&mut self, input: usize, value: Scalar) -> Option<()> {
        self.fill(input, &self.shape(input)?, value)
    }

    /// Changes the shape of an input, and that of its scales if they are the next one.
    pub fn reshape(
        &mut self,
        input: usize,
        change: &dyn Fn(&mut Vec<usize>) -> Option<()>,
    ) -> Option<()> {
        let next = self.node.inputs.get(input + 1);
        let has_scales = next.is_some_and(|next| next.data.dtype() == DType::Fp8UE8M0);
        (input..=input + usize::from(has_scales)).try_for_each(|input| {
            let mut shape = self.shape(input)?;
            change(&mut shape)?;
            let value = self.node.inputs[input].data.to_vec().first().copied();
            self.fill(input, &shape, Scalar::Float(value.unwrap_or(1.0)))
        })
    }

    /// Multiplies the size of one axis of an input.
    pub fn stretch(&mut self, input: usize, axis: usize, factor: usize) -> Option<()> {
        self.reshape(input, &|shape| shape.get_mut(axis).map(|size| *size *= factor))
    }

    /// Replaces the first entries of a list, be it an operand or an attribute.
    pub fn start_with(&mut self, name: &str, first: &[i64]) -> Option<()> {
        let mut entries = self.node.get(name)?;
        entries.get_mut(..first.len())?.copy_from_slice(first);
        self.node.set(name, &entries)
    }
}
