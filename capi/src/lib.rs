//! The C library. The comments of its public items become those of `include/tosa_oracle.h`.
//!
//! Each function checks its pointers (`pointers`), copies the caller's tensors (`tensor`), and calls
//! the job layer, all inside [`status::guard`]. Every `unsafe` block that reads or writes for the
//! caller rests on the rule at the top of the header: a pointer that is not null is valid for what
//! its type and count say.
#![allow(clippy::missing_safety_doc, reason = "the header states one rule for all the functions")]

// The header has their items in this order.
mod status;

mod dtype;
mod tensor;

mod options;

mod custom;

mod model;

mod run;

mod files;
mod operator;
mod variables;

mod float_mode;
mod pointers;

use std::ffi::c_char;

/// It changes only if a program that was built for an earlier release would break.
pub const TOSA_ORACLE_ABI_VERSION: i32 = 1;

/// The release of the library that is linked, such as "0.2.0".
#[unsafe(no_mangle)]
pub extern "C" fn tosa_oracle_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
