//! How a call to the service fails.

use preflight_engine::Problem;
use preflight_outside::{NoRandomness, Unreachable};

/// Why the service gave no result.
#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The base URL cannot be used.
    #[error("{0}")]
    BadUrl(&'static str),
    /// The token cannot be sent.
    #[error("the token has characters that a header cannot carry")]
    BadToken,
    /// The service refused the request.
    #[error("{0}")]
    Refused(Box<Problem<String>>),
    /// No answer came, so the request may or may not have been carried out.
    #[error("no answer from {url}: {reason} (is the service running, and is its URL right?)")]
    Unreachable {
        /// Where the request went.
        url: String,
        /// What went wrong.
        reason: &'static str,
    },
    /// Something else answered.
    #[error("{url} answered HTTP {status}: is it an Agent Preflight service?")]
    Foreign {
        /// Where the request went.
        url: String,
        /// The answer's status.
        status: u16,
    },
    /// No idempotency key could be made.
    #[error(transparent)]
    NoRandomness(#[from] NoRandomness),
}

impl ClientError {
    /// Whether the service was not even reached, so that nothing can have been done.
    pub fn was_never_sent(&self) -> bool {
        matches!(self, Self::Unreachable { reason, .. } if *reason == Unreachable::NO_CONNECTION.0)
    }

    /// Whether the same request may succeed a moment later. A gateway answers these statuses by itself.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Refused(problem) => problem.retryable,
            Self::Unreachable { .. } => true,
            Self::Foreign { status, .. } => matches!(status, 429 | 500 | 502..=504),
            Self::BadUrl(_) | Self::BadToken | Self::NoRandomness(_) => false,
        }
    }
}
