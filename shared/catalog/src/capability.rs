//! A capability, as its data file states it and as `describe` returns it.

use preflight_engine::Amount;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::condition::Conditions;
use crate::kept_schema::KeptSchema;
use crate::money::Decimal;
use crate::price::{Price, Quote};

/// The contract of one capability.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Capability {
    /// Its name, such as tavily.search.
    pub capability_id: String,
    /// The version of this contract.
    pub version: String,
    /// What it does.
    pub description: String,
    /// True for an example that stands for no real service.
    #[serde(default)]
    pub sample: bool,
    /// The JSON Schema of its params.
    #[schemars(with = "serde_json::Map<String, Value>")]
    pub input_schema: KeptSchema,
    /// Whether invoke needs a dry run first.
    pub dry_run: DryRunSupport,
    /// How it is charged.
    pub billing: Billing,
    /// What a call does. Empty means that it neither changes nor reads anything of yours.
    pub effects: Vec<EffectRule>,
    /// When a person has to approve a call.
    #[serde(default)]
    pub approval: Approval,
    /// Absent when billing.preflight is none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
}

/// Whether a capability has a dry run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum DryRunSupport {
    /// You may dry-run it.
    Supported,
    /// Invoke needs the audit_id of a dry run.
    Required,
    /// It has no dry run.
    NotApplicable,
}

/// How a capability is charged.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Billing {
    /// What invoke does to the budget.
    pub preflight: PreflightLevel,
    /// The kind of price.
    pub cost_class: CostClass,
}

/// What invoke does to a budget.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PreflightLevel {
    /// It takes no money.
    None,
    /// The price is fixed, and is charged at once.
    Estimate,
    /// amount_max is held until you commit the actual cost or release it.
    Reserve,
}

/// The kind of a price.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CostClass {
    /// No charge.
    Free,
    /// One amount for each call.
    Flat,
    /// It grows with use.
    Metered,
    /// An outside provider bills it.
    ExternalPassthrough,
}

/// When a person has to approve a call.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Approval {
    /// No call needs it.
    #[default]
    Never,
    /// Every call needs it.
    Always,
    /// A call needs it when amount_max is above this.
    Above(Decimal),
}

/// An effect that calls may have.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EffectRule {
    /// Such as read, create or delete. Every kind but read counts as a write.
    pub kind: String,
    /// What it acts on.
    pub resource: String,
    /// The effect in a sentence.
    pub description: String,
    /// A call has the effect only if all of these match.
    #[serde(default, skip_serializing_if = "Conditions::is_empty")]
    pub when: Conditions,
}

/// Something that one call would do.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Effect {
    /// Such as read, create or delete. cost_assumption names a cap that amount_max rests on.
    pub kind: String,
    /// What it acts on.
    pub resource: String,
    /// The effect in a sentence.
    pub description: String,
}

impl Capability {
    /// Whether the service carries this out itself, as it does the wallet and handover operations.
    pub fn runs_here(&self) -> bool {
        ["wallet.", "handover."].iter().any(|prefix| self.capability_id.starts_with(prefix))
    }

    /// What a call can cost, unless the capability is free.
    pub fn quote(&self, params: &Value) -> Option<Quote<'_>> {
        self.price.as_ref().map(|price| price.of(params))
    }

    /// Whether a person has to approve a call that can cost this much.
    pub fn needs_approval(&self, amount_max: Amount) -> bool {
        match self.approval {
            Approval::Never => false,
            Approval::Always => true,
            Approval::Above(threshold) => amount_max > threshold.0,
        }
    }

    pub(crate) fn effects_of(&self, params: &Value) -> impl Iterator<Item = &EffectRule> {
        self.effects.iter().filter(|effect| effect.when.all_hold(params))
    }
}
