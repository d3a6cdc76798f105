//! When a call is refused. A refusal costs the model a turn, so repeats and failures of a free tool are let through.

use preflight_engine::history::{CallHistory, LAPSE_SECONDS};
use preflight_engine::{Amount, Arguments, ReasonCode};

use crate::memory::Served;
use crate::pauses::{Pauses, back_off};
use crate::policy::Policy;
use crate::price::Unknown;
use crate::running::Running;
use crate::step::Refusal;
use crate::tool::Call;

/// A call with this many identical results in a row is backed off, if it has a price.
const RESULTS_OF_A_LOOP: usize = 5;
pub(crate) const FAILURES_OF_A_LOOP: usize = 3;
const CHECK_FIRST: &str = "It may have happened, so check first. If it has not, call again and it will run.";

/// What is known when a call begins.
pub(crate) struct Moment<'a> {
    pub call: &'a Call,
    pub now: f64,
    pub history: CallHistory<'a, u64, Served>,
    pub is_in_doubt: Option<&'a mut bool>,
    pub running: Option<&'a mut Running>,
    pub pauses: &'a Pauses,
    pub policy: &'a Policy,
    pub remaining: Option<Amount>,
}

type Check = fn(&mut Moment<'_>) -> Option<Refusal>;

/// These hold even when a result could be reused.
pub(crate) const BEFORE_REUSE: [Check; 4] = [invalid_arguments, same_write_running, write_in_doubt, max_repeats];
/// These only keep the call from being made.
pub(crate) const BEFORE_RUNNING: [Check; 7] =
    [rate_limit, same_results, repeated_failures, refused_account, approval_without_service, unknown_price, budget];

impl Moment<'_> {
    pub fn first_refusal(&mut self, checks: &[Check]) -> Option<Refusal> {
        checks.iter().find_map(|check| check(self))
    }

    fn backs_off(&self, since: f64, renewals: usize) -> Option<f64> {
        back_off(since, renewals, self.running.as_ref().map(|running| running.began), self.now)
    }
}

fn invalid_arguments(it: &mut Moment<'_>) -> Option<Refusal> {
    let Arguments::Invalid(_) = &it.call.arguments else { return None };
    let advice = format!("Correct the arguments and call again. {}", it.call.arguments.repairs(""));
    Some(Refusal::new(ReasonCode::InvalidRequest, advice))
}

fn same_write_running(it: &mut Moment<'_>) -> Option<Refusal> {
    let running = it.running.as_mut().filter(|running| it.call.is_unsafe_to_repeat() && !running.was_questioned)?;
    if it.now - running.began <= LAPSE_SECONDS {
        return Some(Refusal::new(ReasonCode::OutcomeUnknown, "The same call is still running. Wait for its result."));
    }
    running.was_questioned = true;
    let advice = format!("The same call has not answered for five minutes. {CHECK_FIRST}");
    Some(Refusal::new(ReasonCode::OutcomeUnknown, advice))
}

fn write_in_doubt(it: &mut Moment<'_>) -> Option<Refusal> {
    let is_in_doubt = it.is_in_doubt.as_mut().filter(|is_in_doubt| ***is_in_doubt)?;
    **is_in_doubt = false;
    let advice = format!("The same call was cancelled, timed out or lost its connection. {CHECK_FIRST}");
    Some(Refusal::new(ReasonCode::OutcomeUnknown, advice))
}

fn max_repeats(it: &mut Moment<'_>) -> Option<Refusal> {
    let limit = it.call.tool.0.settings.max_repeats?;
    let times = it.history.loop_of_results().map(|attempt| attempt.label.times).fold(0, u32::saturating_add);
    let latest = it.history.last().filter(|latest| latest.succeeded() && times >= limit)?;
    let left = Some(latest.label.last + LAPSE_SECONDS - it.now).filter(|left| *left > 0.0)?;
    Some(no_progress(it, left))
}

fn rate_limit(it: &mut Moment<'_>) -> Option<Refusal> {
    let failures = it.history.attempts().chain(it.pauses.rate_limit(it.call));
    let left = failures.filter_map(|failure| failure.wait_left(it.now)).reduce(f64::max)?;
    Some(Refusal::for_now(ReasonCode::RetryAfter, "The provider's rate limit asked for a pause.", left))
}

fn same_results(it: &mut Moment<'_>) -> Option<Refusal> {
    let latest = it.history.last().filter(|latest| it.call.is_priced() && latest.succeeded())?;
    let renewals = it.history.loop_of_results().count().checked_sub(RESULTS_OF_A_LOOP)?;
    Some(no_progress(it, it.backs_off(latest.ended, renewals)?))
}

fn repeated_failures(it: &mut Moment<'_>) -> Option<Refusal> {
    let latest = it.history.last().filter(|_| it.call.is_priced())?;
    let standing = it.history.failures_in_a_row().take_while(|failure| !it.history.may_be_cured(failure));
    let left = it.backs_off(latest.ended, standing.count().checked_sub(FAILURES_OF_A_LOOP)?)?;
    let why = "It keeps failing, and each try costs money. Deal with its error, or try another approach.";
    Some(Refusal::for_now(ReasonCode::RepeatedFailure, why, left))
}

fn refused_account(it: &mut Moment<'_>) -> Option<Refusal> {
    let left = it.pauses.outage(it.call, it.now).filter(|_| it.call.is_priced())?;
    let why = "The provider keeps refusing the key or the quota. Tell the user, or use another provider.";
    Some(Refusal::for_now(ReasonCode::ProviderUnavailable, why, left))
}

fn approval_without_service(it: &mut Moment<'_>) -> Option<Refusal> {
    let advice = "It needs a person's approval, which only a shared budget can ask for. Tell the user.";
    (it.call.quote.needs_approval && !it.policy.has_shared_budget)
        .then(|| Refusal::new(ReasonCode::ApprovalRequired, advice))
}

fn unknown_price(it: &mut Moment<'_>) -> Option<Refusal> {
    let advice = match it.call.quote.unknown.filter(|_| it.policy.has_budget())? {
        Unknown::Tool => {
            "It costs money, and the budget cannot be kept because its price is not known. \
             Use another tool, or ask the user to give this one a price_usd in the policy."
        }
        Unknown::Arguments => "Its price depends on arguments that cannot be read. Send them as plain, valid JSON.",
    };
    Some(Refusal::new(ReasonCode::BudgetExceeded, advice))
}

fn budget(it: &mut Moment<'_>) -> Option<Refusal> {
    let most = it.call.quote.most;
    let left = it.remaining.filter(|left| it.call.is_priced() && most > *left)?.max(Amount::ZERO);
    let advice = format!(
        "It can cost up to ${most}, and ${left} of the budget is left. Use a cheaper call, or answer with what you have."
    );
    Some(Refusal::new(ReasonCode::BudgetExceeded, advice))
}

fn no_progress(it: &Moment<'_>, seconds: f64) -> Refusal {
    let why = "It keeps giving the same result. Use that result, or try another approach.";
    Refusal { saving: it.call.quote.usual, ..Refusal::for_now(ReasonCode::NoProgress, why, seconds) }
}
