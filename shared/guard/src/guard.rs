//! The life of a call: it begins, and then it is finished, abandoned or withdrawn.

use std::time::Duration;

use preflight_engine::history::{CallHistory, LAPSE_SECONDS};
use preflight_engine::{Amount, Outcome, ToolDefinition};

use crate::account::Totals;
use crate::meaning::{Failure, looks_like_error};
use crate::memory::{Memory, Past, Served};
use crate::pauses::Pauses;
use crate::policy::{Policy, Settings};
use crate::refusals::{BEFORE_REUSE, BEFORE_RUNNING, Moment};
use crate::reply::Reply;
use crate::running::Traffic;
use crate::step::{Abandoned, CallId, Receipt, Refusal, Reused, Step, Ticket};
use crate::tool::{Call, Input, Tool};
use crate::{digest, notes};

/// The history of one agent's calls. `Kept` is the form in which its shell hands out a result again.
///
/// Every `now` is the time since one fixed moment of the shell's choice.
pub struct Guard<Kept> {
    policy: Policy,
    memory: Memory<Kept>,
    traffic: Traffic,
    pauses: Pauses,
    totals: Totals,
    last_moment: f64,
    last_id: CallId,
}

/// What the history says of a call that is beginning.
enum Plan {
    Run,
    Join(CallId),
    Reuse,
    Refuse(Refusal),
}

impl<Kept: Clone> Guard<Kept> {
    /// A guard with no history.
    pub fn new(policy: Policy) -> Self {
        Self {
            memory: Memory::new(policy.kept_bytes),
            traffic: Traffic::default(),
            pauses: Pauses::default(),
            totals: Totals { remaining_usd: policy.budget, ..Totals::default() },
            last_moment: 0.0,
            last_id: CallId(0),
            policy,
        }
    }

    /// A tool with this definition and these settings, which the policy overrides.
    pub fn tool(&self, name: &str, definition: &ToolDefinition, settings: Settings) -> Tool {
        Tool::new(name, definition, self.policy.settings_for(name, settings))
    }

    /// The policy.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// What it has done so far.
    pub fn totals(&self) -> Totals {
        self.totals
    }

    /// Says what to do with a call.
    pub fn begin<'a>(&mut self, tool: &Tool, arguments: impl Into<Input<'a>>, now: Duration) -> Step<Kept> {
        let (call, now) = (tool.examine(arguments.into()), self.tick(now));
        let step = match self.plan(&call, now) {
            Plan::Join(leader) => return Step::Join(leader),
            Plan::Refuse(refusal) => {
                self.totals.refusals += 1;
                self.totals.saved_usd = self.totals.saved_usd + refusal.saving;
                Step::Refuse(refusal)
            }
            Plan::Reuse if let Some(reused) = self.reuse(&call, now) => Step::Reuse(reused),
            Plan::Reuse | Plan::Run => Step::Run(self.run(call, now)),
        };
        self.totals.calls += 1;
        step
    }

    /// Books a call's reply. The receipt may have a note for the model.
    pub fn finish(&mut self, ticket: Ticket, reply: Reply<'_, Kept>, now: Duration) -> Receipt {
        let (now, call) = (self.tick(now), &ticket.call);
        let seems_failed = reply.is_error || looks_like_error(reply.text);
        // A file that a free tool has read may well start with "Error:".
        let is_believed = reply.is_error || call.is_priced() || call.tool.0.is_declared_write;
        let failure = seems_failed.then(|| if is_believed { Failure::read(reply.text) } else { Failure::Other });
        let cost = match &call.tool.0.settings.price {
            Some(price) if let Some(reported) = price.reported_in(reply.text) => reported,
            _ if reply.is_error && failure.is_some_and(Failure::is_free) => Amount::ZERO,
            _ => call.quote.usual,
        };
        if call.is_write() && failure == Some(Failure::Unknown) {
            self.traffic.add_lost_write(call.key, now);
        }
        let kept = reply.kept.filter(|_| ticket.wants_result() && !seems_failed);
        self.book(&ticket, Ending { failure, digest: digest::of(reply.text), cost, kept }, now)
    }

    /// Gives up a call that was cancelled, or whose connection was lost. It may have happened, so it is charged.
    pub fn abandon(&mut self, ticket: Ticket, now: Duration) -> Abandoned {
        let (now, call) = (self.tick(now), &ticket.call);
        let cost = call.quote.usual;
        if call.is_write() {
            self.traffic.await_reply(ticket.id, now);
            self.book(&ticket, Ending { failure: Some(Failure::Unknown), digest: 0, cost, kept: None }, now);
        } else {
            self.release(&ticket, cost);
        }
        Abandoned { cost, id: call.is_write().then_some(ticket.id) }
    }

    /// Takes the reply to an abandoned call. From then on, a write can no longer land.
    pub fn finish_late(&mut self, abandoned: Abandoned, reply: &Reply<'_, Kept>, now: Duration) {
        let (now, Some(id)) = (self.tick(now), abandoned.id) else { return };
        self.traffic.hear_reply(id, now);
        if (reply.is_error || looks_like_error(reply.text)) && Failure::read(reply.text) == Failure::Unknown {
            self.traffic.add_lost_write(None, now);
        }
    }

    /// Takes back a call that was never sent, as when a shared budget declined it. It counts as refused.
    pub fn withdraw(&mut self, ticket: Ticket) {
        self.release(&ticket, Amount::ZERO);
        self.totals.refusals += 1;
    }

    /// No two events share a moment, so their order is never in doubt, whatever the clock does.
    fn tick(&mut self, now: Duration) -> f64 {
        self.last_moment = now.as_secs_f64().max(self.last_moment.next_up());
        self.last_moment
    }

    fn plan(&mut self, call: &Call, now: f64) -> Plan {
        let others = self.traffic.others(call);
        let reuse = call.key.zip(call.reuse_seconds());
        let has_result = reuse.is_some_and(|(key, _)| self.memory.result(&key).is_some());
        let record = call.key.and_then(|key| self.memory.record(&key));
        let (attempts, is_in_doubt) = record.map(|it| (&it.attempts[..], &mut it.is_in_doubt)).unzip();
        let mut it = Moment {
            call,
            now,
            history: CallHistory::new(attempts.unwrap_or_default(), others),
            is_in_doubt,
            running: call.key.and_then(|key| self.traffic.running(&key)),
            pauses: &self.pauses,
            policy: &self.policy,
            remaining: self.totals.remaining_usd,
        };
        if let Some(refusal) = it.first_refusal(&BEFORE_REUSE) {
            return Plan::Refuse(refusal);
        }
        if let Some((_, ttl)) = reuse {
            if has_result && it.history.reusable(now, ttl).is_some() {
                return Plan::Reuse;
            }
            // Waiting is only worth it if the result is likely to be reusable.
            let is_steady = it.history.last().is_none_or(|last| last.is_kept) && !it.history.is_changing();
            if let Some(running) = it.running.as_ref().filter(|_| is_steady)
                && let Some(leader) = running.latest
                && !others.void(running.began)
                && now - running.began <= ttl.min(LAPSE_SECONDS)
            {
                return Plan::Join(leader);
            }
        }
        it.first_refusal(&BEFORE_RUNNING).map_or(Plan::Run, Plan::Refuse)
    }

    fn reuse(&mut self, call: &Call, now: f64) -> Option<Reused<Kept>> {
        let result = self.memory.result(&call.key?)?.clone();
        let Past { label: served, ended, .. } = self.memory.record(&call.key?)?.attempts.first_mut()?;
        (served.times, served.last) = (served.times.saturating_add(1), now);
        self.totals.reuses += 1;
        self.totals.saved_usd = self.totals.saved_usd + served.cost;
        Some(Reused { result, age: Duration::try_from_secs_f64(now - *ended).unwrap_or_default(), saving: served.cost })
    }

    fn run(&mut self, call: Call, now: f64) -> Ticket {
        self.last_id.0 += 1;
        let ticket = Ticket { id: self.last_id, call, began: now };
        self.totals.hold(ticket.held());
        self.traffic.begin(&ticket);
        self.pauses.begin(&ticket);
        ticket
    }

    fn release(&mut self, ticket: &Ticket, cost: Amount) {
        self.totals.settle(ticket.held(), cost);
        self.traffic.end(ticket);
        self.pauses.end(ticket);
    }

    fn book(&mut self, ticket: &Ticket, ending: Ending<Kept>, now: f64) -> Receipt {
        let (call, Ending { failure, digest, cost, kept }) = (&ticket.call, ending);
        self.release(ticket, cost);
        let outcome = if failure.is_some() { Outcome::TransientFailure } else { Outcome::Success };
        let mut attempt = Past::new(Served { cost, times: 1, last: now }, outcome, ticket.began, now);
        attempt.result = Some(digest);
        if let Some(Failure::RateLimit(wait)) = failure {
            attempt.retry_after = wait.map(|seconds| seconds.min(LAPSE_SECONDS));
        }
        self.pauses.add(call, &attempt, failure);
        let attempts = call.key.map_or(&[][..], |key| {
            let record = self.memory.add(key, attempt, kept, call.tool.0.settings.max_repeats.unwrap_or(0));
            record.is_in_doubt |= call.is_unsafe_to_repeat() && failure == Some(Failure::Unknown);
            &record.attempts
        });
        let is_repeat = attempts.get(1).is_some_and(|previous| attempt.repeats(previous));
        self.traffic.add_effects(call, now, failure.is_none(), is_repeat);
        let history = CallHistory::new(attempts, self.traffic.others(call));
        let (note, reasons) = notes::after(call, &history, failure.is_some(), self.pauses.refusals(call));
        Receipt { note, reasons, cost, failed: failure.is_some(), digest }
    }
}

/// How a call ended, once its reply has been read.
struct Ending<Kept> {
    failure: Option<Failure>,
    digest: u64,
    cost: Amount,
    kept: Option<(Kept, usize)>,
}
