//! Conditions on a call's parameters, written as JSON Schemas for the values at JSON Pointers.

use std::collections::BTreeMap;

use preflight_engine::schema::Document;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::kept_schema::KeptSchema;

/// A JSON Schema for each of some JSON Pointers into the params. An absent or null value matches nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Conditions(#[schemars(with = "BTreeMap<String, Value>")] pub BTreeMap<String, KeptSchema>);

impl Conditions {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A condition that is too costly to check counts as met, so that a bound stays a bound.
    pub fn all_hold(&self, params: &Value) -> bool {
        self.results(params).all(|result| result != Some(false))
    }

    pub fn none_holds(&self, params: &Value) -> bool {
        self.results(params).all(|result| result != Some(true))
    }

    fn results(&self, params: &Value) -> impl Iterator<Item = Option<bool>> {
        self.0.iter().map(|(pointer, schema)| match params.pointer(pointer) {
            None | Some(Value::Null) => Some(false),
            Some(value) => Some(schema.validate(&Document::new(value, "")).ok()?.errors.is_empty()),
        })
    }
}
