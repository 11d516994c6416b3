//! Combining several rows of a tensor lane by lane, straight from the tensor.

use bytemuck::{Pod, cast_slice};

use super::simd::{MAX_LANES, Simd};

/// How many rows to give [`fold_rows`] at a time: few enough for the processor to prefetch them all.
pub(super) const ROWS_AT_ONCE: usize = 9;

/// A row's offset in the input, and a value of its own that each step is given in every lane.
#[derive(Clone, Copy, Default)]
pub(super) struct Row {
    pub offset: usize,
    pub value: i32,
}

/// Takes each row in turn into the first `len` of `results`, which must have [`MAX_LANES`] more.
/// The input has 32-bit lanes, or bytes that are sign-extended to them. `step` is given the results
/// so far, the row's elements and its value.
#[inline(always)]
pub(super) fn fold_rows<S: Simd, A: Pod>(
    s: S,
    results: &mut [i32],
    len: usize,
    input: &[A],
    rows: &[Row],
    step: impl Fn(S::Vector, S::Vector, S::Vector) -> S::Vector,
) {
    // The last vector runs past the rows' ends, and what it does to the lanes there is undone.
    let (after, whole) = (s.load(&results[len..]), len - len % (4 * S::LANES));
    for at in (0..whole).step_by(4 * S::LANES) {
        let results = &mut results[at..][..4 * S::LANES];
        let mut vectors = [s.splat(0); 4];
        for (i, vector) in vectors.iter_mut().enumerate() {
            *vector = s.load(&results[i * S::LANES..]);
        }
        for row in rows {
            let elements = &input[row.offset + at..][..4 * S::LANES];
            for (i, vector) in vectors.iter_mut().enumerate() {
                *vector = step(*vector, load(s, &elements[i * S::LANES..]), s.splat(row.value));
            }
        }
        for (i, &vector) in vectors.iter().enumerate() {
            s.store(&mut results[i * S::LANES..], vector);
        }
    }
    for at in (whole..len).step_by(S::LANES) {
        let mut vector = s.load(&results[at..]);
        for row in rows {
            let rest = &input[row.offset + at..];
            let elements =
                if rest.len() < S::LANES { load(s, &padded(rest)) } else { load(s, rest) };
            vector = step(vector, elements, s.splat(row.value));
        }
        s.store(&mut results[at..], vector);
    }
    s.store(&mut results[len..], after);
}

#[inline(always)]
fn load<S: Simd, A: Pod>(s: S, from: &[A]) -> S::Vector {
    if size_of::<A>() == 1 { s.widen_i8(cast_slice(from)) } else { s.load(from) }
}

#[cold]
fn padded<A: Pod>(end: &[A]) -> [A; MAX_LANES] {
    std::array::from_fn(|i| end.get(i).copied().unwrap_or(A::zeroed()))
}
