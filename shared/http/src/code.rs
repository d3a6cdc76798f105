//! The service's error codes, and the status of each.

use axum::http::StatusCode;
use preflight_engine::ErrorCode;
use serde::Serialize;

/// Why the service refused a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// The body did not arrive in time.
    RequestTimeout,
    /// The route takes another method.
    MethodNotAllowed,
    /// The route is closed on this deployment.
    CapabilityUnavailable,
    /// The payment header cannot be read.
    InvalidPayment,
    /// The request has to be paid for.
    PaymentRequired,
    /// The payment or its identifier belongs to another request.
    PaymentAlreadyUsed,
    /// Payments cannot be taken now.
    PaymentUnavailable,
    /// Whether the money moved is not known yet.
    SettlementPending,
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
    /// The reservation or the approval was already settled another way.
    AlreadySettled,
    /// The table is busy or out of reach.
    StoreUnavailable,
    /// The local server turned the request away before it could take anything.
    Overloaded,
    /// The request itself is at fault.
    #[serde(untagged)]
    Request(ErrorCode),
}

impl Code {
    pub(crate) fn status(self) -> StatusCode {
        use Code::*;
        use ErrorCode::*;
        match self {
            Request(InvalidJson | ValidationError | SchemaTooComplex | DryRunNotApplicable) | InvalidPayment => {
                StatusCode::BAD_REQUEST
            }
            Unauthorized => StatusCode::UNAUTHORIZED,
            PaymentRequired => StatusCode::PAYMENT_REQUIRED,
            Forbidden => StatusCode::FORBIDDEN,
            Request(NotFound) => StatusCode::NOT_FOUND,
            MethodNotAllowed => StatusCode::METHOD_NOT_ALLOWED,
            RequestTimeout => StatusCode::REQUEST_TIMEOUT,
            PaymentAlreadyUsed | DryRunRequired | ApprovalRequired | ApprovalDenied | TooManyApprovals
            | BudgetExceeded | CurrencyMismatch | IdempotencyConflict | AlreadySettled => StatusCode::CONFLICT,
            Request(PayloadTooLarge) => StatusCode::PAYLOAD_TOO_LARGE,
            CapabilityUnavailable | PaymentUnavailable | SettlementPending | StoreUnavailable | Overloaded => {
                StatusCode::SERVICE_UNAVAILABLE
            }
        }
    }

    pub(crate) fn is_retryable(self) -> bool {
        matches!(
            self,
            Self::PaymentUnavailable
                | Self::RequestTimeout
                | Self::SettlementPending
                | Self::StoreUnavailable
                | Self::Overloaded
        )
    }
}

impl From<ErrorCode> for Code {
    fn from(code: ErrorCode) -> Self {
        Self::Request(code)
    }
}
