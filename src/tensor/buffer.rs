//! Shared, immutable bytes: a vector of our own, or part of a mapped file.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::Pod;

/// A range of bytes that keeps its owner alive. Cloning copies nothing.
#[derive(Clone)]
pub(crate) struct Buffer {
    owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
    range: Range<usize>,
}

struct Elements<T>(Vec<T>);

impl<T: Pod> AsRef<[u8]> for Elements<T> {
    fn as_ref(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }
}

impl Default for Buffer {
    fn default() -> Self {
        Self::from_vec(Vec::<u64>::new())
    }
}

impl Buffer {
    /// All the bytes of `owner`, which must always lend the same ones.
    pub fn new(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Self {
        let range = 0..owner.as_ref().len();
        Self { owner: Arc::new(owner), range }
    }

    pub fn from_vec<T: Pod + Send + Sync>(elements: Vec<T>) -> Self {
        Self::new(Elements(elements))
    }

    /// `len` bytes, aligned for every element type, which `fill` finds zeroed.
    pub fn filled<E>(len: usize, fill: impl FnOnce(&mut [u8]) -> Result<(), E>) -> Result<Self, E> {
        super::memory::expect(len);
        let mut words = vec![0_u64; len.div_ceil(8)];
        fill(&mut bytemuck::cast_slice_mut(&mut words)[..len])?;
        Ok(Self { owner: Arc::new(Elements(words)), range: 0..len })
    }

    /// A part of these bytes, if it lies within them.
    pub fn slice(&self, part: Range<usize>) -> Option<Self> {
        self.bytes().get(part.clone())?;
        let range = self.range.start + part.start..self.range.start + part.end;
        Some(Self { owner: Arc::clone(&self.owner), range })
    }

    pub fn bytes(&self) -> &[u8] {
        &(*self.owner).as_ref()[self.range.clone()]
    }
}
