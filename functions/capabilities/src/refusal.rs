//! The error response for each way in which a budget declines.

use preflight_budgets::{Declined, Reason};
use preflight_http::{Code, Refusal};

pub(crate) fn refusal(declined: Declined) -> Refusal {
    match declined {
        Declined::Refused(problem) => problem.map_code(code).into(),
        Declined::Store(error) => {
            let hint = "Send the same request again, with the same idempotency_key if it has one.";
            Refusal::new(Code::StoreUnavailable, "The store is busy or out of reach.", hint).because(error)
        }
    }
}

fn code(reason: Reason) -> Code {
    match reason {
        Reason::Unauthorized => Code::Unauthorized,
        Reason::Forbidden => Code::Forbidden,
        Reason::DryRunRequired => Code::DryRunRequired,
        Reason::ApprovalRequired => Code::ApprovalRequired,
        Reason::ApprovalDenied => Code::ApprovalDenied,
        Reason::TooManyApprovals => Code::TooManyApprovals,
        Reason::BudgetExceeded => Code::BudgetExceeded,
        Reason::CurrencyMismatch => Code::CurrencyMismatch,
        Reason::IdempotencyConflict => Code::IdempotencyConflict,
        Reason::AlreadySettled => Code::AlreadySettled,
        Reason::Request(code) => Code::Request(code),
    }
}
