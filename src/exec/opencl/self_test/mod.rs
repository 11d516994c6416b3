//! Testing a device before it is trusted.
//!
//! A driver's claims are only a starting point. The first feature whose known answers come out
//! wrong is given up for its workaround, and the tests are run again, until all that is in use
//! passes. The outcome is cached with the driver's version.

mod arithmetic;
mod checks;
mod operands;
mod tiles;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::driver::{Abilities, Cache, Device, Feature, SELF_TESTS, Support};
use crate::error::Result;

/// How kernels get a feature on a device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Finding {
    pub feature: String,
    pub support: Support,
    /// Why the device's own implementation is not used.
    pub reason: Option<String>,
}

/// A feature that gave a wrong answer, and that answer in words.
type Failure = (Feature, String);

/// A finding for each of [`Feature::ALL`]. An earlier outcome is taken only if `trusts_cache`.
pub(super) fn findings(
    claimed: &Device,
    switched_off: &[Feature],
    trusts_cache: bool,
) -> Result<Vec<Finding>> {
    let abilities = pretended(claimed, switched_off);
    let tests = [env!("CARGO_PKG_VERSION"), &arithmetic::source(&abilities), tiles::SOURCE];
    let key = claimed.key(&format!("{abilities:?}\n{}", tests.concat()));
    let cache = Cache::of_user(SELF_TESTS);
    if let Some(entry) = cache.as_ref().filter(|_| trusts_cache).and_then(|cache| cache.load(&key))
        && let Ok(findings) = serde_json::from_slice(&entry)
    {
        return Ok(findings);
    }

    let (abilities, failures) = settle(abilities, |abilities| {
        let device = Arc::new(claimed.with_abilities(*abilities));
        Ok(arithmetic::first_failure(&device)?.or_else(|| tiles::failure(&device)))
    })?;
    let findings = Feature::ALL.map(|feature| {
        let reason = match failures.iter().rfind(|failure| failure.0 == feature) {
            Some((_, wrong)) => Some(wrong.clone()),
            None if abilities.has(feature) => None,
            None if claimed.abilities.has(feature) => Some("it is switched off".into()),
            None => Some("the driver does not offer it".into()),
        };
        Finding { feature: feature.name().into(), support: abilities.support(feature), reason }
    });
    if let Some((cache, entry)) = cache.zip(serde_json::to_vec(&findings).ok()) {
        // A cache that cannot be written only makes the next run slower.
        cache.store(&key, &entry).ok();
    }
    Ok(findings.into())
}

/// The device with the abilities that it has been found to have.
pub(super) fn tested(claimed: &Device, switched_off: &[Feature]) -> Result<Device> {
    let mut abilities = pretended(claimed, switched_off);
    for (support, found) in abilities.support.iter_mut().zip(findings(claimed, switched_off, true)?)
    {
        *support = found.support;
    }
    Ok(claimed.with_abilities(abilities).with_program_cache())
}

fn pretended(claimed: &Device, switched_off: &[Feature]) -> Abilities {
    let mut abilities = claimed.abilities;
    switched_off.iter().for_each(|&feature| abilities.switch_off(feature));
    abilities
}

/// The abilities with which `first_failure` finds none. It must not test a missing feature.
fn settle(
    mut abilities: Abilities,
    first_failure: impl Fn(&Abilities) -> Result<Option<Failure>>,
) -> Result<(Abilities, Vec<Failure>)> {
    let mut failures = Vec::new();
    while let Some(failure) = first_failure(&abilities)? {
        abilities.distrust(failure.0);
        failures.push(failure);
    }
    Ok((abilities, failures))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrong_feature_is_worked_around_and_a_wrong_workaround_given_up() {
        let faults = |abilities: &Abilities| {
            let is_wrong = |&feature: &Feature| match feature {
                Feature::Comparison => abilities.has(feature),
                // Right, as soon as comparisons are.
                Feature::Integers => abilities.has(Feature::Comparison),
                Feature::Division => abilities.support(feature) != Support::Missing,
                _ => false,
            };
            Ok(Feature::ALL.into_iter().find(is_wrong).map(|feature| (feature, String::new())))
        };
        let (abilities, _) = settle(Abilities::for_tests(&[]), faults).unwrap();
        assert_eq!(abilities.support(Feature::Comparison), Support::WorkedAround);
        assert_eq!(abilities.lacks(), ["correctly rounded division"]);
    }
}
