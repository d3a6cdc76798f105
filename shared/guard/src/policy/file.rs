//! Reads a policy file.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use globset::{Glob, GlobMatcher};
use preflight_catalog::Catalog;
use preflight_engine::Amount;
use serde::Deserialize;
use toml::Spanned;

use super::settings::Settings;

/// A fault in a policy file.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct PolicyError {
    /// The line, counted from 1.
    pub line: usize,
    /// What is wrong there.
    pub message: String,
}

/// One `[tools.NAME]` table.
#[derive(Clone, Debug)]
pub(super) struct Rule {
    pub name: String,
    glob: Option<GlobMatcher>,
    pub line: usize,
    pub settings: Settings,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    budget_usd: Option<Amount>,
    #[serde(default)]
    tools: BTreeMap<Spanned<String>, Table>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of settings, under a line such as [tools.search]")]
struct Table {
    price_usd: Option<Amount>,
    capability: Option<Spanned<String>>,
    read_only: Option<bool>,
    reuse: Option<Spanned<toml::Value>>,
    survives_writes: Option<bool>,
    strict: Option<bool>,
    max_repeats: Option<Spanned<i64>>,
    approval: Option<bool>,
}

type Fault = (Range<usize>, String);

/// The budget, and the rules from the weakest to the strongest: globs in the file's order, and then plain names.
pub(super) fn read(text: &str, catalog: &Catalog) -> Result<(Option<Amount>, Vec<Rule>), PolicyError> {
    let line_of = |span: Range<usize>| 1 + text.bytes().take(span.start).filter(|byte| *byte == b'\n').count();
    let error = |(span, message): Fault| PolicyError { line: line_of(span), message };
    let file: File =
        toml::from_str(text).map_err(|fault| error((fault.span().unwrap_or_default(), fault.message().to_owned())))?;
    let rule = |(name, table): (Spanned<String>, Table)| {
        let (glob, settings) = (glob(&name)?, table.settings(catalog)?);
        Ok(Rule { line: line_of(name.span()), name: name.into_inner(), glob, settings })
    };
    let mut rules = file.tools.into_iter().map(rule).collect::<Result<Vec<_>, Fault>>().map_err(error)?;
    rules.sort_by_key(|rule| (rule.glob.is_none(), rule.line));
    Ok((file.budget_usd, rules))
}

/// Reads a length of time such as `5m`, `1h 30m` or `90`, which is in seconds.
pub fn duration(text: &str) -> Result<Duration, String> {
    let seconds = text.trim().parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds
        .or_else(|| humantime::parse_duration(text).ok())
        .ok_or_else(|| format!("expected a length of time, such as \"30s\" or \"5m\", got {text:?}"))
}

impl Rule {
    pub fn matches(&self, tool: &str) -> bool {
        self.name == tool || self.glob.as_ref().is_some_and(|glob| glob.is_match(tool))
    }
}

impl Table {
    fn settings(self, catalog: &Catalog) -> Result<Settings, Fault> {
        let Self { read_only, survives_writes, strict, approval, .. } = self;
        let mut settings = Settings { read_only, survives_writes, strict, approval, ..Settings::default() };
        settings = match (self.price_usd, self.capability) {
            (Some(_), Some(id)) => return Err((id.span(), "give either price_usd or capability".into())),
            (Some(price), None) => settings.price_usd(price),
            (None, Some(id)) => settings.capability(id.get_ref(), catalog).map_err(|fault| (id.span(), fault))?,
            (None, None) => settings,
        };
        if let Some(count) = self.max_repeats {
            settings = settings.max_repeats(*count.get_ref()).map_err(|fault| (count.span(), fault))?;
        }
        if let Some(reuse) = self.reuse {
            let within = match reuse.get_ref() {
                toml::Value::Boolean(false) => Ok(Duration::ZERO),
                toml::Value::String(text) => duration(text),
                other => duration(&other.to_string()),
            };
            let within = within.map_err(|fault| (reuse.span(), fault))?;
            if read_only == Some(false) && !within.is_zero() {
                return Err((reuse.span(), "reuse needs a read-only tool, and read_only is false".into()));
            }
            settings = settings.reuse(within);
        }
        Ok(settings)
    }
}

fn glob(name: &Spanned<String>) -> Result<Option<GlobMatcher>, Fault> {
    if !name.get_ref().contains(['*', '?', '[', '{']) {
        return Ok(None);
    }
    Glob::new(name.get_ref()).map(|glob| Some(glob.compile_matcher())).map_err(|fault| (name.span(), fault.to_string()))
}
