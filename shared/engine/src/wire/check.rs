//! Checks the body of a proposed request against the caller's JSON Schema.

use std::sync::Arc;

use preflight_schema::{self as schema, Document, Issue, IssueCode, Reading, Report, Schema, SchemaError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::canonical;
use crate::envelope::{self, object, present};
use crate::problem::{ErrorCode, Problem};

const BODY: &str = "/request/body";
const SCHEMA: &str = "/schema";

/// A request body and the JSON Schema to check it against. Nothing is sent to the URL.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct CheckRequest {
    /// The request that you intend to send.
    #[serde(deserialize_with = "object")]
    pub request: ProposedRequest,
    /// A JSON Schema of draft 4, 6, 7, 2019-09 or 2020-12 (the default), at most 32,768 bytes.
    #[schemars(extend("type" = ["object", "boolean"]))]
    pub schema: Arc<Value>,
    /// What it was read from, where its numbers have every digit.
    #[serde(skip)]
    text: Option<Box<str>>,
}

/// An HTTP request that has not been sent. Only its body is checked.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct ProposedRequest {
    /// The HTTP method. It only enters requestHash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<String>,
    /// The destination. It only enters requestHash.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub url: Option<String>,
    /// Leave credentials out: they draw a warning.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub headers: Option<Map<String, Value>>,
    /// The JSON value to check, as a value and not as a string of JSON.
    #[serde(default, deserialize_with = "present", skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
}

/// The result of checking a body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
#[non_exhaustive]
pub struct CheckReport {
    /// Whether the schema could be used and the body satisfies it.
    pub valid: bool,
    /// At most 100 faults, under /request/body or /schema.
    pub errors: Vec<Issue>,
    /// Findings that do not affect `valid`.
    pub warnings: Vec<Issue>,
    /// SHA-256, in hex, of the canonical JSON of the body, the upper-case method and the URL.
    pub request_hash: String,
}

impl CheckRequest {
    /// A check of this body against this schema.
    pub fn new(body: Value, schema: Value) -> Self {
        let request = ProposedRequest { body: Some(body), ..ProposedRequest::default() };
        Self { request, schema: schema.into(), text: None }
    }

    /// Reads a request of up to 16 MB.
    pub fn from_json(body: &[u8]) -> Result<Self, Problem> {
        let text = envelope::text(body)?;
        let request = envelope::read_text(&text, ErrorCode::SchemaTooComplex)?;
        Ok(Self { text: Some(text.into()), ..request })
    }

    /// Checks the body. It fails only for what is no schema at all, or is over a limit.
    pub fn check(&self) -> Result<CheckReport, Problem> {
        if !self.schema.is_object() && !self.schema.is_boolean() {
            let message = format!("{SCHEMA}: {}", schema::not_a_schema(&self.schema));
            return Err(Problem::invalid(SCHEMA, message, r#"Send a JSON Schema, such as {"type": "object"}."#));
        }
        let reading = Reading { pointer: SCHEMA, text: self.text.as_deref(), ..Reading::default() };
        let Report { errors, mut warnings } = match Schema::compile_with(self.schema.clone(), reading) {
            Ok(schema) => self.apply(&schema)?,
            Err(SchemaError::Unusable(errors)) => Report { errors, warnings: Vec::new() },
            Err(SchemaError::OverLimit(limit)) => return Err(Problem::over_limit(limit, SCHEMA)),
        };
        warnings.extend(self.request.credential_warning());
        Ok(CheckReport { valid: errors.is_empty(), errors, warnings, request_hash: self.request.hash() })
    }

    fn apply(&self, schema: &Schema) -> Result<Report, Problem> {
        let body = self.request.body.as_ref().unwrap_or(&Value::Null);
        let body = Document::parsed_from(self.text.as_deref(), body, BODY);
        let mut report = schema.validate(&body).map_err(|limit| Problem::over_limit(limit, BODY))?;
        if self.request.body.is_none() {
            for error in &mut report.errors {
                error.message.insert_str(0, "request.body is missing, so it was checked as null. ");
            }
        }
        Ok(report)
    }
}

impl ProposedRequest {
    fn hash(&self) -> String {
        let method = self.method.as_ref().map(|method| Value::from(method.to_uppercase()));
        let url = self.url.as_deref().map(Value::from);
        let members = [("body", self.body.as_ref()), ("method", method.as_ref()), ("url", url.as_ref())];
        canonical::hash_object(members.into_iter().filter_map(|(name, value)| Some((name, value?))))
    }

    fn credential_warning(&self) -> impl Iterator<Item = Issue> {
        let credentials = self.headers.iter().flatten().filter(|(name, value)| is_credential(name, value));
        credentials.take(schema::MAX_ISSUES).map(|(name, _)| {
            let mut path = String::from("/request/headers");
            schema::push_segment(&mut path, name);
            let message = "This header carries a credential. The check does not need it: leave it out.";
            Issue::new(path, IssueCode::CredentialInHeaders, message)
        })
    }
}

fn is_credential(name: &str, value: &Value) -> bool {
    const WORDS: [&str; 10] =
        ["authorization", "auth", "cookie", "key", "apikey", "token", "secret", "password", "signature", "credential"];
    let name = name.to_ascii_lowercase();
    let is_named = !name.contains("idempotency") && name.split(['-', '_']).any(|word| WORDS.contains(&word));
    let scheme = value.as_str().and_then(|value| value.split_once(' ')).map(|(scheme, _)| scheme);
    let is_blank = value.is_null() || value == "";
    !is_blank && (is_named || scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case("bearer")))
}
