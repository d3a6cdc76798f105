//! Agent tokens. One names its budget, so that a single read both finds and authenticates it.

use preflight_engine::Problem;
use preflight_engine::canonical::sha256_hex;
use ring::hmac;

use crate::declined::{Declined, Reason};

const PREFIX: &str = "agent_";
const BUDGET_PREFIX: &str = "budget_";
const ID_DIGITS: usize = 20;
const SECRET_DIGITS: usize = 44;

/// A token of the right form, which may still be wrong.
pub(crate) struct AgentToken {
    pub budget_id: String,
    /// Comparing hashes tells a timing attacker nothing about the token.
    pub hash: String,
}

pub(crate) struct NewToken {
    pub text: String,
    pub hash: String,
}

/// Derives tokens from the operator key. None is stored, so a repeated call derives its own again, from a salt that is.
pub(crate) struct Mint(hmac::Key);

impl AgentToken {
    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix(PREFIX).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let (id, _) = digits.split_at_checked(ID_DIGITS).filter(|(_, secret)| secret.len() == SECRET_DIGITS)?;
        Some(Self { budget_id: format!("{BUDGET_PREFIX}{id}"), hash: sha256_hex(text.as_bytes()) })
    }
}

impl Mint {
    pub fn new(operator_key: &str) -> Self {
        Self(hmac::Key::new(hmac::HMAC_SHA256, operator_key.as_bytes()))
    }

    pub fn budget_id(&self, seed: &str) -> String {
        format!("{BUDGET_PREFIX}{:.ID_DIGITS$}", self.digits("id", seed))
    }

    pub fn token(&self, budget_id: &str, salt: &str) -> NewToken {
        let id = budget_id.trim_start_matches(BUDGET_PREFIX);
        let text = format!("{PREFIX}{id}{:.SECRET_DIGITS$}", self.digits("secret", salt));
        NewToken { hash: sha256_hex(text.as_bytes()), text }
    }

    fn digits(&self, purpose: &str, seed: &str) -> String {
        hex::encode(hmac::sign(&self.0, format!("{purpose} {seed}").as_bytes()))
    }
}

pub(crate) fn unauthorized() -> Declined {
    let hint = "Send `Authorization: Bearer` with a budget's token, or with the operator key.";
    Problem::new(Reason::Unauthorized, "The token is missing, wrong, replaced or revoked.", hint).into()
}
