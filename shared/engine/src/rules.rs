//! The decision rules. The first one that applies decides.

use crate::arguments::Arguments;
use crate::decision::{Decision, ReasonCode};
use crate::situation::{NOW, Past, Situation, Source};
use crate::tool::Effects;

type Rule = for<'a> fn(&Situation<'a>) -> Option<Ruling<'a>>;

const RULES: [Rule; 10] = [
    abstain_on_unknown_tool,
    block_invalid_request,
    block_at_repeat_cap,
    reuse_fresh_result,
    block_at_retry_cap,
    block_unavailable_provider,
    defer_until_retry_after,
    defer_over_budget,
    advise_on_signs,
    advise_smaller_search,
];

/// What a rule concluded.
pub(crate) struct Ruling<'a> {
    pub decision: Decision,
    pub reasons: Vec<ReasonCode>,
    /// The attempt that it rests on.
    pub matched: Option<&'a Past<'a>>,
}

pub(crate) fn first_that_applies<'a>(it: &Situation<'a>) -> Ruling<'a> {
    let ruling = RULES.iter().find_map(|rule| rule(it));
    ruling.unwrap_or_else(|| Ruling::new(Decision::Allow, ReasonCode::NoProvenWaste, None))
}

fn abstain_on_unknown_tool<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    (it.tool.source == Source::Unknown).then(|| Ruling::new(Decision::Advise, ReasonCode::UnsupportedOperation, None))
}

fn block_invalid_request<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let is_invalid = matches!(it.tool.arguments, Arguments::Invalid(_));
    is_invalid.then(|| Ruling::new(Decision::Block, ReasonCode::InvalidRequest, None))
}

fn block_at_repeat_cap<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let latest = first_of(it.repeat_cap?, it.call.loop_of_results())?;
    (latest.blocks_for(NOW) >= 0.0).then(|| Ruling::new(Decision::Block, ReasonCode::NoProgress, Some(latest)))
}

fn reuse_fresh_result<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let ttl = it.reuse_within.filter(|_| it.tool.effects.is_read_only())?;
    let fresh = if it.tool.is_described() { it.call.reusable(NOW, ttl) } else { it.call.fresh(NOW, ttl) }?;
    Some(Ruling::new(Decision::Reuse, ReasonCode::FreshPriorResult, Some(fresh)))
}

fn block_at_retry_cap<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let is_standing = |failure: &&Past<'a>| !it.call.may_be_cured(failure) && !it.provider.has_recovered_from(failure);
    let latest = first_of(it.retry_cap, it.call.terminal_failures().filter(is_standing))?;
    (!has_lapsed(it, latest)).then(|| Ruling::new(Decision::Block, ReasonCode::RetryCapReached, Some(latest)))
}

fn block_unavailable_provider<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let latest = it.provider.outages().find(|outage| outage.blocks_for(NOW) > 0.0)?;
    Some(Ruling::new(Decision::Block, ReasonCode::ProviderUnavailable, Some(latest)))
}

fn defer_until_retry_after<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let failures = it.provider.shared_failures().chain(it.call.attempts());
    let waits = failures.filter_map(|failure| Some((failure.wait_left(NOW)?, failure)));
    let (_, longest) = waits.min_by(|left, right| right.0.total_cmp(&left.0).then(left.1.label.cmp(&right.1.label)))?;
    Some(Ruling::new(Decision::Defer, ReasonCode::RetryAfter, Some(longest)))
}

fn defer_over_budget<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let limits =
        [(ReasonCode::BudgetExceeded, it.cost > it.available), (ReasonCode::ToolCallLimitReached, !it.has_calls_left)];
    Ruling::if_any(Decision::Defer, limits, None)
}

fn advise_on_signs<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let repeated = first_of(2, it.call.same_results());
    let done = it.call.successes().next().filter(|_| !it.tool.effects.is_read_only());
    let in_doubt = it.call.last().filter(|last| it.tool.effects == Effects::Writes && last.may_have_landed());
    let failed = it.call.terminal_failures().find(|failure| it.call.may_be_cured(failure) || has_lapsed(it, failure));
    // Three bare failures are within the reference's fields, and it allows a fourth.
    let failing = first_of(3, it.call.failures_in_a_row())
        .filter(|latest| it.tool.is_described() || latest.result.is_some())
        .or_else(|| first_of(5, it.provider.same_failures()));
    let signs = [
        (ReasonCode::UnsupportedOperation, matches!(it.tool.arguments, Arguments::Unchecked(_))),
        (ReasonCode::DoubtfulRequest, matches!(it.tool.arguments, Arguments::Doubtful(_))),
        (ReasonCode::NoProgress, repeated.is_some()),
        (ReasonCode::DuplicateSideEffect, done.is_some()),
        (ReasonCode::OutcomeUnknown, in_doubt.is_some()),
        (ReasonCode::FailedBefore, failed.is_some()),
        (ReasonCode::RepeatedFailure, failing.is_some()),
        (ReasonCode::ApprovalRequired, it.tool.needs_approval),
    ];
    Ruling::if_any(Decision::Advise, signs, repeated.or(done).or(in_doubt).or(failed).or(failing))
}

fn advise_smaller_search<'a>(it: &Situation<'a>) -> Option<Ruling<'a>> {
    let applies = it.can_shrink && it.cost.times(2) > it.available;
    applies.then(|| Ruling::new(Decision::Advise, ReasonCode::ReduceScope, None))
}

/// The reference service blocks an alias for as long as its failure is in the history.
fn has_lapsed(it: &Situation<'_>, failure: &Past<'_>) -> bool {
    it.tool.is_described() && failure.blocks_for(NOW) < 0.0
}

/// The first attempt, if there are at least `count`.
fn first_of<'a>(count: usize, mut attempts: impl Iterator<Item = &'a Past<'a>>) -> Option<&'a Past<'a>> {
    attempts.next().filter(|_| 1 + attempts.take(count).count() >= count)
}

impl<'a> Ruling<'a> {
    fn new(decision: Decision, reason: ReasonCode, matched: Option<&'a Past<'a>>) -> Self {
        Self { decision, reasons: vec![reason], matched }
    }

    fn if_any(
        decision: Decision,
        checks: impl IntoIterator<Item = (ReasonCode, bool)>,
        matched: Option<&'a Past<'a>>,
    ) -> Option<Self> {
        let reasons: Vec<_> = checks.into_iter().filter_map(|(reason, applies)| applies.then_some(reason)).collect();
        (!reasons.is_empty()).then_some(Self { decision, reasons, matched })
    }
}
