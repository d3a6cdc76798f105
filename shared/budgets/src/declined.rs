//! Why an operation was not carried out, or a call was not cleared.

use preflight_engine::{ErrorCode, Problem};
use preflight_outside::NoRandomness;
use preflight_store::StoreError;
use serde::Serialize;

/// An answer other than yes.
#[derive(Debug)]
pub enum Declined {
    /// The request cannot be granted as it stands. Nothing was taken.
    Refused(Box<Problem<Reason>>),
    /// The table failed. A write may have landed all the same.
    Store(StoreError),
}

/// The ground for a refusal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    /// The token is missing or not valid.
    Unauthorized,
    /// The caller may not do this.
    Forbidden,
    /// The capability needs the proof of a dry run.
    DryRunRequired,
    /// A person has to approve the call.
    ApprovalRequired,
    /// A person refused the call.
    ApprovalDenied,
    /// The budget has as many pending approvals as it may.
    TooManyApprovals,
    /// The budget does not cover the call.
    BudgetExceeded,
    /// The budget or the hold is in another currency.
    CurrencyMismatch,
    /// The idempotency key belongs to another call.
    IdempotencyConflict,
    /// The hold, the approval or the budget was already settled another way.
    AlreadySettled,
    /// The request itself is at fault.
    #[serde(untagged)]
    Request(ErrorCode),
}

impl From<Problem<Reason>> for Declined {
    fn from(problem: Problem<Reason>) -> Self {
        Self::Refused(Box::new(problem))
    }
}

impl From<Problem> for Declined {
    fn from(problem: Problem) -> Self {
        problem.map_code(Reason::Request).into()
    }
}

impl From<StoreError> for Declined {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl From<NoRandomness> for Declined {
    fn from(error: NoRandomness) -> Self {
        Self::Store(error.into())
    }
}
