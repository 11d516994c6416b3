//! Buffers that are aligned for vectors, and used again once their tensors are dropped.
//!
//! Memory that is new to the process costs a page fault for each 4 KiB, which is more than most
//! operators take to fill it. So large blocks are cut from huge pages, where the system has them.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use memmap2::{MmapMut, MmapRaw};

use crate::tensor::{Buffer, DType, Tensor, memory};

pub(super) const CACHE_LINE: usize = 64;
const HUGE_PAGE: usize = 2 << 20;
/// The allocator itself reuses blocks that are smaller than this.
const LEAST_RECYCLED: usize = 16 << 10;
/// A smaller block is not worth clearing a huge page for.
const LEAST_MAPPED: usize = 128 << 10;
/// A reused block may be at most this many times too large, since a caller may keep it for long.
const MOST_SLACK: usize = 8;
/// The most bytes that stay idle when a new block is needed.
const MOST_IDLE: usize = 64 << 20;

/// Initialised bytes that start on a cache line, and that no other extent covers.
struct Extent {
    start: NonNull<u8>,
    len: usize,
    /// Keeps the bytes alive, and never touches them.
    owner: Option<Arc<dyn Send + Sync>>,
}

// SAFETY: an extent has exclusive access to its bytes, as a `Vec` has.
unsafe impl Send for Extent {}
// SAFETY: likewise.
unsafe impl Sync for Extent {}

impl Extent {
    const EMPTY: Self = Self { start: NonNull::dangling(), len: 0, owner: None };

    fn on_heap(len: usize) -> Self {
        memory::expect(len);
        let mut bytes = vec![0_u8; len + CACHE_LINE];
        let skipped = bytes.as_ptr().addr().wrapping_neg() % CACHE_LINE;
        let start =
            NonNull::new(bytes.as_mut_ptr().wrapping_add(skipped)).expect("it is allocated");
        Self { start, len, owner: Some(Arc::new(bytes)) }
    }

    /// Whole huge pages, with at least `len` bytes.
    fn mapped(len: usize) -> Option<Self> {
        let map = MmapRaw::from(MmapMut::map_anon(len.next_multiple_of(HUGE_PAGE)).ok()?);
        // It is only a hint, and small pages work too.
        #[cfg(target_os = "linux")]
        map.advise(memmap2::Advice::HugePage).ok();
        Some(Self {
            start: NonNull::new(map.as_mut_ptr())?,
            len: map.len(),
            owner: Some(Arc::new(map)),
        })
    }

    /// Takes `len` bytes, rounded up to whole cache lines, from the front.
    fn split_off(&mut self, len: usize) -> Option<Self> {
        let (start, len) = (self.start, len.next_multiple_of(CACHE_LINE));
        self.len = self.len.checked_sub(len)?;
        // SAFETY: the extent had at least these bytes.
        self.start = unsafe { start.add(len) };
        Some(Self { start, len, owner: self.owner.clone() })
    }
}

/// Bytes that start on a cache line.
pub(super) struct AlignedBytes {
    extent: Extent,
    /// At most the extent's.
    len: usize,
    /// Where the extent goes when the block is dropped.
    home: Weak<Recycler>,
}

impl AlignedBytes {
    pub fn zeroed(len: usize) -> Self {
        Self { extent: Extent::on_heap(len), len, home: Weak::new() }
    }

    pub fn into_tensor(self, dtype: DType, shape: &[usize]) -> Tensor {
        Tensor::from_parts(dtype, shape, Buffer::new(self))
    }
}

impl Deref for AlignedBytes {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        // SAFETY: these bytes are the extent's.
        unsafe { std::slice::from_raw_parts(self.extent.start.as_ptr(), self.len) }
    }
}

impl DerefMut for AlignedBytes {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: these bytes are the extent's, and the block is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.extent.start.as_ptr(), self.len) }
    }
}

impl AsRef<[u8]> for AlignedBytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl Drop for AlignedBytes {
    fn drop(&mut self) {
        if let Some(home) = self.home.upgrade() {
            let mut free_list = home.free_list();
            free_list.idle_bytes += self.extent.len;
            free_list.idle.push(std::mem::replace(&mut self.extent, Extent::EMPTY));
            free_list.trim(home.allowance);
        }
    }
}

/// Allocates a plan's blocks, and reuses those that were dropped.
pub(super) struct Recycler {
    free_list: Mutex<FreeList>,
    /// The most bytes that may be idle, or wasted in a block that is too large.
    allowance: usize,
}

struct FreeList {
    /// Used before, the most recently used last.
    idle: Vec<Extent>,
    idle_bytes: usize,
    /// What is left of a huge page.
    fresh: Extent,
}

impl FreeList {
    fn new_extent(&mut self, len: usize) -> Extent {
        let map = |fresh: &mut Extent| {
            let mut rest = Extent::mapped(len)?;
            let extent = rest.split_off(len);
            // Keep the remainder only of a small mapping: a block cut from it pins all of it.
            if rest.len > fresh.len && len <= MOST_SLACK * HUGE_PAGE {
                *fresh = rest;
            }
            extent
        };
        let fresh = &mut self.fresh;
        let extent = fresh.split_off(len).or_else(|| (len >= LEAST_MAPPED).then(|| map(fresh))?);
        extent.unwrap_or_else(|| Extent::on_heap(len))
    }

    /// Lets go of the extents that have been idle longest, until at most `most` bytes are.
    fn trim(&mut self, most: usize) {
        while self.idle_bytes > most {
            self.idle_bytes -= self.idle.remove(0).len;
        }
    }
}

impl Recycler {
    pub fn new(allowance: usize) -> Arc<Self> {
        let free_list = FreeList { idle: Vec::new(), idle_bytes: 0, fresh: Extent::EMPTY };
        Arc::new(Self { free_list: Mutex::new(free_list), allowance })
    }

    fn free_list(&self) -> MutexGuard<'_, FreeList> {
        self.free_list.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A block of `len` bytes, with any contents, for use within a run.
    pub fn block(self: &Arc<Self>, len: usize) -> AlignedBytes {
        if len < LEAST_RECYCLED {
            return AlignedBytes::zeroed(len);
        }
        let most =
            len.saturating_mul(MOST_SLACK).min(len.saturating_add(self.allowance / MOST_SLACK));
        let (sizes, mut free_list) = (len..=most, self.free_list());
        let extent = match free_list.idle.iter().rposition(|extent| sizes.contains(&extent.len)) {
            Some(position) => {
                free_list.idle_bytes -= free_list.idle[position].len;
                free_list.idle.remove(position)
            }
            None => {
                free_list.trim(MOST_IDLE);
                free_list.new_extent(len)
            }
        };
        AlignedBytes { extent, len, home: Arc::downgrade(self) }
    }

    /// A block of `len` bytes that will be kept as long as the plan.
    pub fn lasting_block(&self, len: usize) -> AlignedBytes {
        AlignedBytes { extent: self.free_list().new_extent(len), len, home: Weak::new() }
    }
}

/// Starts to bring a line into the cache, so that reading it later need not wait.
#[inline(always)]
pub(super) fn prefetch(_address: *const u8) {
    // SAFETY: every x86-64 processor takes this hint, which cannot fault at any address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(_address.cast());
    }
}

#[inline(always)]
fn prefetch_for_writing(_address: *const u8) {
    // SAFETY: every x86-64 processor takes this hint, which cannot fault at any address.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!("prefetchw [{0}]", in(reg) _address, options(readonly, nostack, preserves_flags));
    }
}

/// Bytes that several threads write at once, each to parts of its own.
pub(super) struct Disjoint<'a> {
    start: *mut u8,
    len: usize,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: the bytes are reached only through `part` and `start`, whose callers must not overlap.
unsafe impl Sync for Disjoint<'_> {}

impl<'a> Disjoint<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), len: bytes.len(), borrow: PhantomData }
    }

    /// Starts to bring `len` bytes into the cache, so that writing them later need not wait.
    #[inline]
    pub fn prefetch(&self, start: usize, len: usize) {
        for offset in (start..start + len).step_by(CACHE_LINE) {
            prefetch_for_writing(self.start.wrapping_add(offset));
        }
    }

    /// The address of the first element, of which there must be at least `len`.
    #[inline(always)]
    pub fn start<T>(&self, len: usize) -> *mut T {
        assert!(len <= self.len / size_of::<T>());
        self.start.cast()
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
        // the caller has exclusive access to the range.
        unsafe { std::slice::from_raw_parts_mut(first.add(start), len) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_reused_only_after_its_tensor_is_dropped() {
        let (recycler, len) = (Recycler::new(usize::MAX), 4 * LEAST_RECYCLED);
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
        let recycler = Recycler::new(usize::MAX);
        (1..40).for_each(|step| drop(recycler.block(step << 20)));
        let idle: usize = recycler.free_list().idle.iter().map(|extent| extent.len).sum();
        assert!(idle <= MOST_IDLE + (40 << 20));
    }

    #[test]
    fn a_block_beyond_the_allowance_is_not_kept() {
        let recycler = Recycler::new(8 << 20);
        drop(recycler.block(9 << 20));
        assert!(recycler.free_list().idle.is_empty());
    }
}
