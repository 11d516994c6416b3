//! The most multiply-adds a second that the cores can do under the numeric promises: exact in
//! int8, and with a rounding between the multiply and the add in fp32. Only x86-64 is measured.
#![allow(unsafe_code, reason = "it times single instructions")]

use serde_json::{Value, json};

#[cfg(not(target_arch = "x86_64"))]
pub fn measure(_threads: usize) -> Value {
    json!({})
}

#[cfg(target_arch = "x86_64")]
pub fn measure(threads: usize) -> Value {
    const ROUNDS: usize = 100_000;

    /// Runs `$step` on 12 accumulators, numbered by `\r`, and adds up each thread's best rate.
    macro_rules! rate {
        ($per_step:literal, $($step:literal),+) => {{
            let spin = || {
                // SAFETY: the caller has found the instructions, which touch only registers that
                // the C convention lets a callee change.
                unsafe {
                    std::arch::asm!(
                        "vzeroall", "2:", ".irp r, 0,1,2,3,4,5,6,7,8,9,10,11", $($step,)+ ".endr",
                        "dec rcx", "jnz 2b", "vzeroupper",
                        inout("rcx") ROUNDS => _, clobber_abi("C"), options(nomem, nostack),
                    );
                }
            };
            let once = |_| {
                let start = std::time::Instant::now();
                spin();
                (ROUNDS * 12 * $per_step) as f64 / start.elapsed().as_secs_f64()
            };
            let best = || (0..300).map(once).fold(0.0, f64::max);
            std::thread::scope(|scope| {
                let cores: Vec<_> = (0..threads).map(|_| scope.spawn(best)).collect();
                cores.into_iter().filter_map(|core| core.join().ok()).sum::<f64>()
            })
        }};
    }

    match tosa_oracle::Cpu::instruction_sets().pop() {
        Some("avx512") => json!({
            "int8": rate!(64, r"vpdpbusd zmm\r, zmm13, zmm14"),
            "fp32": rate!(16, "vmulps zmm12, zmm13, zmm14", r"vaddps zmm\r, zmm\r, zmm12"),
        }),
        Some("avx2") => json!({
            "int8": rate!(16, "vpmaddwd ymm12, ymm13, ymm14", r"vpaddd ymm\r, ymm\r, ymm12"),
            "fp32": rate!(8, "vmulps ymm12, ymm13, ymm14", r"vaddps ymm\r, ymm\r, ymm12"),
        }),
        _ => json!({}),
    }
}
