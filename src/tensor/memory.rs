//! Running out of memory without aborting.
//!
//! Rust aborts when an allocation fails. So before a large one, we ask the system whether it would
//! give that much. Where an error can be returned, that is [`require`]. Tensors are also made in
//! many places that cannot return one, and those call [`expect`], which unwinds to [`catch`].

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use indicatif::HumanBytes;
use memmap2::MmapMut;

use crate::error::{Error, Result};

/// Smaller allocations are not worth two system calls.
const LEAST_CHECKED: usize = 4 << 20;
/// What must be left for the small allocations that follow.
const MARGIN: usize = 16 << 20;

thread_local! {
    static IS_CAUGHT: Cell<bool> = const { Cell::new(false) };
}

/// Checks that the process can have `bytes` more.
pub fn require(bytes: usize) -> Result<()> {
    // The mapping is never touched, so it takes no pages.
    if bytes < LEAST_CHECKED || MmapMut::map_anon(bytes.saturating_add(MARGIN)).is_ok() {
        return Ok(());
    }
    let bytes = HumanBytes(bytes as u64);
    Err(Error::Limit(format!("out of memory: the system refuses this process {bytes} more")))
}

/// [`require`], whose error ends the nearest [`catch`] on this thread. Without one it does nothing.
#[inline]
pub(crate) fn expect(bytes: usize) {
    if bytes >= LEAST_CHECKED
        && IS_CAUGHT.get()
        && let Err(error) = require(bytes)
    {
        resume_unwind(Box::new(error));
    }
}

/// The result of `work`, or [`Error::Limit`] if there was no memory for a tensor that it made.
pub fn catch<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let was_caught = IS_CAUGHT.replace(true);
    let result = catch_unwind(AssertUnwindSafe(work));
    IS_CAUGHT.set(was_caught);
    result.unwrap_or_else(|payload| match payload.downcast::<Error>() {
        Ok(error) => Err(*error),
        Err(panic) => resume_unwind(panic),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tensor::{DType, Tensor};

    #[test]
    fn a_tensor_that_no_system_has_room_for_is_an_error() {
        let made = catch(|| Ok(Tensor::filled(DType::Int8, &[1 << 60], |_| ())));
        assert!(matches!(made, Err(Error::Limit(why)) if why.contains("1.00 EiB")));
    }

    #[test]
    fn a_panic_is_not_taken_for_a_lack_of_memory() {
        assert!(catch_unwind(|| catch::<()>(|| panic!("a bug"))).is_err());
    }
}
