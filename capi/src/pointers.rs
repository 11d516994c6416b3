//! From the caller's pointers to references. Each function is unsafe since it trusts a pointer that
//! is not null, and `what` is the parameter's name for the message.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::path::Path;

use oracle::{Error, Result, jobs};

pub(crate) fn bad_argument(why: impl Into<String>) -> Error {
    Error::Input(why.into())
}

/// Checks what can be checked of a pointer to `count` items.
pub(crate) fn check<T>(pointer: *const T, count: usize, what: &str) -> Result<()> {
    let problem = match count {
        0 => return Ok(()),
        _ if pointer.is_null() => "is null",
        _ if !pointer.is_aligned() => "is not aligned",
        _ if count.saturating_mul(size_of::<T>()) > isize::MAX as usize => "has an impossible size",
        _ => return Ok(()),
    };
    Err(bad_argument(format!("{what} {problem}")))
}

pub(crate) unsafe fn slice<'a, T>(pointer: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    check(pointer, count, what)?;
    // SAFETY: the pointer was checked, and the caller vouches for the items.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(pointer, count) } })
}

pub(crate) unsafe fn shared<'a, T>(pointer: *const T, what: &str) -> Result<&'a T> {
    // SAFETY: the caller vouches for the item.
    Ok(&unsafe { slice(pointer, 1, what) }?[0])
}

pub(crate) unsafe fn exclusive<'a, T>(pointer: *mut T, what: &str) -> Result<&'a mut T> {
    check(pointer, 1, what)?;
    // SAFETY: the pointer was checked, and the caller vouches for the item.
    Ok(unsafe { &mut *pointer })
}

/// The place for a result, which need not hold a value yet.
pub(crate) unsafe fn place<'a, T>(pointer: *mut T, what: &str) -> Result<&'a mut MaybeUninit<T>> {
    // SAFETY: the caller vouches for the place, and `MaybeUninit<T>` is laid out as `T` is.
    unsafe { exclusive(pointer.cast(), what) }
}

unsafe fn bytes<'a>(pointer: *const c_char, what: &str) -> Result<&'a [u8]> {
    check(pointer, 1, what)?;
    // SAFETY: the pointer was checked, and the caller vouches for the final zero.
    Ok(unsafe { CStr::from_ptr(pointer) }.to_bytes())
}

pub(crate) unsafe fn text<'a>(pointer: *const c_char, what: &str) -> Result<&'a str> {
    // SAFETY: the caller vouches for the text.
    str::from_utf8(unsafe { bytes(pointer, what) }?).map_err(|_| not_utf8(what))
}

pub(crate) unsafe fn path<'a>(pointer: *const c_char, what: &str) -> Result<&'a Path> {
    // SAFETY: the caller vouches for the text.
    jobs::path_of_bytes(unsafe { bytes(pointer, what) }?).ok_or_else(|| not_utf8(what))
}

fn not_utf8(what: &str) -> Error {
    bad_argument(format!("{what} is not UTF-8"))
}

/// A name from a graph's file may have a zero in it, which is spelt out.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\\0")).unwrap_or_default()
}
