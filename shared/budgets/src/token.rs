//! Agent tokens. One names its budget, so that a single read both finds and authenticates it.

use preflight_engine::Problem;
use preflight_engine::canonical::sha256_hex;

use crate::declined::{Declined, Reason};

const PREFIX: &str = "agent_";
const ID_DIGITS: usize = 20;
const SECRET_DIGITS: usize = 44;

/// A token of the right form, which may still be wrong.
pub(crate) struct AgentToken {
    pub budget_id: String,
    /// Comparing hashes tells a timing attacker nothing about the token.
    pub hash: String,
}

impl AgentToken {
    /// The token made from two runs of unguessable hex digits, and its text.
    pub fn from_digits(id: &str, secret: &str) -> (Self, String) {
        let text = format!("{PREFIX}{id:.ID_DIGITS$}{secret:.SECRET_DIGITS$}");
        (Self { budget_id: format!("budget_{id:.ID_DIGITS$}"), hash: sha256_hex(text.as_bytes()) }, text)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(PREFIX).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let (id, secret) = digits.split_at_checked(ID_DIGITS).filter(|(_, secret)| secret.len() == SECRET_DIGITS)?;
        Some(Self::from_digits(id, secret).0)
    }
}

pub(crate) fn unauthorized() -> Declined {
    let hint = "Send `Authorization: Bearer` with a budget's token, or with the operator key.";
    Problem::new(Reason::Unauthorized, "The token is missing, wrong or revoked.", hint).into()
}
