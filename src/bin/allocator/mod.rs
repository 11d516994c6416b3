//! The commands' last resort when memory runs out.
//!
//! The library refuses large allocations that would fail, with an error that names the job. Any
//! other failure would abort the process. Here it is a message and exit code 3.
#![allow(unsafe_code, reason = "an allocator is an unsafe trait")]

use std::alloc::{GlobalAlloc, Layout, System};

#[global_allocator]
static ALLOCATOR: ExitWhenFull = ExitWhenFull;

struct ExitWhenFull;

#[inline]
fn checked(memory: *mut u8) -> *mut u8 {
    const STANDARD_ERROR: i32 = 2;
    const MESSAGE: &str = "error: out of memory: the system refuses this process any more\n";
    if memory.is_null() {
        // SAFETY: the message has these bytes. Neither call allocates or takes a lock.
        unsafe {
            libc::write(STANDARD_ERROR, MESSAGE.as_ptr().cast(), MESSAGE.len() as _);
            libc::_exit(3);
        }
    }
    memory
}

// SAFETY: every call is passed on to the system's allocator, with the caller's promises.
unsafe impl GlobalAlloc for ExitWhenFull {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        checked(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(memory, layout) }
    }
}
