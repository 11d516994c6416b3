//! Shielding our arithmetic from the caller's floating-point modes.
//!
//! A program that is linked with `-ffast-math` flushes denormals from its start, and a bench may
//! round upwards or trap on NaNs. Any of these would change our results without a word. Threads that
//! we start inherit the mode that is set here, or begin with it.

use self::register::{DEFAULT, FLAGS, Register, read, write};

/// The processor is in IEEE 754's default mode while this lives.
pub(crate) struct DefaultFloatMode {
    callers: Register,
}

impl DefaultFloatMode {
    pub fn enter() -> Self {
        let callers = read();
        if callers & !FLAGS != DEFAULT {
            write(DEFAULT);
        }
        Self { callers }
    }
}

impl Drop for DefaultFloatMode {
    fn drop(&mut self) {
        if read() != self.callers {
            write(self.callers);
        }
    }
}

/// MXCSR.
#[cfg(target_arch = "x86_64")]
mod register {
    use std::arch::asm;

    pub(super) type Register = u32;
    /// Every exception is masked, and the rest is zero.
    pub(super) const DEFAULT: Register = 0x1f80;
    /// The bits that only record which exceptions have happened.
    pub(super) const FLAGS: Register = 0x3f;

    pub(super) fn read() -> Register {
        let mut value = 0;
        // SAFETY: the instruction writes these four bytes.
        unsafe { asm!("stmxcsr [{}]", in(reg) &mut value, options(nostack, preserves_flags)) };
        value
    }

    pub(super) fn write(value: Register) {
        // SAFETY: the value is the default, which Rust assumes, or is the caller's own as we return.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &value, options(nostack)) };
    }
}

/// FPCR.
#[cfg(target_arch = "aarch64")]
mod register {
    use std::arch::asm;

    pub(super) type Register = u64;
    pub(super) const DEFAULT: Register = 0;
    pub(super) const FLAGS: Register = 0;

    pub(super) fn read() -> Register {
        let value;
        // SAFETY: the instruction only reads a register.
        unsafe { asm!("mrs {}, fpcr", out(reg) value, options(nostack, preserves_flags)) };
        value
    }

    pub(super) fn write(value: Register) {
        // SAFETY: the value is the default, which Rust assumes, or is the caller's own as we return.
        unsafe { asm!("msr fpcr, {}", in(reg) value, options(nostack)) };
    }
}
