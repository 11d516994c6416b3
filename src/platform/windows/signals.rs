//! Ctrl-C and Ctrl-Break.

use std::io::{Error, Result};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::platform::SecondPress;

type Catchers = Vec<(Arc<AtomicBool>, SecondPress)>;

/// A process has one handler, which runs on a thread of its own and serves them all.
fn catchers() -> MutexGuard<'static, Catchers> {
    static CATCHERS: Mutex<Catchers> = Mutex::new(Vec::new());
    CATCHERS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn catch_interrupts(exit_code: u8) -> Result<Arc<AtomicBool>> {
    let on_press = move || {
        for (flag, second_press) in &*catchers() {
            flag.store(true, Relaxed);
            if second_press.is_now() {
                std::process::exit(exit_code.into());
            }
        }
    };
    let (flag, mut catchers) = (Arc::<AtomicBool>::default(), catchers());
    if catchers.is_empty() {
        ctrlc::set_handler(on_press).map_err(Error::other)?;
    }
    catchers.push((Arc::clone(&flag), SecondPress::new()));
    Ok(flag)
}
