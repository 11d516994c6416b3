//! Finding devices, learning what they can do, and building programs for them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use opencl3::context::Context;
use opencl3::device::{
    self, CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    CL_FP_DENORM, CL_FP_INF_NAN, CL_FP_ROUND_TO_NEAREST,
};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use opencl3::program::Program;

use super::cache::Cache;
use super::failed;
use crate::error::{Error, Quoted, Result};
use crate::exec::session::lock;

/// What the loader says when no driver is registered with it.
const CL_PLATFORM_NOT_FOUND_KHR: i32 = -1001;

/// An OpenCL device.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Its position among all devices.
    pub index: usize,
    /// Its name.
    pub name: String,
    /// The name of the OpenCL implementation that it belongs to.
    pub platform: String,
    /// The version of its driver.
    pub driver: String,
    /// Whether it is a GPU.
    pub is_gpu: bool,
    /// Its memory in bytes.
    pub memory: u64,
    /// What it lacks of the arithmetic that TOSA needs. Nodes that need it are left to the CPU.
    pub lacks: Vec<&'static str>,
}

/// What decides which kernels a device gets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub is_gpu: bool,
    pub is_nvidia: bool,
    /// NVIDIA's `mma.sync` for int8.
    pub has_tensor_cores: bool,
    /// Denormals, infinities, NaNs and rounding to the nearest, in fp32.
    pub has_ieee_floats: bool,
    pub has_exact_division: bool,
    pub has_fp64: bool,
    pub compute_units: usize,
    pub max_group_size: usize,
    pub local_memory: usize,
    pub max_argument_bytes: usize,
}

impl Abilities {
    pub const IEEE_FLOATS: &str = "IEEE fp32 with denormals";
    pub const EXACT_DIVISION: &str = "correctly rounded division";
    pub const FP64: &str = "fp64";

    fn of(device: device::Device) -> Result<Self, ClError> {
        let (fp32, extensions) = (device.single_fp_config()?, device.extensions()?);
        let has_flags = |flags| fp32 & flags == flags;
        let has_extension = |name| extensions.split(' ').any(|extension| extension == name);
        let is_nvidia = has_extension("cl_nv_device_attribute_query");
        let max_items = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
        Ok(Self {
            is_gpu: device.dev_type()? & CL_DEVICE_TYPE_GPU != 0,
            is_nvidia,
            has_tensor_cores: is_nvidia && device.compute_capability_major_nv()? >= 8,
            has_ieee_floats: has_flags(CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST),
            has_exact_division: has_flags(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
            has_fp64: has_extension("cl_khr_fp64"),
            compute_units: device.max_compute_units()? as usize,
            max_group_size: device.max_work_group_size()?.min(max_items),
            local_memory: device.local_mem_size()? as usize,
            max_argument_bytes: device.max_parameter_size()?,
        })
    }

    /// The parts of TOSA's arithmetic that are missing.
    pub fn lacks(&self) -> Vec<&'static str> {
        let all = [
            (self.has_ieee_floats, Self::IEEE_FLOATS),
            (self.has_exact_division, Self::EXACT_DIVISION),
            (self.has_fp64, Self::FP64),
        ];
        all.into_iter().filter(|(has, _)| !has).map(|(_, name)| name).collect()
    }
}

type Found = (device::Device, DeviceInfo, Abilities);

fn describe(index: usize, platform: Platform, device: device::Device) -> Result<Found, ClError> {
    let abilities = Abilities::of(device)?;
    let info = DeviceInfo {
        index,
        name: device.name()?,
        platform: platform.name()?,
        driver: device.driver_version()?,
        is_gpu: abilities.is_gpu,
        memory: device.global_mem_size()?,
        lacks: abilities.lacks(),
    };
    Ok((device, info, abilities))
}

/// Every device. There is at least one.
fn find_all() -> Result<Vec<Found>> {
    // Drivers set themselves up in the first call, which not all of them make safe for threads.
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _guard = lock(&ONE_AT_A_TIME);
    let platforms = match get_platforms() {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(Error::Executor("OpenCL is not installed: its library is missing".into()));
        }
        Err(ClError(CL_PLATFORM_NOT_FOUND_KHR)) => Vec::new(),
        other => other.map_err(failed("listing its drivers"))?,
    };
    let mut found = Vec::new();
    for &platform in &platforms {
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).map_err(failed("listing devices"))? {
            let described = describe(found.len(), platform, id.into());
            found.push(described.map_err(failed("querying a device"))?);
        }
    }
    if found.is_empty() {
        let cause =
            if platforms.is_empty() { "no driver is registered" } else { "no driver has one" };
        return Err(Error::Executor(format!("there is no OpenCL device: {cause}")));
    }
    Ok(found)
}

pub(crate) fn list() -> Result<Vec<DeviceInfo>> {
    Ok(find_all()?.into_iter().map(|(_, info, _)| info).collect())
}

fn choose(devices: &[&DeviceInfo], choice: Option<&str>) -> Result<usize> {
    let Some(choice) = choice else {
        return Ok(devices.iter().position(|device| device.is_gpu).unwrap_or(0));
    };
    let is_named = |name: &str| name.to_lowercase().contains(&choice.to_lowercase());
    let found = devices.iter().position(|device| match choice.parse::<usize>() {
        Ok(index) => device.index == index,
        Err(_) => is_named(&device.name) || is_named(&device.platform),
    });
    found.ok_or_else(|| {
        let known: Vec<_> = devices.iter().map(|d| format!("{}: {}", d.index, d.name)).collect();
        Error::Executor(format!(
            "there is no OpenCL device {}, only {}",
            Quoted(choice),
            known.join(", ")
        ))
    })
}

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
        let mut found = find_all()?;
        let index = choose(&found.iter().map(|(_, info, _)| info).collect::<Vec<_>>(), choice)?;
        let (device, info, abilities) = found.swap_remove(index);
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_device_is_chosen_by_position_or_name_and_a_gpu_by_default() {
        let device = |index, name: &str, platform: &str, is_gpu| DeviceInfo {
            index,
            name: name.into(),
            platform: platform.into(),
            driver: String::new(),
            is_gpu,
            memory: 0,
            lacks: Vec::new(),
        };
        let (cpu, gpu) = (device(0, "cpu-7", "Portable", false), device(1, "H100", "CUDA", true));
        let chosen = |choice| choose(&[&cpu, &gpu], choice).map_err(|error| error.to_string());
        assert_eq!(chosen(None), Ok(1));
        assert_eq!(chosen(Some("0")), Ok(0));
        assert_eq!(chosen(Some("h100")), Ok(1));
        assert_eq!(chosen(Some("portable")), Ok(0));
        let unknown = "there is no OpenCL device '7', only 0: cpu-7, 1: H100";
        assert_eq!(chosen(Some("7")), Err(unknown.into()));
    }

    #[test]
    fn a_failed_build_comes_with_its_log() {
        let Ok(device) = Device::open(None) else {
            let notice = b"SKIPPED a_failed_build_comes_with_its_log: no OpenCL device\n";
            return std::io::Write::write_all(&mut std::io::stderr(), notice).unwrap();
        };
        let error = device.program("kernel void broken() { not_declared = 1; }").unwrap_err();
        assert!(matches!(&error, Error::Executor(log) if log.contains("not_declared")), "{error}");
    }
}
