//! The error that every interface returns for a request that it refuses.

use std::fmt;

use preflight_schema::{Issue, Limit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a request was refused, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(bound = "", rename = "Problem")]
pub struct Problem<Code = ErrorCode> {
    /// A stable snake_case code, such as validation_error.
    #[schemars(with = "String")]
    pub code: Code,
    /// What is wrong.
    pub message: Box<str>,
    /// What to do instead.
    pub hint: Box<str>,
    /// Whether the same request may succeed later.
    pub retryable: bool,
    /// A JSON Pointer to the first faulty field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schema_pointer: Option<Box<str>>,
    /// Every faulty field.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Detail>,
    /// With approval_required: the approval that a person has to decide.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approval_id: Option<Box<str>>,
}

/// One faulty field.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Detail {
    /// A JSON Pointer from the root of the request.
    pub schema_pointer: String,
    /// What is wrong there.
    pub message: String,
}

/// The body of every error response.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(bound = "", rename = "ErrorBody")]
pub struct ErrorBody<Code = ErrorCode> {
    /// The refusal.
    pub error: Problem<Code>,
}

/// What can be wrong with a request itself. A service adds codes of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    /// The body is not JSON.
    InvalidJson,
    /// A field is missing, mistyped, unknown or out of range.
    ValidationError,
    /// Applying the schema would take too long.
    SchemaTooComplex,
    /// The body is over the size limit.
    PayloadTooLarge,
    /// There is no such resource.
    NotFound,
    /// The capability has no dry run.
    DryRunNotApplicable,
}

impl<Code> Problem<Code> {
    /// A problem that names no field, and that sending the request again will not cure.
    pub fn new(code: Code, message: impl Into<Box<str>>, hint: impl Into<Box<str>>) -> Self {
        let (message, hint) = (message.into(), hint.into());
        Self { code, message, hint, retryable: false, schema_pointer: None, details: Vec::new(), approval_id: None }
    }

    /// Names the faulty field.
    pub fn at(self, pointer: &str) -> Self {
        Self { schema_pointer: Some(pointer.into()), ..self }
    }

    /// The same problem, under another set of codes.
    pub fn map_code<Other>(self, convert: impl FnOnce(Code) -> Other) -> Problem<Other> {
        let Self { code, message, hint, retryable, schema_pointer, details, approval_id } = self;
        Problem { code: convert(code), message, hint, retryable, schema_pointer, details, approval_id }
    }
}

impl Problem {
    /// A `validation_error` in one field.
    pub fn invalid(pointer: &str, message: impl Into<Box<str>>, hint: impl Into<Box<str>>) -> Self {
        Self::new(ErrorCode::ValidationError, message, hint).at(pointer)
    }

    /// The refusal of the schema or the value at `pointer`, which is over a limit.
    pub fn over_limit(limit: Limit, pointer: &str) -> Self {
        let (code, hint) = match limit {
            Limit::Size => (ErrorCode::ValidationError, "Drop descriptions, examples and unused definitions."),
            Limit::Levels => (ErrorCode::SchemaTooComplex, "Send JSON with fewer levels of nesting."),
            Limit::Recursion => (ErrorCode::SchemaTooComplex, "Put each recursive $ref under `properties` or `items`."),
            Limit::Work => {
                (ErrorCode::SchemaTooComplex, "Use fewer alternatives, simpler patterns or a smaller value.")
            }
        };
        Self::new(code, limit.to_string(), hint).at(pointer)
    }

    /// A `validation_error` that lists every issue, or nothing when there is none.
    pub fn from_issues(issues: Vec<Issue>, hint: &str) -> Option<Self> {
        let first = issues.first()?;
        let place = if first.path.is_empty() { "The request" } else { &first.path };
        let problem = Self::invalid(&first.path, format!("{place}: {}", first.message), hint);
        let details = issues.into_iter().map(|issue| Detail { schema_pointer: issue.path, message: issue.message });
        Some(Self { details: details.collect(), ..problem })
    }
}

impl<Code> fmt::Display for Problem<Code> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.message, self.hint)
    }
}

impl<Code: fmt::Debug> std::error::Error for Problem<Code> {}
