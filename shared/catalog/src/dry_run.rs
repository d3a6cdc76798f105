//! Works out what a call would do and cost.

use preflight_engine::schema::Document;
use preflight_engine::{Amount, Arguments, CatalogTool, Detail, Effects, ErrorCode, Problem};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::{CallDigest, Capability, Cost, Currency, DryRunSupport, Effect, misspelling};

const PARAMS: &str = "/params";

/// What a valid call would do and cost.
#[derive(Clone, Debug)]
pub struct Plan {
    /// Absent for a free capability.
    pub cost: Option<Cost>,
    /// Its effects, and the assumptions behind its cost.
    pub effects: Vec<Effect>,
    /// Whether a person has to approve it.
    pub needs_approval: bool,
}

/// The result of a dry run. When `valid` is false it has only `violations`, any `warnings`, and empty `effects`.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct DryRun {
    /// The version of this response's shape.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interface_version: Option<&'static str>,
    /// Whether the params fit the capability's input_schema.
    pub valid: bool,
    /// The capability.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub capability_id: Option<String>,
    /// The version of its contract.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resolved_version: Option<String>,
    /// The proof to pass to invoke as dry_run_audit_id, good for 15 minutes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audit_id: Option<String>,
    /// Whether invoke will ask for a person's approval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub would_require_approval: Option<bool>,
    /// Absent for a free capability. Always read its currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_cost: Option<Cost>,
    /// What to correct. `details` lists every faulty field.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub violations: Vec<Violation>,
    /// Parameters that look like misspellings of known ones.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Detail>,
    /// What the call would do.
    pub effects: Vec<Effect>,
}

/// An error in the params.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Violation {
    #[serde(flatten)]
    problem: Problem,
    /// Names this dry run. It is no proof.
    audit_id: String,
}

impl Capability {
    /// Checks the params and prices the call.
    pub fn plan(&self, params: &Value) -> Result<Plan, Problem> {
        let report = self.input_schema.validate(&Document::new(params, PARAMS));
        let issues = report.map_err(|limit| Problem::over_limit(limit, PARAMS))?.errors;
        let hint = "Correct every field in `details`. Describe the capability to see its input_schema.";
        if let Some(problem) = Problem::from_issues(issues, hint) {
            return Err(problem);
        }
        let (cost, assumptions) = self.quote(params).map(|quote| (quote.cost, quote.assumptions)).unzip();
        let effect = |kind: &str, resource: &str, description: &str| Effect {
            kind: kind.to_owned(),
            resource: resource.to_owned(),
            description: description.to_owned(),
        };
        let own = self.effects_of(params).map(|rule| effect(&rule.kind, &rule.resource, &rule.description));
        let assumed = assumptions.into_iter().flatten().map(|text| effect("cost_assumption", "estimate", text));
        let needs_approval = self.needs_approval(cost.map_or(Amount::ZERO, |cost| cost.amount_max.0));
        Ok(Plan { cost, effects: own.chain(assumed).collect(), needs_approval })
    }

    pub(crate) fn dry_run(&self, params: &Value, now: u64) -> Result<DryRun, Problem> {
        if self.dry_run == DryRunSupport::NotApplicable {
            let message = format!("{} has no dry run.", self.capability_id);
            return Err(
                Problem::new(ErrorCode::DryRunNotApplicable, message, "Invoke it directly.").at("/capability_id")
            );
        }
        let plan = self.plan(params);
        let audit_id = CallDigest::new(self, params).audit_id(plan.is_ok(), now);
        let warnings = misspelling::find(self, params, PARAMS);
        match plan {
            Ok(plan) => Ok(DryRun {
                interface_version: Some("1.0"),
                valid: true,
                capability_id: Some(self.capability_id.clone()),
                resolved_version: Some(self.version.clone()),
                audit_id: Some(audit_id),
                would_require_approval: Some(plan.needs_approval),
                estimated_cost: plan.cost,
                violations: Vec::new(),
                warnings,
                effects: plan.effects,
            }),
            Err(problem) if problem.code == ErrorCode::ValidationError => {
                Ok(DryRun { violations: vec![Violation { problem, audit_id }], warnings, ..DryRun::default() })
            }
            Err(problem) => Err(problem),
        }
    }

    /// What the decision rules need to know about a call.
    pub(crate) fn as_tool(&self, request: &Document<'_>) -> CatalogTool {
        let cost = self.quote(request.value()).map(|quote| quote.cost);
        let amount_max = cost.map_or(Amount::ZERO, |cost| cost.amount_max.0);
        let kinds: Vec<_> = self.effects_of(request.value()).map(|effect| effect.kind.as_str()).collect();
        CatalogTool {
            arguments: Arguments::strictly(self.input_schema.validate(request), request.pointer()),
            effects: match kinds[..] {
                [] => Effects::None,
                _ if kinds.iter().all(|kind| *kind == "read") => Effects::Reads,
                _ => Effects::Writes,
            },
            max_cost_usd: cost.is_none_or(|cost| cost.currency == Currency::Usd).then_some(amount_max.min(Amount::MAX)),
            needs_approval: self.needs_approval(amount_max),
        }
    }
}
