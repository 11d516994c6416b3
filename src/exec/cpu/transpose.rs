//! Reading down the columns of a matrix.

use bytemuck::{Pod, cast_slice};

use super::simd::{Isa, MAX_LANES, Simd, with_simd};

/// Fills `to` with every `stride`th element of `from`.
#[inline(always)]
pub(super) fn gather<T: Pod>(from: &[T], stride: usize, to: &mut [T]) {
    match stride {
        0 => to.fill(from[0]),
        1 => to.copy_from_slice(&from[..to.len()]),
        _ => {
            assert!(to.is_empty() || (to.len() - 1) * stride < from.len());
            for (i, to) in to.iter_mut().enumerate() {
                // SAFETY: even the last index is in range.
                *to = unsafe { *from.get_unchecked(i * stride) };
            }
        }
    }
}

/// Fills `to` with the elements of `N` rows in turn. The rows start `stride` apart in `from`.
#[inline(always)]
pub(super) fn interleave<T: Pod, const N: usize>(from: &[T], stride: usize, to: &mut [T]) {
    let groups = to.as_chunks_mut::<N>().0;
    let rows: [&[T]; N] = std::array::from_fn(|r| &from[r * stride..][..groups.len()]);
    for column in 0..groups.len() {
        for r in 0..N {
            groups[column][r] = rows[r][column];
        }
    }
}

/// [`gather`], with vectors if the stride is so short that they can be read whole and shuffled.
#[inline(always)]
pub(super) fn gather_vectorised<T: Pod>(isa: Isa, from: &[T], stride: usize, to: &mut [T]) {
    match stride {
        2 => with_simd!(isa, _ => gather_near::<T, 2>(from, to)),
        3 => with_simd!(isa, _ => gather_near::<T, 3>(from, to)),
        _ => gather(from, stride, to),
    }
}

#[inline(always)]
fn gather_near<T: Pod, const STRIDE: usize>(from: &[T], to: &mut [T]) {
    let Some((last, others)) = to.split_last_mut() else { return };
    *last = from[others.len() * STRIDE];
    for (to, group) in others.iter_mut().zip(from.as_chunks::<STRIDE>().0) {
        *to = group[0];
    }
}

/// Writes the first `columns` of each row of `to`, which are `pitch` apart. Column `c` is the row
/// of `from` that starts at `c * stride`.
pub(super) fn transpose<T: Pod>(
    isa: Isa,
    from: &[T],
    stride: usize,
    columns: usize,
    to: &mut [T],
    pitch: usize,
) {
    let (mut done_rows, mut done_columns) = (0, 0);
    if const { size_of::<T>() <= 4 } {
        let to = &mut *to;
        (done_rows, done_columns) =
            with_simd!(isa, simd => squares(simd, from, stride, columns, to, pitch));
    }
    // Eight columns at a time, since their stride often maps them all to one cache set.
    for first in (0..columns).step_by(8) {
        let done = if first + 8 <= done_columns { done_rows } else { 0 };
        for (row, to) in to.chunks_exact_mut(pitch).enumerate().skip(done) {
            let (from, to) = (&from[first * stride + row..], &mut to[first..columns]);
            match to.first_chunk_mut::<8>() {
                Some(whole) => gather(from, stride, whole),
                None => gather(from, stride, to),
            }
        }
    }
}

/// Transposes whole squares of 32-bit lanes, and returns the rows and columns that they cover.
/// Narrower elements of neighbouring columns share a lane.
#[inline(always)]
fn squares<S: Simd, T: Pod>(
    s: S,
    from: &[T],
    stride: usize,
    columns: usize,
    to: &mut [T],
    pitch: usize,
) -> (usize, usize) {
    let per_lane = const { 4_usize.div_ceil(size_of::<T>()) };
    let (down, across) = (to.len() / pitch / S::LANES, columns / (per_lane * S::LANES));
    for column in (0..across).map(|square| square * per_lane * S::LANES) {
        for row in (0..down).map(|square| square * S::LANES) {
            let mut vectors = [s.splat(0); MAX_LANES];
            for (i, vector) in vectors[..S::LANES].iter_mut().enumerate() {
                *vector = joined(s, &from[(column + i * per_lane) * stride + row..], stride);
            }
            for (i, &vector) in transposed(s, vectors)[..S::LANES].iter().enumerate() {
                s.store(&mut to[(row + i) * pitch + column..], vector);
            }
        }
    }
    (down * S::LANES, across * per_lane * S::LANES)
}

/// Lanes that each have an element of as many rows as fit. The rows start `stride` apart.
#[inline(always)]
pub(super) fn joined<S: Simd, T: Pod>(s: S, from: &[T], stride: usize) -> S::Vector {
    if size_of::<T>() >= 4 {
        return s.load(from);
    }
    let (bits, mut lanes) = (8 * size_of::<T>() as i32, s.splat(0));
    for i in 0..4 / size_of::<T>() {
        let row = &from[i * stride..][..S::LANES];
        let widened = match size_of::<T>() {
            1 => s.widen_i8(cast_slice(row)),
            // SAFETY: the row has these elements.
            _ => unsafe { s.read(row.as_ptr().cast::<i16>(), S::LANES) },
        };
        let element = s.and(widened, s.splat(((1_i64 << bits) - 1) as i32));
        lanes = s.or(lanes, s.shift_left(element, s.splat(i as i32 * bits)));
    }
    lanes
}

/// Transposes the square of 32-bit lanes that the first `S::LANES` vectors hold.
#[inline(always)]
pub(super) fn transposed<S: Simd>(s: S, square: [S::Vector; MAX_LANES]) -> [S::Vector; MAX_LANES] {
    /// A perfect shuffle, which moves one bit of a lane's number into its vector's.
    #[inline(always)]
    fn shuffled<S: Simd>(s: S, before: [S::Vector; MAX_LANES]) -> [S::Vector; MAX_LANES] {
        let mut after = before;
        for i in 0..S::LANES / 2 {
            [after[2 * i], after[2 * i + 1]] = s.zip(before[i], before[i + S::LANES / 2]);
        }
        after
    }
    // One shuffle for each bit. In a loop, the vectors would go through memory each time.
    let square = shuffled(s, shuffled(s, square));
    let square = if S::LANES >= 8 { shuffled(s, square) } else { square };
    if S::LANES >= 16 { shuffled(s, square) } else { square }
}
