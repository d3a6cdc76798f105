//! What a tool's calls cost.

use std::sync::Arc;

use preflight_catalog::Capability;
use preflight_engine::Amount;
use serde_json::Value;

#[derive(Clone, Debug)]
pub(crate) enum Price {
    Flat(Amount),
    Catalog(Arc<Capability>),
}

/// What one call can cost.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Quote {
    /// Held while it runs.
    pub most: Amount,
    /// Charged when its result states no cost.
    pub usual: Amount,
    pub needs_approval: bool,
}

impl Price {
    pub fn quote(&self, arguments: &Value) -> Quote {
        match self {
            Self::Flat(price) => Quote { most: *price, usual: *price, needs_approval: false },
            Self::Catalog(capability) => {
                let quote = capability.quote(arguments);
                let (most, usual) = quote.map(|it| (it.cost.amount_max.0, it.without_assumptions)).unwrap_or_default();
                Quote { most, usual, needs_approval: capability.needs_approval(most) }
            }
        }
    }

    pub fn reported_in(&self, result: &str) -> Option<Amount> {
        match self {
            Self::Flat(_) => None,
            Self::Catalog(capability) => capability.price.as_ref()?.reported_in(result),
        }
    }

    /// The vendor, as the first part of a capability's id names it.
    pub fn vendor(&self) -> Option<&str> {
        match self {
            Self::Flat(_) => None,
            Self::Catalog(capability) => capability.capability_id.split('.').next(),
        }
    }
}
