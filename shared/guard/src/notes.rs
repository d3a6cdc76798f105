//! What the model is told after a call has run.

use preflight_engine::history::CallHistory;
use preflight_engine::{Arguments, ReasonCode};

use crate::memory::Served;
use crate::pauses::REFUSALS_OF_AN_OUTAGE;
use crate::refusals::FAILURES_OF_A_LOOP;
use crate::tool::Call;

const RESULTS_WORTH_A_NOTE: usize = 3;

/// The note for the call that ends `history`, and its reasons.
pub(crate) fn after(
    call: &Call,
    history: &CallHistory<'_, u64, Served>,
    failed: bool,
    account_refusals: usize,
) -> (Option<String>, Vec<ReasonCode>) {
    let (mut note, mut reasons) = (None, Vec::new());
    let mut add = |reason, sentence: &str| {
        note.get_or_insert_with(|| String::from("Preflight:")).extend([" ", sentence]);
        reasons.push(reason);
    };
    if failed && matches!(call.arguments, Arguments::Doubtful(_)) {
        let repairs = call.arguments.repairs("");
        add(ReasonCode::DoubtfulRequest, &format!("The arguments do not quite fit the tool's schema. {repairs}"));
    }
    if !failed && history.loop_of_results().nth(RESULTS_WORTH_A_NOTE - 1).is_some() {
        let advice = "This call keeps giving the same result. Unless you are waiting for a change, try something else.";
        add(ReasonCode::NoProgress, advice);
    }
    if history.failures_in_a_row().nth(FAILURES_OF_A_LOOP - 1).is_some() {
        add(ReasonCode::RepeatedFailure, "This call keeps failing. Deal with its error, or try another approach.");
    }
    if account_refusals >= REFUSALS_OF_AN_OUTAGE {
        add(ReasonCode::ProviderUnavailable, "The provider keeps refusing the key or the quota. Tell the user.");
    }
    if !failed && call.tool.0.is_declared_write && history.successes().nth(1).is_some() {
        add(ReasonCode::DuplicateSideEffect, "The same call had already succeeded, so its effect may now be doubled.");
    }
    (note, reasons)
}
