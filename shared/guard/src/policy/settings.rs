//! What may be said about one tool, in code or in a policy file.

use std::sync::Arc;
use std::time::Duration;

use preflight_catalog::{Capability, Catalog, Currency};
use preflight_engine::Amount;

use crate::price::{Adapter, Price};

/// A history holds this many results of one call at most.
pub(crate) const MAX_REPEATS: u32 = 1_000;

/// How to treat a tool. What is not set is left to the tool's own hints, and to safe defaults.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Settings {
    pub(crate) price: Option<Price>,
    pub(crate) read_only: Option<bool>,
    pub(crate) reuse: Option<Duration>,
    pub(crate) survives_writes: Option<bool>,
    pub(crate) strict: Option<bool>,
    pub(crate) max_repeats: Option<u32>,
    pub(crate) approval: Option<bool>,
    pub(crate) provider: Option<Arc<str>>,
    pub(crate) advisory_schema: Option<bool>,
    pub(crate) adapter: Option<Arc<Adapter>>,
}

impl Settings {
    /// What each call costs.
    pub fn price_usd(self, price: Amount) -> Self {
        Self { price: Some(Price::Flat(price)), ..self }
    }

    /// Prices each call from its arguments, as the catalog's entry with this id does.
    pub fn capability(self, id: &str, catalog: &Catalog) -> Result<Self, String> {
        Ok(Self { price: Some(Price::Catalog(priced_in_usd(id, catalog)?)), ..self })
    }

    /// Whether the tool changes nothing. This overrides its hint.
    pub fn read_only(self, is_read_only: bool) -> Self {
        Self { read_only: Some(is_read_only), ..self }
    }

    /// For how long a read-only tool's result may be handed out again. Identical calls in flight are joined too.
    pub fn reuse(self, within: Duration) -> Self {
        Self { reuse: Some(within), ..self }
    }

    /// Whether the tool's results stay the same whatever other tools write.
    pub fn survives_writes(self, survives: bool) -> Self {
        Self { survives_writes: Some(survives), ..self }
    }

    /// Whether doubtful arguments are refused.
    pub fn strict(self, is_strict: bool) -> Self {
        Self { strict: Some(is_strict), ..self }
    }

    /// Whether the tool may accept what its schema does not, so that every fault is only doubtful.
    pub fn advisory_schema(self, is_advisory: bool) -> Self {
        Self { advisory_schema: Some(is_advisory), ..self }
    }

    /// Refuses a call that has given one result this often in a row, reuses included.
    pub fn max_repeats(self, count: i64) -> Result<Self, String> {
        match u32::try_from(count) {
            Ok(count @ 1..=MAX_REPEATS) => Ok(Self { max_repeats: Some(count), ..self }),
            _ => Err(format!("max_repeats is a whole number from 1 to {MAX_REPEATS}")),
        }
    }

    /// Whether a person has to approve each call. That needs a shared budget.
    pub fn approval(self, is_needed: bool) -> Self {
        Self { approval: Some(is_needed), ..self }
    }

    /// Names the account that the tool shares with others, so that a refused key holds them all back.
    pub fn provider(self, name: &str) -> Self {
        Self { provider: Some(name.into()), ..self }
    }

    /// Whether they ask for reuse.
    pub fn asks_for_reuse(&self) -> bool {
        self.reuse.is_some_and(|within| !within.is_zero())
    }

    /// These settings, with `base` for whatever they leave open.
    pub fn over(self, base: Self) -> Self {
        Self {
            price: self.price.or(base.price),
            read_only: self.read_only.or(base.read_only),
            reuse: self.reuse.or(base.reuse),
            survives_writes: self.survives_writes.or(base.survives_writes),
            strict: self.strict.or(base.strict),
            max_repeats: self.max_repeats.or(base.max_repeats),
            approval: self.approval.or(base.approval),
            provider: self.provider.or(base.provider),
            advisory_schema: self.advisory_schema.or(base.advisory_schema),
            adapter: self.adapter.or(base.adapter),
        }
    }
}

fn priced_in_usd(id: &str, catalog: &Catalog) -> Result<Arc<Capability>, String> {
    let capability = catalog.describe(id, None).map_err(|unknown| {
        let nearest = catalog.nearest(id).map(|nearest| format!(" The nearest is \"{nearest}\".")).unwrap_or_default();
        format!("{}{nearest}", unknown.message)
    })?;
    match &capability.price {
        Some(price) if price.currency != Currency::Usd => Err(format!("{id} is not priced in USD. Give price_usd.")),
        _ => Ok(capability.clone().into()),
    }
}
