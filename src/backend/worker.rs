//! A back end that stays alive between tests. It reads a line of JSON for each, and answers with one.

use std::io::{PipeWriter, Write};
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::json;

use super::output::{KEPT_LOG, Output, wait};
use super::process::{Ending, GRACE, ProcessLimits, TICK};
use super::{Answer, Placeholder, Response, cannot_start, split};
use crate::error::Result;
use crate::platform::{Mark, ProcessTree, set_nonblocking};

/// The workers of one command. There is one for each test that runs at the same time.
pub(crate) struct WorkerPool {
    words: Vec<String>,
    limits: ProcessLimits,
    idle: Mutex<Vec<Worker>>,
    requests: AtomicU64,
}

#[derive(Deserialize)]
struct Reply {
    id: u64,
    status: Status,
    #[serde(default)]
    message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Valid,
    Unpredictable,
    Illegal,
    Unsupported,
    Crashed,
}

impl WorkerPool {
    pub fn new(command: &str, limits: ProcessLimits) -> Result<Self> {
        Ok(Self::of_words(split(command)?, limits))
    }

    pub(super) fn of_words(words: Vec<String>, limits: ProcessLimits) -> Self {
        Self { words, limits, idle: Mutex::default(), requests: AtomicU64::new(0) }
    }

    /// Has a worker run the test in a scratch folder. One that breaks the protocol is ended, and the
    /// next test starts another.
    ///
    /// # Errors
    /// [`Error::Executor`](crate::Error::Executor) if none can be started, or
    /// [`Error::Interrupted`](crate::Error::Interrupted).
    pub fn run(
        &self,
        scratch: &Path,
        compile_only: bool,
        interrupt: &AtomicBool,
    ) -> Result<Response> {
        let id = self.requests.fetch_add(1, Relaxed) + 1;
        let path = |placeholder: Placeholder| scratch.join(placeholder.file());
        let mlir = Some(path(Placeholder::Mlir)).filter(|path| path.exists());
        let request = json!({
            "id": id,
            "desc": path(Placeholder::Descriptor).to_string_lossy(),
            "mlir": mlir.as_deref().map(Path::to_string_lossy),
            "compile_only": compile_only,
        });
        let mut worker = self.worker(scratch).map_err(cannot_start(&self.words[0]))?;
        let ending = worker.ask(&format!("{request}\n"), self.limits, interrupt);
        let ending = ending.map_err(cannot_start(&self.words[0]))?;
        let (printed, log) = (worker.replies.take(), worker.log.take());
        let (answer, more) = match (ending, serde_json::from_str::<Reply>(&printed)) {
            (Some(ending), _) => (ending.failure(self.limits)?, printed),
            (None, Ok(reply)) if reply.id == id => {
                self.idle().push(worker);
                let message = log + &reply.message.unwrap_or_default();
                return Ok(Response::new(reply.status.answer(), message));
            }
            (None, Ok(reply)) => {
                let details = format!("error: the request was {id}, and the answer {}", reply.id);
                (Answer::crash("answered out of turn"), details)
            }
            (None, Err(error)) => {
                let how = "printed something that is not its one line of answer";
                (Answer::crash(how), format!("{printed}error: {error}"))
            }
        };
        // It may be in any state, so it gets no time to finish.
        worker.process.kill().map_err(cannot_start(&self.words[0]))?;
        Ok(Response::new(answer, log + &more))
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Worker>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// An idle worker that is still alive, or else a new one.
    fn worker(&self, scratch: &Path) -> std::io::Result<Worker> {
        let idle = self.idle().pop();
        if let Some(mut worker) = idle
            && worker.process.try_wait()?.is_none()
        {
            worker.process.watch_folder(scratch);
            return Ok(worker);
        }
        let (stdin, requests) = std::io::pipe()?;
        // A worker that never reads must not be able to block us.
        set_nonblocking(&requests)?;
        let (replies, stdout) = std::io::pipe()?;
        let (log, stderr) = std::io::pipe()?;
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).stdin(stdin).stdout(stdout).stderr(stderr);
        let first_test = scratch.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let mark = Mark { name: "TOSA_ORACLE_WORKER", value: first_test };
        Ok(Worker {
            process: ProcessTree::start(command, &mark, scratch)?,
            requests: Some(requests),
            replies: Output::new(replies, usize::MAX),
            log: Output::new(log, KEPT_LOG),
        })
    }
}

impl Status {
    fn answer(self) -> Answer {
        match self {
            Self::Valid => Answer::Valid,
            Self::Unpredictable => Answer::Unpredictable,
            Self::Illegal => Answer::Illegal,
            Self::Unsupported => Answer::Unsupported,
            Self::Crashed => Answer::crash("reported a crash"),
        }
    }
}

struct Worker {
    process: ProcessTree,
    /// Its standard input, until that is closed.
    requests: Option<PipeWriter>,
    /// Its standard output and standard error.
    replies: Output,
    log: Output,
}

impl Worker {
    /// Sends a request, and waits for a line in `replies`. Gives the worker's ending if none comes.
    fn ask(
        &mut self,
        request: &str,
        limits: ProcessLimits,
        interrupt: &AtomicBool,
    ) -> std::io::Result<Option<Ending>> {
        if let Some(pipe) = &mut self.requests {
            // If it cannot take the request, it has died or will time out.
            let _ = pipe.write_all(request.as_bytes());
        }
        let (start, mut exit) = (Instant::now(), None);
        loop {
            wait(&[&self.replies, &self.log], if exit.is_some() { Duration::ZERO } else { TICK })?;
            // The log is read last, so that it has all that was written before the reply.
            let has_read = self.replies.read(Duration::ZERO)? | self.log.read(Duration::ZERO)?;
            let ending = match exit {
                _ if interrupt.load(Relaxed) => Ending::Interrupted,
                _ if self.replies.total + self.log.total > limits.max_output => Ending::Flooded,
                _ if self.replies.tail.trim_ascii_start().contains(&b'\n') => return Ok(None),
                Some(status) if !has_read => Ending::Exited(status),
                _ if start.elapsed() > limits.timeout => Ending::TimedOut,
                _ => {
                    exit = self.process.try_wait()?;
                    continue;
                }
            };
            return Ok(Some(ending));
        }
    }
}

/// The end of its input tells a worker to finish. It has a moment for that.
impl Drop for Worker {
    fn drop(&mut self) {
        self.requests = None;
        let start = Instant::now();
        while matches!(self.process.try_wait(), Ok(None)) && start.elapsed() < GRACE {
            std::thread::sleep(TICK / 10);
        }
        let _ = self.process.kill();
    }
}
