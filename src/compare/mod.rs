//! Two graphs of one network, layer by layer: where does one lose the accuracy that the other has?
//!
//! The less precise graph is the *subject*, and the other is the *reference*. The reference can also
//! be a set of named arrays. A *layer* is a tensor of the subject that has a *partner* in the
//! reference, with the nodes of each graph that compute it from earlier such tensors.
//!
//! 1. [`inputs`] matches the graphs' inputs.
//! 2. [`pairing`] finds each tensor's partner, on the first input.
//! 3. [`scales`] finds what each integer tensor stands for, on that input too.
//! 4. [`energy`] sums each layer's errors over all inputs.
//! 5. [`effect`] follows the worst layers' errors to the outputs, and [`reasons`] explains them.
//!
//! From step 2 on, a layer is run *in isolation*: on the reference's values, rounded to the
//! subject's types. So a fault in one layer does not spoil what is learnt about those after it.

mod blame;
mod coding;
mod comparer;
mod effect;
mod energy;
mod inputs;
mod layers;
mod layout;
mod likeness;
mod network;
mod pairing;
mod reasons;
mod response;
mod result;
mod sampling;
mod scales;
mod structure;

pub use comparer::{Comparer, InputSet};
pub use result::Comparison;
pub(crate) use sampling::Histogram;
