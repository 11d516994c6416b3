//! Long work, on a thread of its own.
//!
//! Python handles signals only on its main thread, and many back ends work only on the thread that
//! made them. So the caller's thread stays free, to see Ctrl-C and to make the work's calls.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use pyo3::prelude::*;
use tosa_oracle::Error;

use crate::errors::CallResult;

/// How soon a signal is noticed.
const TICK: Duration = Duration::from_millis(20);
/// How long interrupted work is given to end its processes and remove its files. After that it is
/// waiting for something else, such as a device, and is left to end by itself.
const GRACE: Duration = Duration::from_secs(1);
/// That of a main thread, since control flow nests on the stack.
const STACK: usize = 8 << 20;

type Errand = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

/// The work's link to the thread that waits for it.
#[derive(Clone)]
pub struct Caller {
    /// Set once the work is to end.
    pub interrupt: Arc<AtomicBool>,
    errands: Sender<Errand>,
}

impl Caller {
    /// Has the caller's thread run `errand`. If that raises, the work is interrupted, and the
    /// caller gets the exception.
    pub fn ask<T: Send + 'static>(
        &self,
        errand: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> Result<T, Error> {
        let (sender, answer) = mpsc::channel();
        let errand: Errand = Box::new(move |py| errand(py).map(|value| drop(sender.send(value))));
        self.errands.send(errand).map_err(|_| Error::Interrupted)?;
        answer.recv().map_err(|_| Error::Interrupted)
    }
}

pub fn run<T: Send + 'static>(
    py: Python,
    work: impl FnOnce(&Caller) -> Result<T, Error> + Send + 'static,
) -> PyResult<T> {
    let (interrupt, (sender, mut errands)) = (Arc::<AtomicBool>::default(), mpsc::channel());
    let caller = Caller { interrupt: Arc::clone(&interrupt), errands: sender };
    let thread = std::thread::Builder::new().stack_size(STACK);
    let thread = thread.spawn(move || CallResult::of(|| work(&caller)))?;
    if let Err(raised) = serve(py, &mut errands) {
        interrupt.store(true, Ordering::Relaxed);
        py.detach(move || while errands.recv_timeout(GRACE).is_ok() {});
        return Err(raised);
    }
    let joined = py.detach(|| thread.join());
    joined.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).into_result(py)
}

/// Returns once the work has dropped its [`Caller`].
fn serve(py: Python, errands: &mut Receiver<Errand>) -> PyResult<()> {
    loop {
        let errands = &mut *errands;
        match py.detach(move || errands.recv_timeout(TICK)) {
            Ok(errand) => errand(py)?,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
        py.check_signals()?;
    }
}
