//! A request that is known to be well formed, so that deciding it cannot fail.

use preflight_schema::wording::quote;
use preflight_schema::{Document, Shape};

use super::evidence::Evidence;
use super::request::{MAX_HISTORY, Tool, ToolCall};
use super::verdict::{Action, Estimate, HistoryStub, Recommendation, Verdict};
use crate::aliases::Alias;
use crate::amount::Amount;
use crate::arguments::{Arguments, InputSchema};
use crate::decision::{Decision, ReasonCode};
use crate::envelope::{self, Seconds};
use crate::fingerprint::fingerprint;
use crate::history::{CallHistory, Others, ProviderHistory};
use crate::message;
use crate::problem::{ErrorCode, Problem};
use crate::rules::{self, Ruling};
use crate::situation::{NOW, Profile, Situation, Source};
use crate::tool::{Effects, ToolCatalog};

const REQUEST: &str = "/tool/request";

const MAX_LEVELS: usize = 16;
const LEVELS_ABOVE_REQUEST: usize = 2;
const MAX_NODES: usize = 10_000;

/// A call that is ready to be decided.
#[derive(Clone, Debug)]
pub struct Proposal {
    call: ToolCall,
    fingerprint: String,
    /// With a rounded number in the arguments, an equal fingerprint does not prove an equal call.
    may_be_rounded: bool,
    external_cost: Amount,
    profile: Profile,
}

impl Proposal {
    /// Checks what the types of a [`ToolCall`] cannot.
    pub fn new(call: ToolCall, catalog: &impl ToolCatalog) -> Result<Self, Problem> {
        Self::parsed_from(None, call, catalog)
    }

    /// Reads a call of up to 16 MB.
    pub fn from_json(body: &[u8], catalog: &impl ToolCatalog) -> Result<Self, Problem> {
        let text = envelope::text(body)?;
        Self::parsed_from(Some(&text), envelope::read_text(&text, ErrorCode::ValidationError)?, catalog)
    }

    /// Reads the body of a request to the service, which limits its size, depth and history.
    pub fn from_request(body: &[u8], catalog: &impl ToolCatalog) -> Result<Self, Problem> {
        if body.len() > envelope::MAX_BODY_BYTES {
            return Err(envelope::too_large());
        }
        let text = envelope::text(body)?;
        Self::within_limits(body, &text, envelope::read_text(&text, ErrorCode::ValidationError)?, catalog)
    }

    pub(super) fn within_limits(
        body: &[u8],
        text: &str,
        call: ToolCall,
        catalog: &impl ToolCatalog,
    ) -> Result<Self, Problem> {
        if call.history.len() > MAX_HISTORY {
            let message = format!("The history has more than {MAX_HISTORY} entries.");
            return Err(Problem::invalid("/history", message, "Drop the oldest entries."));
        }
        if may_have_too_many_nodes(body) && Shape::of(&envelope::read_value(body)?).nodes > MAX_NODES {
            let message = format!("The request holds more than {MAX_NODES} JSON values.");
            return Err(Problem::invalid(REQUEST, message, "Send smaller arguments or a shorter history."));
        }
        if Shape::of(&call.tool.request).levels + LEVELS_ABOVE_REQUEST > MAX_LEVELS {
            let message = format!("The request is nested more than {MAX_LEVELS} levels deep.");
            return Err(Problem::invalid(REQUEST, message, "Send arguments with fewer levels of nesting."));
        }
        Self::parsed_from(Some(text), call, catalog)
    }

    fn parsed_from(text: Option<&str>, call: ToolCall, catalog: &impl ToolCatalog) -> Result<Self, Problem> {
        let tool = &call.tool;
        // The reference service compares an alias's numbers as they are parsed.
        let text = text.filter(|_| tool.definition.is_some() || tool.capability_id.is_some());
        let arguments = Document::parsed_from(text, &tool.request, REQUEST);
        let (mut profile, catalog_cost) = profile(tool, &arguments, text, catalog)?;
        if call.strict_arguments == Some(true) {
            profile.arguments = profile.arguments.without_doubt();
        }
        let external_cost = tool.estimated_external_cost_usd.or(catalog_cost).ok_or_else(|| {
            let message = "The property \"estimatedExternalCostUsd\" is required.";
            let hint = "Send what the call would cost in USD, or 0. Only a capability priced in USD supplies it.";
            Problem::invalid("/tool/estimatedExternalCostUsd", message, hint)
        })?;
        let fingerprint = fingerprint(tool.provider.as_str(), tool.operation.as_str(), &tool.request);
        let may_be_rounded = arguments.may_be_rounded();
        Ok(Self { call, fingerprint, may_be_rounded, external_cost, profile })
    }

    /// Applies the rules.
    pub fn decide(&self) -> Verdict {
        let evidence = Evidence::gather(&self.call, Some(self.fingerprint.as_str()).filter(|_| !self.may_be_rounded));
        let situation = self.situation(&evidence);
        let ruling = rules::first_that_applies(&situation);
        let fee = self.call.preflight_price_usd.unwrap_or(Estimate::DEFAULT_FEE);
        let has_message = self.profile.is_described() && ruling.decision != Decision::Allow;
        Verdict {
            decision: ruling.decision,
            enforcement: ruling.decision.enforcement(),
            request_fingerprint: self.fingerprint.clone(),
            matched_call_id: ruling.matched.map(|attempt| evidence.entries[attempt.label].tool_call_id.clone()),
            issues: self.profile.arguments.issues().to_vec(),
            estimated: Estimate::of(ruling.decision, fee, self.external_cost),
            recommendation: recommendation(&ruling, &evidence),
            message: has_message.then(|| message::for_the_model(&ruling, &situation, REQUEST)),
            history_entry: self.profile.is_described().then(|| HistoryStub {
                tool_call_id: self.call.step_id.as_str().to_owned(),
                fingerprint: self.fingerprint.clone(),
                provider: self.call.tool.provider.as_str().to_owned(),
                read_only: self.profile.effects.is_read_only(),
                goal_hash: self.call.task.as_ref().map(|task| task.goal_hash.clone()),
            }),
            reason_codes: ruling.reasons,
        }
    }

    fn situation<'a>(&'a self, evidence: &'a Evidence<'a>) -> Situation<'a> {
        let ToolCall { tool, budget, .. } = &self.call;
        let can = self.call.capabilities.unwrap_or_default();
        let others = match self.profile.effects {
            _ if !self.profile.is_described() => Others::NONE,
            Effects::None => evidence.others.without_writes(),
            _ => evidence.others,
        };
        let ttl = self.call.freshness_ttl_seconds.map(Seconds::get);
        Situation {
            tool: &self.profile,
            call: CallHistory::new(&evidence.of_call, others),
            provider: ProviderHistory::new(&evidence.of_provider),
            reuse_within: ttl.filter(|ttl| can.can_reuse_prior_result == Some(true) && *ttl > 0.0),
            retry_cap: self.call.retry_cap.map_or(1, |cap| cap.get() as usize),
            repeat_cap: self.call.repeat_cap.map(|cap| cap.get() as usize),
            cost: self.external_cost + tool.estimated_model_cost_usd.unwrap_or_default(),
            available: budget.remaining_usd - budget.reserved_usd.unwrap_or_default(),
            has_calls_left: budget.max_tool_calls_remaining.is_none_or(|calls| calls.get() > 0),
            can_shrink: can.can_reduce_scope == Some(true)
                && alias(tool).is_some_and(|it| it.can_shrink(&tool.request)),
        }
    }
}

/// What is known about the tool, and the catalog's price if it has one in USD.
fn profile(
    tool: &Tool,
    request: &Document<'_>,
    text: Option<&str>,
    catalog: &impl ToolCatalog,
) -> Result<(Profile, Option<Amount>), Problem> {
    const CAPABILITY_ID: &str = "/tool/capabilityId";
    let known = |source, arguments, effects| Profile { source, arguments, effects, needs_approval: false };
    match (&tool.definition, &tool.capability_id) {
        (None, None) => Ok(match alias(tool) {
            Some(alias) => (known(Source::Alias, alias.check(request), Effects::None), None),
            None => (known(Source::Unknown, Arguments::Unchecked(Vec::new()), Effects::Writes), None),
        }),
        (Some(definition), None) => {
            let arguments = InputSchema::within(definition.input_schema.clone(), text).check(request);
            Ok((known(Source::Described, arguments, definition.effects()), None))
        }
        (None, Some(id)) => {
            let entry = catalog.judge(id.as_str(), request).map_err(|hint| {
                Problem::invalid(CAPABILITY_ID, format!("There is no capability {}.", quote(id.as_str())), hint)
            })?;
            let described = known(Source::Described, entry.arguments, entry.effects);
            Ok((Profile { needs_approval: entry.needs_approval, ..described }, entry.max_cost_usd))
        }
        (Some(_), Some(_)) => Err(Problem::invalid(
            CAPABILITY_ID,
            "tool.definition and tool.capabilityId both describe the tool.",
            "Send only one of them.",
        )),
    }
}

fn alias(tool: &Tool) -> Option<Alias> {
    Alias::of(tool.provider.as_str(), tool.operation.as_str())
}

fn recommendation(ruling: &Ruling<'_>, evidence: &Evidence<'_>) -> Option<Recommendation> {
    let to = |action| Recommendation { action, result_reference: None, retry_after_seconds: None };
    match ruling.reasons[..] {
        [ReasonCode::FreshPriorResult] => {
            let result_reference = evidence.entries[ruling.matched?.label].result_reference.clone();
            Some(Recommendation { result_reference, ..to(Action::ReuseResult) })
        }
        [ReasonCode::RetryAfter] => {
            let microseconds = (ruling.matched?.wait_left(NOW)? * 1e6).round().max(1.0);
            Some(Recommendation { retry_after_seconds: Some(Seconds(microseconds / 1e6)), ..to(Action::RetryLater) })
        }
        [ReasonCode::ReduceScope] => Some(to(Action::ReduceScope)),
        _ => None,
    }
}

/// Every value but the root follows a comma or an opening bracket, and counting those is far cheaper than parsing.
fn may_have_too_many_nodes(body: &[u8]) -> bool {
    body.len() > MAX_NODES && body.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count() >= MAX_NODES
}
