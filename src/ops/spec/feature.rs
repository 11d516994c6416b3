//! Versions, profiles and extensions of the specification.

use std::fmt;

/// A version of the specification, as stamped on a graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Version {
    /// The first number.
    pub major: u32,
    /// The second number.
    pub minor: u32,
    /// The third number.
    pub patch: u32,
    /// Whether the version was not yet released.
    pub draft: bool,
}

impl Version {
    /// TOSA 1.0, which we implement as corrected in 1.0.2.
    pub const V1_0: Self = Self { major: 1, minor: 0, patch: 0, draft: false };
    /// The draft of TOSA 1.1.
    pub const V1_1: Self = Self { major: 1, minor: 1, patch: 0, draft: true };

    /// What may explain a fault in a file with this stamp. Drafts of 1.0 all have the same one.
    pub(crate) fn hint(self) -> Option<&'static str> {
        (self.draft && !self.includes(Self::V1_1)).then_some(
            "The file is stamped as a draft of TOSA 1.0. If it was written before March 2025, its operators have other codes than today's: export it again.",
        )
    }

    /// Whether this version has everything that `other` has. Patches add nothing.
    pub fn includes(self, other: Self) -> bool {
        (self.major, self.minor) >= (other.major, other.minor)
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { major, minor, patch, draft } = *self;
        write!(f, "{major}.{minor}.{patch}{}", if draft { "-draft" } else { "" })
    }
}

macro_rules! features {
    ($($variant:ident: $name:literal, [$($profile:ident),*];)*) => {
        /// A profile or an extension.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Feature { $(#[doc = $name] $variant,)* }

        impl Feature {
            /// The profiles, then the extensions.
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The specification's name, such as `PRO-INT` or `EXT-BF16`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            /// The profiles that an extension can extend; none for a profile.
            pub const fn extends(self) -> Features {
                match self { $(Self::$variant => Features(0 $(| Self::$profile.bit())*),)* }
            }
        }
    };
}

features! {
    ProInt: "PRO-INT", [];
    ProFp: "PRO-FP", [];
    Int16: "EXT-INT16", [ProInt];
    Int4: "EXT-INT4", [ProInt];
    Bf16: "EXT-BF16", [ProFp];
    Fp8E4M3: "EXT-FP8E4M3", [ProFp];
    Fp8E5M2: "EXT-FP8E5M2", [ProFp];
    Fft: "EXT-FFT", [ProFp];
    Variable: "EXT-VARIABLE", [ProInt, ProFp];
    ControlFlow: "EXT-CONTROLFLOW", [ProInt, ProFp];
    Dynamic: "EXT-DYNAMIC", [ProInt, ProFp];
    DoubleRound: "EXT-DOUBLEROUND", [ProInt];
    InexactRound: "EXT-INEXACTROUND", [ProInt];
    Int64: "EXT-INT64", [ProInt, ProFp];
    Shape: "EXT-SHAPE", [ProInt, ProFp];
    MxCommon: "EXT-MX-COMMON", [ProFp];
    MxFp4E2M1: "EXT-MX-FP4E2M1", [ProFp];
    MxFp6E2M3: "EXT-MX-FP6E2M3", [ProFp];
    MxFp6E3M2: "EXT-MX-FP6E3M2", [ProFp];
    MxFp8E4M3: "EXT-MX-FP8E4M3", [ProFp];
    MxFp8E5M2: "EXT-MX-FP8E5M2", [ProFp];
    MxInt8: "EXT-MX-INT8", [ProFp];
    MxfpConv: "EXT-MXFP-CONV", [ProFp];
    ArgMin: "EXT-ARGMIN", [ProInt, ProFp];
}

impl Feature {
    /// The feature of this name, in either case, with or without `PRO-` or `EXT-`. Descriptors'
    /// spellings, such as `tosa-pro-int`, are understood too.
    pub fn from_name(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase().replace('_', "-");
        let name = name.strip_prefix("TOSA-").unwrap_or(&name);
        Self::ALL.iter().copied().find(|f| f.name() == name || &f.name()["EXT-".len()..] == name)
    }

    /// Whether this is a profile, not an extension.
    pub const fn is_profile(self) -> bool {
        self.extends().is_empty()
    }

    pub(crate) const fn bit(self) -> u32 {
        1 << self as u32
    }
}

impl fmt::Display for Feature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of profiles and extensions.
///
/// As what an operator needs, it asks for any one of its profiles and for all of its extensions.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features(pub(crate) u32);

impl Features {
    const PROFILES: u32 = Feature::ProInt.bit() | Feature::ProFp.bit();

    /// Whether the set has no members.
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether `feature` is a member.
    pub const fn contains(self, feature: Feature) -> bool {
        self.0 & feature.bit() != 0
    }

    /// The members, profiles first.
    pub fn iter(self) -> impl Iterator<Item = Feature> {
        Feature::ALL.iter().copied().filter(move |&feature| self.contains(feature))
    }

    /// The members that are profiles.
    pub const fn profiles(self) -> Self {
        Self(self.0 & Self::PROFILES)
    }

    /// The members that are extensions.
    pub const fn extensions(self) -> Self {
        Self(self.0 & !Self::PROFILES)
    }

    /// What an implementation of `target` lacks of these needs.
    pub const fn missing_from(self, target: Self) -> Self {
        let has_profile = self.profiles().0 & target.0 != 0;
        Self(if has_profile { self.extensions().0 } else { self.0 } & !target.0)
    }

    /// These needs, with the profiles narrowed to those that every extension can extend.
    pub(crate) fn with_implied_profiles(self) -> Self {
        let named = if self.profiles().is_empty() { Self::PROFILES } else { self.profiles().0 };
        let implied = self.extensions().iter().fold(named, |all, ext| all & ext.extends().0);
        Self(self.extensions().0 | if implied == 0 { named } else { implied })
    }
}

impl std::ops::BitOr for Features {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl From<Feature> for Features {
    fn from(feature: Feature) -> Self {
        Self(feature.bit())
    }
}

impl FromIterator<Feature> for Features {
    fn from_iter<I: IntoIterator<Item = Feature>>(features: I) -> Self {
        Self(features.into_iter().fold(0, |set, feature| set | feature.bit()))
    }
}

/// Reads as needs: `PRO-INT or PRO-FP, EXT-INT64`.
impl fmt::Display for Features {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = |set: Self| set.iter().map(Feature::name).collect::<Vec<_>>();
        let profiles = names(self.profiles()).join(" or ");
        let mut parts = names(self.extensions());
        if !profiles.is_empty() {
            parts.insert(0, &profiles);
        }
        f.pad(&parts.join(", "))
    }
}
