//! Finding devices, and learning what they can do.

use std::sync::Mutex;

use opencl3::device::{self, CL_DEVICE_TYPE_ALL};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};

use super::{Abilities, failed};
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
    /// What it lacks of the arithmetic that TOSA needs, with no workaround. Nodes that need it are
    /// left to the CPU. Until the device is used, this goes by its driver's claims.
    pub lacks: Vec<&'static str>,
}

/// What decides whether a device can run any of our kernels. OpenCL promises none of it.
#[derive(Clone)]
struct Basics {
    is_ready: bool,
    is_little_endian: bool,
    language: String,
    profile: String,
    extensions: String,
}

impl Basics {
    fn of(device: device::Device) -> Result<Self, ClError> {
        Ok(Self {
            is_ready: device.available()? && device.compiler_available()?,
            is_little_endian: device.endian_little()?,
            // OpenCL 1.0 does not know the question.
            language: device.opencl_c_version().unwrap_or_default(),
            profile: device.profile()?,
            extensions: device.extensions()?,
        })
    }

    fn obstacle(&self) -> Option<&'static str> {
        let has_long = self.profile == "FULL_PROFILE" || self.extensions.contains("cles_khr_int64");
        let needs = [
            (self.is_ready, "is not available, or has no compiler"),
            (self.language.split(' ').nth(2) >= Some("1.2"), "lacks OpenCL C 1.2"),
            (self.is_little_endian, "is big-endian"),
            (has_long, "lacks 64-bit integers"),
        ];
        needs.into_iter().find(|(has, _)| !has).map(|(_, obstacle)| obstacle)
    }
}

type Found = (device::Device, DeviceInfo, Abilities);

/// A device, or why it is of no use.
fn examine(index: usize, platform: Platform, device: device::Device) -> Result<Found> {
    let found = || match Basics::of(device)?.obstacle() {
        Some(obstacle) => Ok(Err(Error::Executor(format!("{} {obstacle}", device.name()?)))),
        None => describe(index, platform, device).map(Ok),
    };
    found().map_err(failed("querying a device"))?
}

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

/// Every device that we can use. There is at least one.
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
    // One broken driver must not hide the devices of the others.
    let (mut found, mut causes) = (Vec::new(), Vec::new());
    for &platform in &platforms {
        let ids = platform.get_devices(CL_DEVICE_TYPE_ALL).map_err(failed("listing devices"));
        for id in ids.map_err(|error| causes.push(error.to_string())).unwrap_or_default() {
            match examine(found.len(), platform, id.into()) {
                Ok(device) => found.push(device),
                Err(error) => causes.push(error.to_string()),
            }
        }
    }
    if found.is_empty() {
        let cause = match (&platforms[..], &causes[..]) {
            ([], _) => "no driver is registered".into(),
            (_, []) => "no driver has one".into(),
            _ => causes.join("; "),
        };
        return Err(Error::Executor(format!("there is no OpenCL device: {cause}")));
    }
    Ok(found)
}

pub(crate) fn list() -> Result<Vec<DeviceInfo>> {
    Ok(find_all()?.into_iter().map(|(_, info, _)| info).collect())
}

/// The device with this position or name, or by default the first GPU.
pub(super) fn chosen(choice: Option<&str>) -> Result<Found> {
    let mut found = find_all()?;
    let index = choose(&found.iter().map(|(_, info, _)| info).collect::<Vec<_>>(), choice)?;
    Ok(found.swap_remove(index))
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
    fn a_device_that_no_kernel_can_use_is_told_by_what_it_reports() {
        let able = Basics {
            is_ready: true,
            is_little_endian: true,
            language: "OpenCL C 1.2 PoCL".into(),
            profile: "FULL_PROFILE".into(),
            extensions: String::new(),
        };
        let embedded = Basics { profile: "EMBEDDED_PROFILE".into(), ..able.clone() };
        for (basics, obstacle) in [
            (able.clone(), None),
            (Basics { language: "OpenCL C 3.0 ".into(), ..able.clone() }, None),
            (
                Basics { language: "OpenCL C 1.1 ".into(), ..able.clone() },
                Some("lacks OpenCL C 1.2"),
            ),
            (
                Basics { is_ready: false, ..able.clone() },
                Some("is not available, or has no compiler"),
            ),
            (Basics { is_little_endian: false, ..able }, Some("is big-endian")),
            (embedded.clone(), Some("lacks 64-bit integers")),
            (Basics { extensions: "cl_khr_fp16 cles_khr_int64".into(), ..embedded }, None),
        ] {
            assert_eq!(basics.obstacle(), obstacle);
        }
    }
}
