//! What can be reached by operators that pick an element: by position (SLICE) or by value (ARGMAX).

use super::{Reach, Sink};
use crate::error::Result;
use crate::ops::NanMode;
use crate::ops::spec::{Extreme, Kind};
use crate::tensor::{DType, Tensor, element_count};
use crate::verify::span::{Span, with_ordered_zeros};

/// Orders elements as a search does: first by whether a NaN wins or loses, then by value.
type Rank = (i8, f64);

impl Reach<'_> {
    /// Finds the source of each result by running the operator on tensors of element numbers. A
    /// result's set is then that of its source.
    pub(super) fn copies(&self, output: usize, offsets: &[usize], sink: &mut Sink) -> Result<()> {
        let mut operands = self.reading.tensors();
        let mut starts = Vec::new();
        let mut count = 0;
        for &position in &self.data {
            let tensor = &mut operands[position];
            let numbers = (count..count + tensor.len()).map(|number| number as f64).collect();
            starts.push(count);
            count += tensor.len();
            *tensor = Tensor::from_vec(DType::Fp64, tensor.shape(), numbers);
        }
        let moved = match self.node.op.kind_of(&self.node.operands) {
            Kind::ToBlocks => Some(operands),
            _ => self.node.eval_unchecked(&operands, None, self.reading.mode),
        };
        let moved = moved.expect("the node was run with these indices and shapes");
        let mut spans = Vec::new();
        for &offset in offsets {
            let number = moved[output].at::<f64>(offset) as usize;
            let source = starts.partition_point(|&start| start <= number) - 1;
            self.reading.operands[self.data[source]].spans(number - starts[source], &mut spans);
            spans.iter().for_each(|&span| sink(offset, span, 0.0));
        }
        Ok(())
    }

    /// For ARGMAX and ARGMIN. An index is reachable if the best value in that element's set beats
    /// the worst value in every other element's set.
    pub(super) fn positions(&self, offsets: &[usize], sink: &mut Sink) -> Result<()> {
        let held = &self.reading.operands[0];
        let axis = self.node.operands.attributes.axis as usize;
        let shape = held.plain.shape();
        let (length, stride) = (shape[axis], element_count(&shape[axis + 1..]));
        let orders = [false, self.node.may_order_zeros()];
        let variants = [true, false].into_iter().flat_map(|is_sure| orders.map(|o| (is_sure, o)));
        let mut spans = Vec::new();
        for &offset in offsets {
            let start = offset / stride * length * stride + offset % stride;
            for (is_sure, orders_zeros) in variants.clone() {
                let mut worst_and_best = |i: usize| {
                    held.spans(start + i * stride, &mut spans);
                    let spans = spans.iter().filter(|span| span.is_sure || !is_sure);
                    let ranks = spans
                        .flat_map(|span| [span.low, span.high])
                        .map(|x| self.rank(if orders_zeros { with_ordered_zeros(x) } else { x }));
                    ranks.fold([HIGHEST, LOWEST], |[worst, best], x| {
                        [lower(worst, x), higher(best, x)]
                    })
                };
                let line: Vec<[Rank; 2]> = (0..length).map(&mut worst_and_best).collect();
                let to_equal = line.iter().map(|&[worst, _]| worst).fold(LOWEST, higher);
                // Of equal elements the first wins.
                let mut to_beat = LOWEST;
                for (i, &[worst, best]) in line.iter().enumerate() {
                    if best >= to_equal && best > to_beat {
                        sink(offset, Span::point(i as f64).sure_if(is_sure), 0.0);
                    }
                    to_beat = higher(to_beat, worst);
                }
            }
        }
        Ok(())
    }

    fn rank(&self, x: f64) -> Rank {
        match self.node.operands.attributes.nan_mode {
            NanMode::Propagate if x.is_nan() => (1, 0.0),
            _ if x.is_nan() => (-1, 0.0),
            _ => (0, if self.node.op.kind() == Kind::Search(Extreme::Min) { -x } else { x }),
        }
    }
}

const LOWEST: Rank = (i8::MIN, 0.0);
const HIGHEST: Rank = (i8::MAX, 0.0);

fn lower(a: Rank, b: Rank) -> Rank {
    if b < a { b } else { a }
}

fn higher(a: Rank, b: Rank) -> Rank {
    if b > a { b } else { a }
}
