//! What a guard tells its shell to do.

use std::time::Duration;

use preflight_engine::{Amount, Arguments, ReasonCode};

use crate::tool::{Call, Input, Tool};

/// What to do with a call.
#[derive(Debug)]
#[must_use]
pub enum Step<Kept> {
    /// Make it, and hand the ticket back when it ends.
    Run(Ticket),
    /// The same reusable call is running. When its ticket has been handed back, begin this one again.
    Join(CallId),
    /// Answer with this earlier result.
    Reuse(Reused<Kept>),
    /// Do not make it, and tell the model why.
    Refuse(Refusal),
}

/// Names a running call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CallId(pub(crate) u64);

/// A running call. Until it is handed back, its cost stays held and, if it is a write, nothing is reused.
#[derive(Debug)]
#[must_use]
pub struct Ticket {
    pub(crate) id: CallId,
    pub(crate) call: Call,
    pub(crate) began: f64,
}

/// An earlier result that stands for a call.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reused<Kept> {
    /// The result, as it was kept.
    pub result: Kept,
    /// How long ago it was given.
    pub age: Duration,
    /// What it cost then.
    pub saving: Amount,
}

/// Why a call must not be made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Refusal {
    /// For the model: what happened, and what to do.
    pub message: String,
    /// The same, as a code.
    pub reason: ReasonCode,
    /// When asking again can succeed, if waiting is all that it takes.
    pub retry_after: Option<Duration>,
    /// The price of a call that would only have repeated its result.
    pub saving: Amount,
}

/// How a call that ran was booked.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// For the model to read after the result.
    pub note: Option<String>,
    /// What the note is about.
    pub reasons: Vec<ReasonCode>,
    /// What the call was charged.
    pub cost: Amount,
    /// Whether it failed.
    pub failed: bool,
}

/// A call that nobody waits for any more, and whose reply may still come.
#[derive(Debug)]
pub struct Abandoned {
    /// What it was charged.
    pub cost: Amount,
    /// Only a write's reply still matters.
    pub(crate) id: Option<CallId>,
}

/// A call that waits for its caller's input. Its cost stays held.
#[derive(Debug)]
#[must_use]
pub struct Paused(pub(crate) Ticket);

impl Ticket {
    /// What [`Step::Join`] calls it.
    pub fn id(&self) -> CallId {
        self.id
    }

    /// The tool that it calls.
    pub fn tool(&self) -> &Tool {
        &self.call.tool
    }

    /// The most that it can cost.
    pub fn held(&self) -> Amount {
        self.call.quote.most
    }

    /// Whether a person has to approve it first.
    pub fn needs_approval(&self) -> bool {
        self.call.quote.needs_approval
    }

    /// Whether a shared budget has to clear it first.
    pub fn needs_clearing(&self) -> bool {
        self.call.is_priced() || self.needs_approval()
    }

    /// Whether its result could be reused, and so is worth [keeping](crate::Reply::keep).
    pub fn wants_result(&self) -> bool {
        self.call.reuse_seconds().is_some()
    }

    /// Whether its arguments could be held against the tool's schema.
    pub fn was_checked(&self) -> bool {
        !matches!(self.call.arguments, Arguments::Unchecked(_))
    }
}

impl Paused {
    /// Whether it is the call with these arguments. One whose arguments could not be read is never recognised.
    pub fn is(&self, tool: &Tool, arguments: Input<'_>) -> bool {
        self.0.tool().name() == tool.name()
            && self.0.call.key.is_some()
            && self.0.tool().examine(arguments).key == self.0.call.key
    }
}

impl Receipt {
    /// What a shared budget is charged, or nothing if the call was turned away and its hold is given back.
    pub fn charge(&self) -> Option<Amount> {
        (!self.failed || self.cost > Amount::ZERO).then_some(self.cost)
    }
}

impl<Kept> Reused<Kept> {
    /// For the model to read after the result.
    pub fn note(&self) -> String {
        format!("Preflight: this result is reused from the same call {} s ago.", self.age.as_secs())
    }
}

impl Refusal {
    /// A refusal for this reason. `advice` says why in words, and what to do.
    pub fn new(reason: ReasonCode, advice: impl AsRef<str>) -> Self {
        let message = format!("Preflight did not run this call. {}", advice.as_ref());
        Self { message, reason, retry_after: None, saving: Amount::ZERO }
    }

    /// A refusal that lapses after these seconds.
    pub(crate) fn for_now(reason: ReasonCode, why: impl AsRef<str>, seconds: f64) -> Self {
        let advice = format!("{} It can run again in {}.", why.as_ref(), preflight_engine::seconds(seconds));
        Self { retry_after: Duration::try_from_secs_f64(seconds).ok(), ..Self::new(reason, advice) }
    }
}
