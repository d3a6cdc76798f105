//! What a tool's schema says of a call's arguments.

use std::borrow::Cow;
use std::sync::Arc;

use preflight_schema::{Document, Fit, Issue, IssueCode, Limit, Reading, Report, Schema, SchemaError};
use serde_json::Value;

/// Where a request keeps a tool's schema, for the paths of issues.
const INPUT_SCHEMA: &str = "/tool/definition/inputSchema";
const MAX_REPAIRS: usize = 3;

/// How a call's arguments would fare with its tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arguments {
    /// They fit the schema.
    Valid,
    /// They have these faults, which common servers accept.
    Doubtful(Vec<Issue>),
    /// They have these faults, and would be refused.
    Invalid(Vec<Issue>),
    /// They cannot be judged, for these reasons.
    Unchecked(Vec<Issue>),
}

/// A tool's `inputSchema`, read once for any number of calls.
#[derive(Debug)]
pub struct InputSchema(Compiled);

#[derive(Debug)]
enum Compiled {
    Usable(Schema),
    Unusable(Vec<Issue>),
}

impl InputSchema {
    /// Reads the schema that a tool's definition gives.
    pub fn new(source: Option<Arc<Value>>) -> Self {
        Self::within(source, None)
    }

    /// With the `text` of the request that holds it, a schema's numbers keep every digit.
    pub(crate) fn within(source: Option<Arc<Value>>, text: Option<&str>) -> Self {
        let reading = Reading { pointer: INPUT_SCHEMA, text, passes_over_unknown_keywords: true };
        Self(match source.map(|source| Schema::compile_with(source, reading)) {
            Some(Ok(schema)) => Compiled::Usable(schema),
            Some(Err(SchemaError::Unusable(issues))) => Compiled::Unusable(issues),
            Some(Err(SchemaError::OverLimit(limit))) => Compiled::Unusable(over_limit(INPUT_SCHEMA, limit)),
            None => {
                let message = "The definition has no inputSchema. Send it exactly as tools/list gives it.";
                Compiled::Unusable(vec![Issue::new(INPUT_SCHEMA, IssueCode::InvalidSchema, message)])
            }
        })
    }

    /// Judges a call's arguments.
    pub fn check(&self, arguments: &Document<'_>) -> Arguments {
        match &self.0 {
            Compiled::Unusable(reasons) => Arguments::Unchecked(reasons.clone()),
            Compiled::Usable(schema) => match schema.fit(arguments) {
                Ok(Fit::Fits) => Arguments::Valid,
                Ok(Fit::Doubtful(faults)) => Arguments::Doubtful(faults),
                Ok(Fit::Broken(faults)) => Arguments::Invalid(faults),
                Ok(Fit::Unknown(reasons)) => Arguments::Unchecked(reasons),
                Err(limit) => Arguments::Unchecked(over_limit(INPUT_SCHEMA, limit)),
            },
        }
    }

    /// The arguments with the schema's defaults in place of absent properties.
    pub fn with_defaults<'v>(&self, arguments: &Document<'v>) -> Cow<'v, Value> {
        match &self.0 {
            Compiled::Usable(schema) => schema.with_defaults(arguments),
            Compiled::Unusable(_) => Cow::Borrowed(arguments.value()),
        }
    }
}

impl Arguments {
    /// Takes what a schema that is enforced to the letter found in the arguments at `pointer`.
    pub fn strictly(found: Result<Report, Limit>, pointer: &str) -> Self {
        match found {
            Ok(report) if report.errors.is_empty() => Self::Valid,
            Ok(report) => Self::Invalid(report.errors),
            Err(limit) => Self::Unchecked(over_limit(pointer, limit)),
        }
    }

    /// As a server that accepts no doubtful fault would judge them.
    pub fn without_doubt(self) -> Self {
        match self {
            Self::Doubtful(faults) => Self::Invalid(faults),
            other => other,
        }
    }

    /// The faults, or the reasons why there is no judgement.
    pub fn issues(&self) -> &[Issue] {
        match self {
            Self::Valid => &[],
            Self::Doubtful(issues) | Self::Invalid(issues) | Self::Unchecked(issues) => issues,
        }
    }

    /// The first few issues in words for a model, which knows the arguments without the `pointer` to them.
    pub fn repairs(&self, pointer: &str) -> String {
        let repair = |issue: &Issue| match issue.path.strip_prefix(pointer).unwrap_or(&issue.path) {
            "" => issue.message.clone(),
            path => format!("At {}: {}", preflight_schema::wording::quote(path), issue.message),
        };
        let mut sentences: Vec<_> = self.issues().iter().take(MAX_REPAIRS).map(repair).collect();
        if self.issues().len() > MAX_REPAIRS {
            sentences.push(format!("Other faults: {}.", self.issues().len() - MAX_REPAIRS));
        }
        sentences.join(" ")
    }
}

fn over_limit(pointer: &str, limit: Limit) -> Vec<Issue> {
    vec![Issue::new(pointer, IssueCode::SchemaTooComplex, limit.to_string())]
}
