//! A request that is known to be well formed, so that deciding it cannot fail.

use serde_json::Value;

use super::aliases::Alias;
use super::{Estimate, HistoryStub, MAX_HISTORY, Tool, ToolCall, ToolDefinition, Verdict, rules};
use crate::envelope::{self, Shape};
use crate::schema::{Limit, Report, Schema, SchemaError};
use crate::wording::quote;
use crate::{Amount, Issue, IssueCode, Problem, canonical};

pub(super) const REQUEST: &str = "/tool/request";
const INPUT_SCHEMA: &str = "/tool/definition/inputSchema";

const MAX_LEVELS: usize = 16;
const LEVELS_ABOVE_REQUEST: usize = 2;
pub(super) const MAX_NODES: usize = 10_000;

/// Looks up the tools that `tool.capabilityId` can name.
pub trait ToolCatalog {
    /// What the catalog knows about calling `capability_id` with `request`, whose issues lie under `pointer`.
    /// For an unknown id, the error is a hint on what to send instead.
    fn judge(&self, capability_id: &str, request: &Value, pointer: &str) -> Result<CatalogTool, String>;
}

/// What a catalog knows about one call.
#[derive(Clone, Debug)]
pub struct CatalogTool {
    /// The faults in the arguments, or the limit that kept them from being checked.
    pub issues: Result<Vec<Issue>, Limit>,
    /// Whether the tool changes nothing.
    pub is_read_only: bool,
    /// Whether it neither changes nor reads anything that the caller's writes could change.
    pub has_no_effects: bool,
    /// The most that the call can cost, unless it is priced in another currency.
    pub max_cost_usd: Option<Amount>,
}

/// For callers who never send `tool.capabilityId`.
#[derive(Clone, Copy, Debug)]
pub struct NoCatalog;

impl ToolCatalog for NoCatalog {
    fn judge(&self, _: &str, _: &Value, _: &str) -> Result<CatalogTool, String> {
        Err("No catalog is loaded. Send tool.definition instead.".into())
    }
}

/// A call that is ready to be decided.
#[derive(Clone, Debug)]
pub struct Proposal {
    pub(super) call: ToolCall,
    pub(super) fingerprint: String,
    pub(super) external_cost: Amount,
    pub(super) profile: Profile,
}

/// What is known about the tool and its arguments.
#[derive(Clone, Debug)]
pub(super) struct Profile {
    /// The faults in the arguments, or the reasons why they cannot be judged.
    pub issues: Result<Vec<Issue>, Vec<Issue>>,
    pub is_described: bool,
    pub is_read_only: bool,
    pub is_voided_by_writes: bool,
}

/// The identity of a call: SHA-256, in hex, of its canonical JSON.
pub fn fingerprint(provider: &str, operation: &str, request: &Value) -> String {
    let (version, operation, provider) = (Value::from(2), Value::from(operation), Value::from(provider));
    canonical::hash_object([
        ("fingerprintVersion", &version),
        ("operation", &operation),
        ("provider", &provider),
        ("request", request),
    ])
}

impl Proposal {
    /// Reads a request body.
    pub fn from_json(body: &[u8], catalog: &impl ToolCatalog) -> Result<Self, Problem> {
        let call = envelope::read(body)?;
        if may_have_too_many_nodes(body) && Shape::of(&envelope::read_value(body)?).nodes > MAX_NODES {
            let message = format!("The request holds more than {MAX_NODES} JSON values.");
            return Err(Problem::invalid(REQUEST, message, "Send smaller arguments or a shorter history."));
        }
        Self::new(call, catalog)
    }

    /// Checks what the types of a [`ToolCall`] cannot.
    pub fn new(call: ToolCall, catalog: &impl ToolCatalog) -> Result<Self, Problem> {
        let tool = &call.tool;
        if Shape::of(&tool.request).levels + LEVELS_ABOVE_REQUEST > MAX_LEVELS {
            let message = format!("The request is nested more than {MAX_LEVELS} levels deep.");
            return Err(Problem::invalid(REQUEST, message, "Send arguments with fewer levels of nesting."));
        }
        if call.history.len() > MAX_HISTORY {
            let message = format!("The history has more than {MAX_HISTORY} entries.");
            return Err(Problem::invalid("/history", message, "Drop the oldest entries."));
        }
        let (profile, catalog_cost) = Profile::of(tool, catalog)?;
        let external_cost = tool.estimated_external_cost_usd.or(catalog_cost).ok_or_else(|| {
            let message = "The property \"estimatedExternalCostUsd\" is required.";
            let hint = "Send what the call would cost in USD, or 0. Only a capability priced in USD supplies it.";
            Problem::invalid("/tool/estimatedExternalCostUsd", message, hint)
        })?;
        let fingerprint = fingerprint(tool.provider.as_str(), tool.operation.as_str(), &tool.request);
        Ok(Self { call, fingerprint, external_cost, profile })
    }

    /// Applies the rules.
    pub fn decide(&self) -> Verdict {
        let ruling = rules::first_that_applies(self);
        let fee = self.call.preflight_price_usd.unwrap_or(Estimate::DEFAULT_FEE);
        Verdict {
            decision: ruling.decision,
            enforcement: ruling.decision.enforcement(),
            reason_codes: ruling.reasons,
            request_fingerprint: self.fingerprint.clone(),
            matched_call_id: ruling.matched.map(|entry| entry.tool_call_id.clone()),
            issues: self.profile.issues.clone().unwrap_or_else(|reasons| reasons),
            estimated: Estimate::of(ruling.decision, fee, self.external_cost),
            recommendation: ruling.recommendation,
            history_entry: self.profile.is_described.then(|| HistoryStub {
                tool_call_id: self.call.step_id.as_str().to_owned(),
                fingerprint: self.fingerprint.clone(),
                provider: self.call.tool.provider.as_str().to_owned(),
                read_only: self.profile.is_read_only,
                goal_hash: self.call.task.as_ref().map(|task| task.goal_hash.clone()),
            }),
        }
    }
}

impl Profile {
    /// The profile, and the catalog's price if it has one in USD.
    fn of(tool: &Tool, catalog: &impl ToolCatalog) -> Result<(Self, Option<Amount>), Problem> {
        const CAPABILITY_ID: &str = "/tool/capabilityId";
        let described = |issues, is_read_only, is_voided_by_writes| Self {
            issues,
            is_described: true,
            is_read_only,
            is_voided_by_writes,
        };
        match (&tool.definition, &tool.capability_id) {
            (None, None) => {
                let issues = Alias::of(tool).and_then(|alias| alias.check(&tool.request)).ok_or_else(Vec::new);
                Ok((Self { issues, is_described: false, is_read_only: true, is_voided_by_writes: false }, None))
            }
            (Some(definition), None) => {
                Ok((described(check_against(definition, &tool.request), definition.is_read_only(), true), None))
            }
            (None, Some(id)) => {
                let entry = catalog.judge(id.as_str(), &tool.request, REQUEST).map_err(|hint| {
                    Problem::invalid(CAPABILITY_ID, format!("There is no capability {}.", quote(id.as_str())), hint)
                })?;
                let issues = entry.issues.map_err(|limit| over_limit(REQUEST, limit));
                Ok((described(issues, entry.is_read_only, !entry.has_no_effects), entry.max_cost_usd))
            }
            (Some(_), Some(_)) => Err(Problem::invalid(
                CAPABILITY_ID,
                "tool.definition and tool.capabilityId both describe the tool.",
                "Send only one of them.",
            )),
        }
    }
}

fn check_against(definition: &ToolDefinition, request: &Value) -> Result<Vec<Issue>, Vec<Issue>> {
    let Some(source) = &definition.input_schema else {
        let message = "The definition has no inputSchema. Send it exactly as tools/list gives it.";
        return Err(vec![Issue::new(INPUT_SCHEMA, IssueCode::InvalidSchema, message)]);
    };
    let schema = Schema::compile(source, INPUT_SCHEMA).map_err(|error| match error {
        SchemaError::Unusable(issues) => issues,
        SchemaError::OverLimit(limit) => over_limit(INPUT_SCHEMA, limit),
    })?;
    let Report { errors, mut warnings } =
        schema.validate(request, REQUEST).map_err(|limit| over_limit(INPUT_SCHEMA, limit))?;
    // Where a keyword is ignored, more fits than its author meant, and these errors are about fitting too much.
    let is_doubtful = |error: &Issue| {
        matches!(error.code, IssueCode::OneOfMismatch | IssueCode::NotAllowed | IssueCode::AdditionalItem)
    };
    warnings.retain(|warning| warning.code == IssueCode::KeywordNotEnforced);
    if !warnings.is_empty() && !errors.is_empty() && errors.iter().all(is_doubtful) {
        Err(warnings)
    } else {
        Ok(errors)
    }
}

fn over_limit(pointer: &str, limit: Limit) -> Vec<Issue> {
    vec![Issue::new(pointer, IssueCode::SchemaTooComplex, limit.to_string())]
}

/// Every value but the root follows a comma or an opening bracket, and counting those is far cheaper than parsing.
fn may_have_too_many_nodes(body: &[u8]) -> bool {
    body.len() > MAX_NODES && body.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() >= MAX_NODES
}
