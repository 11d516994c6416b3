//! Sharing memory among the tests that run at one time.

use std::sync::{Condvar, Mutex, PoisonError};

use crate::graph::Graph;
use crate::ops::Mode;

pub(super) struct Budget {
    total: u64,
    /// Held while waiting, so that small tests cannot keep a large one out for ever.
    queue: Mutex<()>,
    used: Mutex<u64>,
    freed: Condvar,
}

/// A part of the budget, which is given back when this is dropped.
pub(super) struct Share<'a>(&'a Budget, u64);

impl Budget {
    pub fn new(total: u64) -> Self {
        Self { total, queue: Mutex::new(()), used: Mutex::new(0), freed: Condvar::new() }
    }

    /// Waits until there is room to test `graph`. One that needs more than there is runs alone.
    pub fn reserve(&self, graph: &Graph) -> Share<'_> {
        // Four times the size in fp64 covers the test's own tensors, the precise ones, their
        // bounds, and an operator's working copies.
        let constants = graph
            .blocks()
            .iter()
            .flat_map(|block| &block.values)
            .filter_map(|value| value.constant());
        let precise = constants.fold(graph.peak_bytes(Mode::Precise), |bytes, data| {
            bytes.saturating_add(8 * data.len())
        });
        let bytes = (precise as u64).saturating_mul(4).min(self.total);
        let _turn = self.queue.lock();
        let used = self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = self.freed.wait_while(used, |used| bytes > self.total - *used);
        *waited.unwrap_or_else(PoisonError::into_inner) += bytes;
        Share(self, bytes)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        *self.0.used.lock().unwrap_or_else(PoisonError::into_inner) -= self.1;
        self.0.freed.notify_all();
    }
}
