//! The choice among the instruction sets, at run time.

#[cfg(target_arch = "aarch64")]
use super::neon;
use super::{Simd, portable};
#[cfg(target_arch = "x86_64")]
use super::{avx2, avx512};
use crate::error::{Error, Quoted, Result};

/// The environment variable that forces a lower instruction set.
const ISA_VARIABLE: &str = "TOSA_ORACLE_ISA";

/// An instruction set that the host has.
#[derive(Clone, Copy, Debug)]
pub(in crate::exec::cpu) enum Isa {
    Portable(portable::Portable),
    #[cfg(target_arch = "x86_64")]
    Avx2(avx2::Avx2),
    #[cfg(target_arch = "x86_64")]
    Avx512(avx512::Avx512),
    #[cfg(target_arch = "aarch64")]
    Neon(neon::Neon),
}

/// Evaluates `$body`, with `$simd` bound to the [`Simd`] of `$isa`.
macro_rules! match_simd {
    ($isa:expr, $simd:pat => $body:expr) => {
        match $isa {
            Isa::Portable($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            Isa::Avx2($simd) => $body,
            #[cfg(target_arch = "x86_64")]
            Isa::Avx512($simd) => $body,
            #[cfg(target_arch = "aarch64")]
            Isa::Neon($simd) => $body,
        }
    };
}
pub(in crate::exec::cpu) use match_simd;

/// Like [`match_simd!`], but compiles `$body`, and all that is inlined into it, for that set.
macro_rules! with_simd {
    ($isa:expr, $simd:pat => $body:expr) => {
        $crate::exec::cpu::simd::match_simd!($isa, simd => {
            let $simd = simd;
            $crate::exec::cpu::simd::Simd::enable(simd, #[inline(always)] move || $body)
        })
    };
}
pub(in crate::exec::cpu) use with_simd;

impl Isa {
    /// Those that the host has, the best last.
    pub fn available() -> Vec<Self> {
        let mut sets = vec![Self::Portable(portable::Portable)];
        #[cfg(target_arch = "x86_64")]
        sets.extend(avx2::Avx2::detect().map(Self::Avx2));
        #[cfg(target_arch = "x86_64")]
        sets.extend(avx512::Avx512::detect().map(Self::Avx512));
        #[cfg(target_arch = "aarch64")]
        sets.extend(neon::Neon::detect().map(Self::Neon));
        sets
    }

    /// The set of this name, or else of the environment's, or else the best.
    pub fn choose(name: Option<&str>) -> Result<Self> {
        let sets = Self::available();
        let forced = std::env::var_os(ISA_VARIABLE).filter(|name| !name.is_empty());
        let Some(wanted) = name.map(Into::into).or(forced.as_ref().map(|n| n.to_string_lossy()))
        else {
            return Ok(sets[sets.len() - 1]);
        };
        let found = sets.iter().find(|isa| isa.name().eq_ignore_ascii_case(&wanted));
        found.copied().ok_or_else(|| {
            let names: Vec<_> = sets.iter().map(|isa| isa.name()).collect();
            let origin = if name.is_some() { "the instruction set" } else { ISA_VARIABLE };
            let (wanted, names) = (Quoted(&wanted), names.join(", "));
            Error::Input(format!("{origin} is {wanted}, but this processor has: {names}"))
        })
    }

    /// The set to use on rows of this many fp32 lanes. Shorter vectors may be twice as fast.
    pub fn for_lanes(self, _lanes: usize) -> Self {
        #[cfg(target_arch = "x86_64")]
        if matches!(self, Self::Avx512(_)) && _lanes <= avx2::Avx2::LANES {
            return avx2::Avx2::detect().map_or(self, Self::Avx2);
        }
        self
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Portable(_) => "portable",
            #[cfg(target_arch = "x86_64")]
            Self::Avx2(_) => "avx2",
            #[cfg(target_arch = "x86_64")]
            Self::Avx512(_) => "avx512",
            #[cfg(target_arch = "aarch64")]
            Self::Neon(_) => "neon",
        }
    }

    /// The constants of the set's [`Simd`].
    pub fn facts(self) -> IsaInfo {
        fn of<S: Simd>(_: S) -> IsaInfo {
            let (strip_vectors, has_dot_i8) = (S::STRIP_VECTORS, S::HAS_DOT_I8);
            IsaInfo { vector_bytes: 4 * S::LANES, strip_vectors, has_dot_i8 }
        }
        match_simd!(self, simd => of(simd))
    }
}

/// What code that is not generic needs to know of an instruction set.
pub(in crate::exec::cpu) struct IsaInfo {
    pub vector_bytes: usize,
    pub strip_vectors: usize,
    pub has_dot_i8: bool,
}
