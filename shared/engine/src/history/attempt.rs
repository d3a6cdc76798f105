//! One earlier call.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How long evidence can block a call, unless it names a time of its own.
pub const LAPSE_SECONDS: f64 = 300.0;

/// How a call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It might work if tried again, as after a timeout or a 429.
    TransientFailure,
    /// It was refused and had no effect, and would be refused again.
    TerminalFailure,
    /// It is still running.
    Pending,
    /// It worked.
    Success,
}

/// What a failure was about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FailureScope {
    /// This one call.
    Call,
    /// Every call to the provider, as with an expired key or an empty account.
    Provider,
}

/// One earlier call, with a `Digest` of its result and whatever `Label` its keeper knows it by.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Attempt<Digest, Label> {
    /// For the keeper of the history.
    pub label: Label,
    /// How it ended.
    pub outcome: Outcome,
    /// The moment when it began.
    pub began: f64,
    /// The moment when it ended.
    pub ended: f64,
    /// The digest of its result or its error.
    pub result: Option<Digest>,
    /// Whether its result can be handed out again.
    pub is_kept: bool,
    /// Whether it served the present goal. Other attempts can only speak against a skip.
    pub is_evidence: bool,
    /// What a failure was about.
    pub scope: Option<FailureScope>,
    /// For how many seconds after its end it holds calls back.
    pub retry_after: Option<f64>,
}

impl<Digest: PartialEq, Label> Attempt<Digest, Label> {
    /// An attempt at the present goal, of which no more is known.
    pub fn new(label: Label, outcome: Outcome, began: f64, ended: f64) -> Self {
        let (result, scope, retry_after) = (None, None, None);
        Self { label, outcome, began, ended, result, is_kept: false, is_evidence: true, scope, retry_after }
    }

    /// Whether it worked.
    pub fn succeeded(&self) -> bool {
        self.outcome == Outcome::Success
    }

    /// Whether it has ended, and did not work.
    pub fn failed(&self) -> bool {
        matches!(self.outcome, Outcome::TransientFailure | Outcome::TerminalFailure)
    }

    /// Whether it may take effect, or have taken it, though nobody has been told so.
    pub fn may_have_landed(&self) -> bool {
        matches!(self.outcome, Outcome::TransientFailure | Outcome::Pending)
    }

    /// Whether both worked, with one result.
    pub fn repeats(&self, earlier: &Self) -> bool {
        self.succeeded() && earlier.succeeded() && self.has_result_of(earlier)
    }

    /// The seconds that are left of the pause which a transient failure asked for.
    pub fn wait_left(&self, now: f64) -> Option<f64> {
        let left = self.retry_after? - (now - self.ended);
        (self.outcome == Outcome::TransientFailure && left > 0.0).then_some(left)
    }

    /// The seconds for which it can still block a call. A blocked call brings no new evidence, so this must run out.
    pub fn blocks_for(&self, now: f64) -> f64 {
        self.retry_after.unwrap_or(LAPSE_SECONDS) - (now - self.ended)
    }

    pub(super) fn has_result_of(&self, other: &Self) -> bool {
        self.result.is_some() && self.result == other.result
    }

    pub(super) fn contradicts(&self, other: &Self) -> bool {
        self.result.is_some() && other.result.is_some() && self.result != other.result
    }

    pub(super) fn is_outage(&self) -> bool {
        self.outcome == Outcome::TerminalFailure && self.scope == Some(FailureScope::Provider)
    }
}
