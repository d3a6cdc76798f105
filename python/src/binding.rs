//! A call's arguments by name, however they were passed.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};
use serde_json::{Map, Value};

use crate::json::Json;

/// A function's parameters.
pub struct Binding {
    positional: Vec<String>,
    defaults: Map<String, Value>,
}

pub struct Named {
    /// An object, with `null` for each argument that is not JSON.
    pub value: Value,
    pub unread: Vec<String>,
}

impl Binding {
    pub fn new(positional: Vec<String>, defaults: &Bound<'_, PyDict>) -> Self {
        let json = |(name, value): (Bound<'_, PyAny>, _)| {
            Some((name.to_string(), serde_json::to_value(Json::of(value)).ok()?))
        };
        Self { positional, defaults: defaults.iter().filter_map(json).collect() }
    }

    pub fn bind(&self, args: &Bound<'_, PyTuple>, kwargs: &Bound<'_, PyDict>) -> PyResult<Named> {
        let (mut members, mut unread) = (Map::new(), Vec::new());
        self.each(args, kwargs, |name, argument| {
            let value = serde_json::to_value(Json::of(argument));
            if value.is_err() || members.contains_key(&name) {
                unread.push(name.clone());
            }
            members.insert(name, value.unwrap_or_default());
        })?;
        for (name, default) in &self.defaults {
            if !members.contains_key(name) {
                members.insert(name.clone(), default.clone());
            }
        }
        Ok(Named { value: members.into(), unread })
    }

    /// The JSON that a person who approves the call reads. It fails for an argument that has no value to show.
    pub fn describe(&self, args: &Bound<'_, PyTuple>, kwargs: &Bound<'_, PyDict>) -> PyResult<String> {
        let (python, mut named) = (args.py(), Vec::new());
        self.each(args, kwargs, |name, argument| named.push((name, argument)))?;
        let defaults = Value::from(self.defaults.clone()).to_string();
        python.import("agent_preflight._details")?.call_method1("describe", (named, defaults))?.extract()
    }

    fn each<'py>(
        &self,
        args: &Bound<'py, PyTuple>,
        kwargs: &Bound<'py, PyDict>,
        mut take: impl FnMut(String, Bound<'py, PyAny>),
    ) -> PyResult<()> {
        for (place, argument) in args.iter().enumerate() {
            take(self.positional.get(place).cloned().unwrap_or_else(|| format!("*{place}")), argument);
        }
        kwargs.iter().try_for_each(|(name, argument)| name.extract().map(|name| take(name, argument)))
    }
}
