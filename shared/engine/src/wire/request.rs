//! What a caller sends to get a decision. The doc comments are also the published descriptions.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::entry::HistoryEntry;
use crate::amount::{self, Amount};
use crate::envelope::{Count, Id, MAX_NUMBER, Seconds, object, objects, optional_object};
use crate::tool::Effects;

/// The most history entries in one request to the service.
pub const MAX_HISTORY: usize = 100;

/// A tool call that you are about to make, with your budget and what happened so far. The call is never made for you.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolCall {
    /// Your name for this run of the agent.
    pub run_id: Id,
    /// Your name for this step of the run.
    pub step_id: Id,
    /// The call.
    #[serde(deserialize_with = "object")]
    pub tool: Tool,
    /// What you may still spend, after the fee for this decision.
    #[serde(deserialize_with = "object")]
    pub budget: Budget,
    /// The goal that the call serves. Without it, no history counts as evidence.
    #[serde(default, deserialize_with = "optional_object")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// Earlier calls, in any order. When you trim it, drop the oldest first.
    #[serde(default, deserialize_with = "objects")]
    #[schemars(with = "Option<Vec<HistoryEntry>>", extend("maxItems" = MAX_HISTORY))]
    pub history: Vec<HistoryEntry>,
    /// Which advice you can act on.
    #[serde(default, deserialize_with = "optional_object")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capabilities: Option<CallerCapabilities>,
    /// The greatest age of a result that may be reused. Absent or 0 turns reuse off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub freshness_ttl_seconds: Option<Seconds>,
    /// How many terminal failures of this call block it. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_cap: Option<Count<1>>,
    /// How many identical results in a row block this call. Without it, a repeat is only advised against.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeat_cap: Option<Count<2>>,
    /// Block arguments with doubtful faults too, for a server that is known to be strict.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strict_arguments: Option<bool>,
    /// The fee to assume in `estimated`, by default 0.002. It never changes what you are charged.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preflight_price_usd: Option<Amount>,
}

/// The proposed call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Tool {
    /// Who serves the call: `search`, `browse`, or any name if you send `definition` or `capabilityId`.
    pub provider: Id,
    /// What is called: `web_search` on `search`, `fetch` on `browse`, or the name of a described tool.
    pub operation: Id,
    /// The arguments. `web_search` takes `query` (1 to 500 characters) and `max_results` (1 to 10); `fetch` takes `url`.
    #[serde(deserialize_with = "any_object")]
    #[schemars(with = "Map<String, Value>")]
    pub request: Value,
    /// What the provider would charge, in USD. Required unless `capabilityId` names an entry priced in USD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_external_cost_usd: Option<Amount>,
    /// What your model would spend on this step, in USD.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_model_cost_usd: Option<Amount>,
    /// The tool's MCP definition, exactly as tools/list gives it.
    #[serde(default, deserialize_with = "optional_object")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub definition: Option<ToolDefinition>,
    /// A catalog entry, such as `tavily.search`, which supplies the schema, the effects and the price.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability_id: Option<Id>,
}

/// An MCP tool definition. Only these fields are read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ToolDefinition {
    /// The JSON Schema of the arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_schema: Option<Arc<Value>>,
    /// `readOnlyHint: true` marks a tool whose results may be reused, and `idempotentHint: true` a write that is safe to repeat.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub annotations: Option<Value>,
}

/// The money and the calls that are left.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Budget {
    /// USD not spent yet. A negative amount counts as 0.
    #[serde(deserialize_with = "amount::at_least_zero")]
    #[schemars(with = "f64", extend("maximum" = MAX_NUMBER), transform = without_format)]
    pub remaining_usd: Amount,
    /// The part of that which is promised to other work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reserved_usd: Option<Amount>,
    /// How many more calls you may make. Absent means any number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_tool_calls_remaining: Option<Count<0>>,
}

/// The goal that a call serves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct Task {
    /// Any token for the goal. A history entry is evidence only if it carries the same one.
    pub goal_hash: String,
}

/// The advice that a caller can act on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct CallerCapabilities {
    /// You can look a result up by its `resultReference`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub can_reuse_prior_result: Option<bool>,
    /// You can ask a search for fewer results.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub can_reduce_scope: Option<bool>,
}

impl ToolCall {
    /// A call with no history and none of the options.
    pub fn new(run_id: Id, step_id: Id, tool: Tool, budget: Budget) -> Self {
        Self {
            run_id,
            step_id,
            tool,
            budget,
            task: None,
            history: Vec::new(),
            capabilities: None,
            freshness_ttl_seconds: None,
            retry_cap: None,
            repeat_cap: None,
            strict_arguments: None,
            preflight_price_usd: None,
        }
    }
}

impl Tool {
    /// A call to a tool that is not described yet, at this cost in USD.
    pub fn new(provider: Id, operation: Id, request: Map<String, Value>, cost_usd: Amount) -> Self {
        Self {
            provider,
            operation,
            request: request.into(),
            estimated_external_cost_usd: Some(cost_usd),
            estimated_model_cost_usd: None,
            definition: None,
            capability_id: None,
        }
    }
}

impl ToolDefinition {
    /// A tool with this schema that does this.
    pub fn new(input_schema: Value, effects: Effects) -> Self {
        let is_idempotent = effects == Effects::WritesIdempotently;
        let annotations = serde_json::json!({"readOnlyHint": effects.is_read_only(), "idempotentHint": is_idempotent});
        Self { input_schema: Some(input_schema.into()), annotations: Some(annotations) }
    }

    /// The value of a hint, such as `readOnlyHint`, if the tool gives it.
    pub fn hint(&self, name: &str) -> Option<bool> {
        self.annotations.as_ref()?[name].as_bool()
    }

    /// What the tool says that it does.
    pub fn effects(&self) -> Effects {
        match (self.hint("readOnlyHint"), self.hint("idempotentHint")) {
            (Some(true), _) => Effects::Reads,
            (_, Some(true)) => Effects::WritesIdempotently,
            _ => Effects::Writes,
        }
    }
}

impl Budget {
    /// This many USD, and any number of calls.
    pub fn new(remaining_usd: Amount) -> Self {
        Self { remaining_usd, reserved_usd: None, max_tool_calls_remaining: None }
    }
}

impl Task {
    /// The goal with this token.
    pub fn new(goal_hash: impl Into<String>) -> Self {
        Self { goal_hash: goal_hash.into() }
    }
}

fn without_format(schema: &mut schemars::Schema) {
    schema.remove("format");
}

fn any_object<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Value, D::Error> {
    object(deserializer).map(Value::Object)
}
