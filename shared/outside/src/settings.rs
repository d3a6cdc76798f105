//! Configuration by environment variable.

use std::collections::HashMap;
use std::fmt::Display;
use std::str::FromStr;

/// Named settings. A blank one is unset, which is how a template leaves one out.
#[derive(Clone, Default)]
pub struct Settings(HashMap<String, String>);

/// A setting that is missing or cannot be read. It never repeats the value, which may be a secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}: {reason}")]
pub struct BadSetting {
    /// The variable.
    pub name: &'static str,
    /// What is wrong with it.
    pub reason: String,
}

impl BadSetting {
    /// A fault in the named setting.
    pub fn new(name: &'static str, reason: impl Display) -> Self {
        Self { name, reason: reason.to_string() }
    }
}

impl Settings {
    /// The process's environment.
    pub fn from_env() -> Self {
        let variables = std::env::vars_os();
        Self(
            variables.filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?))).collect(),
        )
    }

    /// These settings, with one set or replaced.
    pub fn with(mut self, name: &str, value: impl Into<String>) -> Self {
        self.0.insert(name.to_owned(), value.into());
        self
    }

    /// A setting's text, without the space around it.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// A setting that may be absent.
    pub fn optional<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<Option<T>, BadSetting> {
        self.get(name).map(|text| text.parse().map_err(|reason| BadSetting::new(name, reason))).transpose()
    }

    /// A setting that must be there.
    pub fn required<T: FromStr<Err: Display>>(&self, name: &'static str) -> Result<T, BadSetting> {
        self.optional(name)?.ok_or_else(|| BadSetting::new(name, "not set"))
    }
}
