//! The implementation under test, with the settings for running and judging it.

use std::sync::Arc;
use std::time::Duration;

use super::{Implementation, Judge};
use crate::exec::Options;
use crate::ops::Level;

/// What `test` and `diagnose` work with.
pub(crate) struct Harness {
    pub implementation: Arc<dyn Implementation>,
    pub judge: Judge,
    /// The options for computing expected values. Their `interrupt` ends the whole job.
    pub options: Options,
    /// The time limit for one run of the implementation.
    pub timeout: Duration,
}

impl Harness {
    /// A shell command that runs the test at `path` on this implementation, if one can.
    pub fn repeat_command(&self, path: &str) -> Option<String> {
        let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
        let timeout = self.timeout.as_secs_f64().to_string();
        let level = self.options.level.to_string();
        let mut words = vec!["tosa-oracle", "test", &path];
        words.extend(self.implementation.flags()?);
        words.extend(["--timeout", &timeout]);
        if self.options.level != Level::default() {
            words.extend(["--level", &level]);
        }
        if self.judge == Judge::Reference && !self.implementation.is_cpu() {
            words.extend(["--judge", self.judge.name()]);
        }
        words.extend(self.options.strict.then_some("--strict"));
        crate::platform::join_command(&words)
    }
}
