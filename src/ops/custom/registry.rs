//! Finding the operator that a CUSTOM node names.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use super::{CustomOperator, builtin};
use crate::error::{Error, Printable, Quoted};
use crate::ops::Attributes;

/// Custom operators by domain and name. The five of the domain `tosa-oracle` are always there.
#[derive(Clone, Default)]
pub struct CustomOperators(BTreeMap<(String, String), Arc<dyn CustomOperator>>);

impl CustomOperators {
    /// Adds an operator, in place of any with this domain and name.
    pub fn register(
        &mut self,
        domain: impl Into<String>,
        name: impl Into<String>,
        operator: impl CustomOperator + 'static,
    ) {
        self.0.insert((domain.into(), name.into()), Arc::new(operator));
    }

    /// Makes a node's attributes carry the operator that they name, if that is registered.
    pub(crate) fn bind(&self, attributes: &mut Attributes) {
        if let Some(operator) =
            self.0.get(&(attributes.domain_name.clone(), attributes.operator_name.clone()))
        {
            attributes.binding = Binding(Some(Arc::clone(operator)));
        }
    }

    /// The error for a node whose operator is not among these.
    pub(crate) fn unknown(&self, attributes: &Attributes) -> Error {
        let built_in = builtin::ALL.iter().map(|(name, _)| (builtin::DOMAIN, *name));
        let known = built_in.chain(self.0.keys().map(|(domain, name)| (&**domain, &**name)));
        let known: Vec<_> = known
            .map(|(domain, name)| format!("{}/{}", Printable(domain), Printable(name)))
            .collect();
        let (name, domain) = (Quoted(&attributes.operator_name), Quoted(&attributes.domain_name));
        Error::Unsupported(format!(
            "the CUSTOM operator {name} of domain {domain} is not registered; these are: {}",
            known.join(", ")
        ))
    }
}

impl fmt::Debug for CustomOperators {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.0.keys()).finish()
    }
}

/// The registered operator that a node carries with it, into copies and cut-out parts of its graph.
/// It is no part of what the node says, so any two are equal.
#[derive(Clone, Default)]
pub(crate) struct Binding(Option<Arc<dyn CustomOperator>>);

impl PartialEq for Binding {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl fmt::Debug for Binding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "bound" } else { "unbound" })
    }
}

impl Attributes {
    /// The operator that a CUSTOM node's attributes name, if it is known.
    pub(crate) fn custom_operator(&self) -> Option<&dyn CustomOperator> {
        let built_in = || {
            builtin::ALL.iter().find(|(name, _)| {
                self.domain_name == builtin::DOMAIN && self.operator_name == *name
            })
        };
        self.binding.0.as_deref().or_else(|| Some(built_in()?.1))
    }
}
