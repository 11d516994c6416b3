//! How a graph is to be loaded and run.

use std::borrow::Cow;
use std::ffi::c_char;

use oracle::jobs::{Execution, Part, parse_level, parse_name, parse_size};
use oracle::{CustomOperators, Level, Limits, Options, Result};

use crate::pointers::{self, bad_argument};
use crate::status::{Status, free, guard};

const KEYS: &str = "executor, threads, device, level, strict, max-memory, max-iterations, function, \
                    partition and tensor";
const MOST_THREADS: u16 = 1024;

/// How to load and run a graph. Wherever options are taken, null stands for the defaults.
#[derive(Clone)]
pub struct Settings {
    execution: Execution,
    level: Level,
    strict: bool,
    function: Option<String>,
    partition: Option<usize>,
    pub(crate) tensors: Vec<String>,
    pub(crate) operators: CustomOperators,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            execution: Execution {
                executor: Default::default(),
                threads: None,
                device: None,
                check: false,
                max_memory: None,
                max_iterations: Limits::default().iterations,
            },
            level: Level::default(),
            strict: false,
            function: None,
            partition: None,
            tensors: Vec::new(),
            operators: CustomOperators::default(),
        }
    }
}

impl Settings {
    /// The caller's options, or the defaults for null. The caller vouches for the pointer.
    pub(crate) unsafe fn given<'a>(options: *const Self) -> Result<Cow<'a, Self>> {
        if options.is_null() {
            return Ok(Cow::Owned(Self::default()));
        }
        // SAFETY: as this function's caller promises.
        unsafe { pointers::shared(options, "options") }.map(Cow::Borrowed)
    }

    pub(crate) fn part(&self) -> Part<'_> {
        (self.function.as_deref(), self.partition)
    }

    pub(crate) fn options(&self) -> Result<Options> {
        let mut options = self.execution.options(self.execution.threads())?.with_level(self.level);
        options.strict = self.strict;
        options.custom_operators = self.operators.clone();
        Ok(options)
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        const NUMBER: &str = "expected a whole number";
        let execution = &mut self.execution;
        match key {
            "executor" => execution.executor = parse_name(value)?,
            "threads" => {
                let count = value.parse().ok().filter(|count| (1..=MOST_THREADS).contains(count));
                execution.threads = Some(count.ok_or(format!("expected 1 to {MOST_THREADS}"))?);
            }
            "device" => execution.device = Some(value.into()),
            "level" => self.level = parse_level(value)?,
            "strict" => self.strict = value.parse().or(Err("expected true or false"))?,
            "max-memory" => execution.max_memory = Some(parse_size(value)?),
            "max-iterations" => execution.max_iterations = value.parse().or(Err(NUMBER))?,
            "function" => self.function = Some(value.into()),
            "partition" => self.partition = Some(value.parse().or(Err(NUMBER))?),
            "tensor" => self.tensors.push(value.into()),
            _ => return Err(format!("there is no such option; there are {KEYS}")),
        }
        Ok(())
    }
}

/// Makes the default options.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_options_new(options: *mut *mut Settings) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        unsafe { pointers::place(options, "options") }?.write(Box::into_raw(Box::default()));
        Ok(())
    })
}

/// Sets an option as the flag of `tosa-oracle run` with that name does. The keys are "executor",
/// "threads", "device", "level", "strict" ("true" or "false"), "max-memory", "max-iterations",
/// "function", "partition" and "tensor". Each "tensor" adds the intermediates of that name, which
/// may have * and ?, after the graph's own outputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_options_set(
    options: *mut Settings,
    key: *const c_char,
    value: *const c_char,
) -> Status {
    guard(|| {
        // SAFETY: the header's rule for pointers.
        let (options, key, value) = unsafe {
            let options = pointers::exclusive(options, "options")?;
            (options, pointers::text(key, "key")?, pointers::text(value, "value")?)
        };
        options.set(key, value).map_err(|why| bad_argument(format!("{key:?} = {value:?}: {why}")))
    })
}

/// Frees options, or nothing for null. The models that were loaded with them do not need them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tosa_oracle_options_free(options: *mut Settings) {
    // SAFETY: the header's rules for pointers and ownership.
    unsafe { free(options) }
}
