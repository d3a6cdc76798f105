//! The pauses that hold back more than one call: a tool's rate limit, and a provider's refusal of the account.

use std::sync::Arc;

use foldhash::HashMap;

use crate::meaning::Failure;
use crate::memory::Past;
use crate::step::{CallId, Ticket};
use crate::tool::Call;

const FIRST_PAUSE_SECONDS: f64 = 2.0;
const LONGEST_PAUSE_SECONDS: f64 = 60.0;
/// This many refusals of the key or the quota in a row show that it is not one call's fault.
pub(crate) const REFUSALS_OF_AN_OUTAGE: usize = 2;

/// The seconds that are left of a back-off, which began at `since` and has been renewed so many times.
/// While the one call that it let through is running, the others go on waiting.
pub(crate) fn back_off(since: f64, renewals: usize, probe_began: Option<f64>, now: f64) -> Option<f64> {
    let pause = (FIRST_PAUSE_SECONDS * 2_f64.powi(renewals.min(5) as i32)).min(LONGEST_PAUSE_SECONDS);
    match probe_began {
        Some(began) if began > since && now < began + LONGEST_PAUSE_SECONDS => Some(pause),
        _ => Some(since + pause - now).filter(|left| *left > 0.0),
    }
}

#[derive(Default)]
pub(crate) struct Pauses {
    /// For each priced tool, the attempt that asked for the longest wait.
    rate_limits: HashMap<Arc<str>, Past>,
    outages: HashMap<Arc<str>, Outage>,
}

#[derive(Default)]
struct Outage {
    refusals: usize,
    since: f64,
    probe: Option<(CallId, f64)>,
}

impl Pauses {
    pub fn rate_limit(&self, call: &Call) -> Option<&Past> {
        self.rate_limits.get(&call.tool.0.name)
    }

    /// How often in a row the call's provider has refused the account.
    pub fn refusals(&self, call: &Call) -> usize {
        self.outages.get(&call.tool.0.provider).map_or(0, |outage| outage.refusals)
    }

    /// The seconds for which the call's provider is backed off.
    pub fn outage(&self, call: &Call, now: f64) -> Option<f64> {
        let outage = self.outages.get(&call.tool.0.provider)?;
        let renewals = outage.refusals.checked_sub(REFUSALS_OF_AN_OUTAGE)?;
        back_off(outage.since, renewals, outage.probe.map(|(_, began)| began), now)
    }

    pub fn begin(&mut self, ticket: &Ticket) {
        if let Some(outage) = self.outages.get_mut(&ticket.call.tool.0.provider).filter(|_| ticket.call.is_priced()) {
            outage.probe = Some((ticket.id, ticket.began));
        }
    }

    pub fn end(&mut self, ticket: &Ticket) {
        if let Some(outage) = self.outages.get_mut(&ticket.call.tool.0.provider) {
            outage.probe = outage.probe.filter(|(id, _)| *id != ticket.id);
        }
    }

    pub fn add(&mut self, call: &Call, attempt: &Past, failure: Option<Failure>) {
        let tool = &call.tool.0;
        if failure == Some(Failure::Account) {
            let outage = self.outages.entry(tool.provider.clone()).or_default();
            (outage.refusals, outage.since) = (outage.refusals + 1, attempt.ended);
        } else if !self.outages.is_empty() {
            self.outages.remove(&tool.provider);
        }
        let wait_left = |attempt_that_asked: &Past| attempt_that_asked.wait_left(attempt.ended);
        if call.is_priced() && wait_left(attempt) > self.rate_limit(call).and_then(wait_left) {
            self.rate_limits.insert(tool.name.clone(), *attempt);
        }
    }
}
