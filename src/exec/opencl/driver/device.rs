//! A device that is in use, and building programs for it.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::thread;

use opencl3::context::Context;
use opencl3::program::Program;

use super::cache::{Cache, PROGRAMS};
use super::{Abilities, DeviceInfo, failed, find};
use crate::error::{Error, Result};
use crate::exec::cores;
use crate::exec::session::lock;

/// A driver's compiler runs on the thread that calls it, and expects the stack of a main thread.
const COMPILER_STACK: usize = 8 << 20;

/// Locked while its program is built, so that no other thread builds it too.
type Slot = Arc<Mutex<Option<Arc<Program>>>>;

/// A device that is in use, with the programs that have been built for it.
pub(crate) struct Device {
    pub info: DeviceInfo,
    pub abilities: Abilities,
    pub(super) context: Arc<Context>,
    programs: Mutex<HashMap<String, Slot>>,
    cache: Option<Cache>,
}

impl Device {
    /// The device with the abilities that its driver claims. It keeps no programs on disk.
    pub fn open(choice: Option<&str>) -> Result<Self> {
        let (device, info, abilities) = find::chosen(choice)?;
        let context = Context::from_device(&device).map_err(failed("opening the device"))?;
        let context = Arc::new(context);
        Ok(Self { info, abilities, context, programs: Mutex::default(), cache: None })
    }

    /// The same device with other abilities. It keeps no programs on disk.
    pub fn with_abilities(&self, abilities: Abilities) -> Self {
        let info = DeviceInfo { lacks: abilities.lacks(), ..self.info.clone() };
        let context = Arc::clone(&self.context);
        Self { info, abilities, context, programs: Mutex::default(), cache: None }
    }

    pub fn with_program_cache(self) -> Self {
        Self { cache: Cache::of_user(PROGRAMS), ..self }
    }

    /// What a cached result for this source is valid for.
    pub fn key(&self, source: &str) -> String {
        let DeviceInfo { name, platform, driver, .. } = &self.info;
        format!("{platform}\n{name}\n{driver}\n{}\n{source}", self.abilities.build_options())
    }

    /// The program with this source, which is built only if no earlier run has done so.
    pub(super) fn program(&self, source: &str) -> Result<Arc<Program>> {
        let slot = Arc::clone(lock(&self.programs).entry(source.to_owned()).or_default());
        let mut slot = lock(&slot);
        match &*slot {
            Some(program) => Ok(Arc::clone(program)),
            None => Ok(Arc::clone(slot.insert(Arc::new(self.build(source)?)))),
        }
    }

    /// Builds programs on all cores. One that fails is built again, and reported, when it is used.
    pub fn build_ahead(&self, mut sources: HashSet<String>) {
        sources.retain(|source| !lock(&self.programs).contains_key(source));
        let threads = cores().min(sources.len());
        let waiting = Mutex::new(sources.into_iter());
        let next = || lock(&waiting).next();
        let work = || std::iter::from_fn(next).for_each(|source| drop(self.program(&source)));
        thread::scope(|scope| {
            for _ in 1..threads {
                thread::Builder::new().stack_size(COMPILER_STACK).spawn_scoped(scope, work).ok();
            }
            work();
        });
    }

    fn build(&self, source: &str) -> Result<Program> {
        let (key, options) = (self.key(source), self.abilities.build_options());
        if let Some(binary) = self.cache.as_ref().and_then(|cache| cache.load(&key))
            && let Ok(program) =
                Program::create_and_build_from_binary(&self.context, &[&binary], &options)
        {
            return Ok(program);
        }
        let program = Program::create_and_build_from_source(&self.context, source, &options)
            .map_err(|log| {
                Error::Executor(format!("{} could not build a kernel: {log}", self.info.name))
            })?;
        if let Some(cache) = &self.cache
            && let Some(binary) = program.get_binaries().ok().and_then(|mut all| all.pop())
        {
            // A cache that cannot be written only makes the next run slower.
            cache.store(&key, &binary).ok();
        }
        Ok(program)
    }
}
