//! A device that is in use, and building programs for it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use opencl3::context::Context;
use opencl3::program::Program;

use super::cache::Cache;
use super::{Abilities, DeviceInfo, failed, find};
use crate::error::{Error, Result};
use crate::exec::session::lock;

/// A device that is in use, with the programs that have been built for it.
pub(crate) struct Device {
    pub info: DeviceInfo,
    pub abilities: Abilities,
    pub(super) context: Context,
    programs: Mutex<HashMap<String, Arc<Program>>>,
    cache: Option<Cache>,
}

impl Device {
    pub fn open(choice: Option<&str>) -> Result<Self> {
        let (device, info, abilities) = find::chosen(choice)?;
        let context = Context::from_device(&device).map_err(failed("opening the device"))?;
        Ok(Self { info, abilities, context, programs: Mutex::default(), cache: Cache::of_user() })
    }

    /// The program with this source, which is built only if no earlier run has done so.
    pub(super) fn program(&self, source: &str) -> Result<Arc<Program>> {
        if let Some(program) = lock(&self.programs).get(source) {
            return Ok(Arc::clone(program));
        }
        let program = Arc::new(self.build(source)?);
        lock(&self.programs).insert(source.to_owned(), Arc::clone(&program));
        Ok(program)
    }

    fn build(&self, source: &str) -> Result<Program> {
        let Abilities { is_gpu, is_nvidia, has_fp64, has_exact_division, .. } = self.abilities;
        let [is_gpu, is_nvidia, has_fp64] = [is_gpu, is_nvidia, has_fp64].map(u8::from);
        let options = format!(
            "-cl-std=CL1.2 -w -D IS_GPU={is_gpu} -D IS_NVIDIA={is_nvidia} -D HAS_FP64={has_fp64}{}",
            if has_exact_division { " -cl-fp32-correctly-rounded-divide-sqrt" } else { "" }
        );
        let DeviceInfo { name, platform, driver, .. } = &self.info;
        let key = format!("{platform}\n{name}\n{driver}\n{options}\n{source}");

        if let Some(binary) = self.cache.as_ref().and_then(|cache| cache.load(&key))
            && let Ok(program) =
                Program::create_and_build_from_binary(&self.context, &[&binary], &options)
        {
            return Ok(program);
        }
        let program = Program::create_and_build_from_source(&self.context, source, &options)
            .map_err(|log| Error::Executor(format!("{name} could not build a kernel: {log}")))?;
        if let Some(cache) = &self.cache
            && let Some(binary) = program.get_binaries().ok().and_then(|mut all| all.pop())
        {
            // A cache that cannot be written only makes the next run slower.
            cache.store(&key, &binary).ok();
        }
        Ok(program)
    }
}
