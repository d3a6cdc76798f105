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
    pub is_whole: bool,
}

impl Binding {
    pub fn new(positional: Vec<String>, defaults: &Bound<'_, PyDict>) -> Self {
        let json = |(name, value): (Bound<'_, PyAny>, _)| {
            Some((name.to_string(), serde_json::to_value(Json::of(value)).ok()?))
        };
        Self { positional, defaults: defaults.iter().filter_map(json).collect() }
    }

    pub fn bind(&self, args: &Bound<'_, PyTuple>, kwargs: &Bound<'_, PyDict>) -> PyResult<Named> {
        let (mut members, mut is_whole) = (Map::new(), true);
        self.each(args, kwargs, |name, argument| {
            let value = serde_json::to_value(Json::of(argument));
            is_whole &= value.is_ok();
            is_whole &= members.insert(name, value.unwrap_or_default()).is_none();
        })?;
        for (name, default) in &self.defaults {
            if !members.contains_key(name) {
                members.insert(name.clone(), default.clone());
            }
        }
        Ok(Named { value: members.into(), is_whole })
    }

    /// The JSON that a person who approves the call reads, where an argument that is not JSON is its `repr`.
    pub fn describe(&self, args: &Bound<'_, PyTuple>, kwargs: &Bound<'_, PyDict>) -> PyResult<String> {
        let mut members = self.defaults.clone();
        self.each(args, kwargs, |name, argument| {
            let value = serde_json::to_value(Json::of(argument.clone()));
            members.insert(name, value.unwrap_or_else(|_| format!("{argument:?}").into()));
        })?;
        Ok(Value::from(members).to_string())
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
