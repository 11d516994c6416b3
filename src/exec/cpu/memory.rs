//! Buffers that are aligned for vectors, and used again once their tensors are dropped.
//!
//! Memory that is new to the process costs a page fault for each 4 KiB, which is more than most
//! operators take to fill it.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use crate::tensor::{Buffer, DType, Tensor};

const CACHE_LINE: usize = 64;
/// The allocator itself reuses blocks that are smaller than this.
const LEAST_RECYCLED: usize = 16 << 10;
/// How many times too large a reused block may be. A caller may keep an output for long.
const MOST_SLACK: usize = 8;
/// The most bytes that stay idle when a new block is needed.
const MOST_IDLE: usize = 64 << 20;

/// Bytes that start on a cache line.
#[derive(Default)]
pub(super) struct Block {
    bytes: Vec<u8>,
    start: usize,
    len: usize,
    /// Where the bytes go when the block is dropped.
    home: Weak<Recycler>,
}

impl Block {
    pub fn zeroed(len: usize) -> Self {
        Self::within(vec![0; len + CACHE_LINE], len, Weak::new())
    }

    fn within(bytes: Vec<u8>, len: usize, home: Weak<Recycler>) -> Self {
        Self { start: bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE, bytes, len, home }
    }

    pub fn into_tensor(self, dtype: DType, shape: &[usize]) -> Tensor {
        Tensor::from_parts(dtype, shape, Buffer::new(self))
    }
}

impl Deref for Block {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[self.start..][..self.len]
    }
}

impl DerefMut for Block {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.bytes[self.start..][..self.len]
    }
}

impl AsRef<[u8]> for Block {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            home.idle().push(std::mem::take(&mut self.bytes));
        }
    }
}

/// The blocks that are not in use, the most recently used last.
#[derive(Default)]
pub(super) struct Recycler(Mutex<Vec<Vec<u8>>>);

impl Recycler {
    fn idle(&self) -> MutexGuard<'_, Vec<Vec<u8>>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A block of `len` bytes, with any contents.
    pub fn block(self: &Arc<Self>, len: usize) -> Block {
        if len < LEAST_RECYCLED {
            return Block::zeroed(len);
        }
        let (needed, mut idle) = (len + CACHE_LINE, self.idle());
        let sizes = needed..=needed.saturating_mul(MOST_SLACK);
        let bytes = match idle.iter().rposition(|bytes| sizes.contains(&bytes.len())) {
            Some(position) => idle.remove(position),
            None => {
                let mut total: usize = idle.iter().map(Vec::len).sum();
                idle.retain(|bytes| {
                    let stays = total <= MOST_IDLE;
                    total -= if stays { 0 } else { bytes.len() };
                    stays
                });
                vec![0; needed]
            }
        };
        Block::within(bytes, len, Arc::downgrade(self))
    }
}

/// Bytes that several threads write at once, each to parts of its own.
pub(super) struct Disjoint<'a> {
    start: *mut u8,
    len: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: the bytes are reached only through `part`, whose callers keep apart.
unsafe impl Sync for Disjoint<'_> {}

impl<'a> Disjoint<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), len: bytes.len(), borrow: PhantomData }
    }

    /// The `len` elements from element `start` on.
    ///
    /// # Safety
    /// No other part that overlaps this one may be in use.
    #[inline(always)]
    #[expect(clippy::mut_from_ref, reason = "that is what the type is for")]
    pub unsafe fn part<T: bytemuck::Pod>(&self, start: usize, len: usize) -> &mut [T] {
        let first = self.start.cast::<T>();
        assert!(start + len <= self.len / size_of::<T>() && first.is_aligned());
        // SAFETY: the range is aligned and within the borrowed bytes, any bits make a `Pod`, and
        // the caller has the range alone.
        unsafe { std::slice::from_raw_parts_mut(first.add(start), len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_reused_only_after_its_tensor_is_dropped() {
        let (recycler, len) = (Arc::<Recycler>::default(), 4 * LEAST_RECYCLED);
        let tensor = recycler.block(len).into_tensor(DType::Int8, &[len]);
        let address = tensor.bytes().as_ptr();
        let other = recycler.block(len);
        assert_ne!(other.as_ptr(), address);
        drop(tensor);
        assert_eq!(recycler.block(len / 2).as_ptr(), address);
        assert!(address.addr().is_multiple_of(CACHE_LINE));
    }

    #[test]
    fn idle_blocks_do_not_pile_up() {
        let recycler = Arc::<Recycler>::default();
        (1..40).for_each(|step| drop(recycler.block(step << 20)));
        assert!(recycler.idle().iter().map(Vec::len).sum::<usize>() <= MOST_IDLE + (40 << 20));
    }
}
