//! What a device can do: the features that it may lack or get wrong, and its limits.

use opencl3::device::{
    self, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
    CL_FP_DENORM, CL_FP_INF_NAN, CL_FP_ROUND_TO_NEAREST,
};
use opencl3::error_codes::ClError;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Quoted, Result};

/// What a driver may take of the local memory for itself, for example for a kernel's arguments.
const RESERVED_LOCAL_BYTES: usize = 1 << 10;

/// Something that kernels rely on. The tests of each rely only on those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Feature {
    Comparison,
    Integers,
    Rounding,
    Denormals,
    Division,
    Halves,
    Fp64,
    Loops,
    TensorCores,
    LocalMemory,
}

impl Feature {
    pub const ALL: [Self; 10] = [
        Self::Comparison,
        Self::Integers,
        Self::Rounding,
        Self::Denormals,
        Self::Division,
        Self::Halves,
        Self::Fp64,
        Self::Loops,
        Self::TensorCores,
        Self::LocalMemory,
    ];

    /// The name that users give, and what it stands for.
    const fn words(self) -> (&'static str, &'static str) {
        match self {
            Self::Comparison => ("comparison", "comparison of 64-bit integers"),
            Self::Integers => ("integers", "integer arithmetic"),
            Self::Rounding => ("rounding", "IEEE rounding in fp32"),
            Self::Denormals => ("denormals", "IEEE fp32 with denormals"),
            Self::Division => ("division", "correctly rounded division"),
            Self::Halves => ("halves", "exact conversion of fp16"),
            Self::Fp64 => ("fp64", "fp64"),
            Self::Loops => ("loops", "loops of any length"),
            Self::TensorCores => ("tensor-cores", "NVIDIA's tensor cores"),
            Self::LocalMemory => ("local-memory", "local memory and barriers"),
        }
    }

    pub const fn name(self) -> &'static str {
        self.words().0
    }

    pub const fn description(self) -> &'static str {
        self.words().1
    }

    /// The features in a list of names with commas between them.
    pub fn parse_list(names: &str) -> Result<Vec<Self>> {
        let parse = |name: &str| {
            Self::ALL.into_iter().find(|feature| feature.name() == name).ok_or_else(|| {
                let known = Self::ALL.map(Self::name).join(", ");
                Error::Input(format!("a device has no feature {}, only {known}", Quoted(name)))
            })
        };
        names.split(',').map(str::trim).filter(|name| !name.is_empty()).map(parse).collect()
    }
}

/// How kernels get a feature.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Support {
    Native,
    /// They do without it, and give the same results more slowly.
    WorkedAround,
    /// The nodes that need it are left to the CPU.
    Missing,
}

/// What decides which kernels a device gets.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Abilities {
    pub is_gpu: bool,
    /// Whether it computes on the host's own cores.
    pub is_cpu: bool,
    pub is_nvidia: bool,
    /// Whether the compiler is asked to flush denormals, so that pretending to lack them is a test.
    pub is_made_to_flush: bool,
    pub support: [Support; Feature::ALL.len()],
    pub compute_units: usize,
    pub max_group_size: usize,
    pub local_memory: usize,
    pub max_argument_bytes: usize,
    /// The bytes of the largest buffer.
    pub max_allocation: u64,
    /// For testing a tile: the position of the only one that products may use.
    pub only_tile: Option<usize>,
}

impl Abilities {
    /// What the driver claims.
    pub(super) fn of(device: device::Device) -> Result<Self, ClError> {
        let (fp32, extensions) = (device.single_fp_config()?, device.extensions()?);
        let has_flags = |flags| fp32 & flags == flags;
        let has_extension = |name| extensions.split(' ').any(|extension| extension == name);
        let is_nvidia = has_extension("cl_nv_device_attribute_query");
        let max_items = device.max_work_item_sizes()?.first().copied().unwrap_or(1);
        let mut abilities = Self {
            is_gpu: device.dev_type()? & CL_DEVICE_TYPE_GPU != 0,
            is_cpu: device.dev_type()? & CL_DEVICE_TYPE_CPU != 0,
            is_nvidia,
            is_made_to_flush: false,
            support: [Support::Native; _],
            compute_units: device.max_compute_units()? as usize,
            max_group_size: device.max_work_group_size()?.min(max_items),
            local_memory: device.local_mem_size()? as usize,
            max_argument_bytes: device.max_parameter_size()?,
            max_allocation: device.max_mem_alloc_size()?,
            only_tile: None,
        };
        let claims = [
            (Feature::Rounding, has_flags(CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST)),
            (Feature::Denormals, has_flags(CL_FP_DENORM)),
            (Feature::Division, has_flags(CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)),
            // The embedded profile lets `vload_half` flush denormals, and drop the sign of zero.
            (Feature::Halves, device.profile()? == "FULL_PROFILE"),
            (Feature::Fp64, has_extension("cl_khr_fp64")),
            (Feature::TensorCores, is_nvidia && device.compute_capability_major_nv()? >= 8),
        ];
        for (feature, _) in claims.into_iter().filter(|(_, is_claimed)| !is_claimed) {
            abilities.distrust(feature);
        }
        Ok(abilities)
    }

    pub fn support(&self, feature: Feature) -> Support {
        self.support[feature as usize]
    }

    /// Whether the device's own implementation of a feature is used.
    pub fn has(&self, feature: Feature) -> bool {
        self.support(feature) == Support::Native
    }

    /// Gives up the way in which kernels get a feature, for the next best.
    pub fn distrust(&mut self, feature: Feature) {
        let has_workaround = !matches!(feature, Feature::Integers | Feature::Loops);
        self.support[feature as usize] = match self.support(feature) {
            Support::Native if has_workaround => Support::WorkedAround,
            _ => Support::Missing,
        };
    }

    /// Pretends that the driver does not offer a feature.
    pub fn switch_off(&mut self, feature: Feature) {
        if self.has(feature) {
            self.distrust(feature);
            self.is_made_to_flush |= feature == Feature::Denormals;
        }
    }

    /// The first of these features that kernels cannot get at all.
    pub fn first_missing(&self, features: &[Feature]) -> Option<Feature> {
        features.iter().copied().find(|&feature| self.support(feature) == Support::Missing)
    }

    /// The descriptions of the features for which nodes are left to the CPU.
    pub fn lacks(&self) -> Vec<&'static str> {
        let missing = Feature::ALL.into_iter().filter(|&f| self.support(f) == Support::Missing);
        missing.map(Feature::description).collect()
    }

    /// The local memory that a kernel may declare.
    pub fn local_room(&self) -> usize {
        self.local_memory.saturating_sub(RESERVED_LOCAL_BYTES)
    }

    /// The options of every build, with a `HAS_` macro for each feature.
    pub fn build_options(&self) -> String {
        let (is_gpu, is_nvidia) = (u8::from(self.is_gpu), u8::from(self.is_nvidia));
        let mut options = format!("-cl-std=CL1.2 -w -D IS_GPU={is_gpu} -D IS_NVIDIA={is_nvidia}");
        for feature in Feature::ALL {
            let name = feature.name().to_uppercase().replace('-', "_");
            options += &format!(" -D HAS_{name}={}", u8::from(self.has(feature)));
        }
        if self.has(Feature::Division) {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        if self.is_made_to_flush {
            options += " -cl-denorms-are-zero";
        }
        options
    }
}

#[cfg(test)]
impl Abilities {
    /// A small GPU that lacks only NVIDIA's own instructions, and the features given.
    pub fn for_tests(lacking: &[Feature]) -> Self {
        let mut abilities = Self {
            is_gpu: true,
            is_cpu: false,
            is_nvidia: false,
            is_made_to_flush: false,
            support: [Support::Native; _],
            compute_units: 1,
            max_group_size: 256,
            local_memory: 48 << 10,
            max_argument_bytes: 1024,
            max_allocation: 1 << 30,
            only_tile: None,
        };
        lacking.iter().chain([&Feature::TensorCores]).for_each(|&lack| abilities.distrust(lack));
        abilities
    }
}
