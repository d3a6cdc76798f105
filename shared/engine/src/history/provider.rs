//! What the calls to one provider prove about the next.

use super::attempt::{Attempt, FailureScope};

/// The attempts at any call to one provider.
#[derive(Debug)]
pub struct ProviderHistory<'a, Digest, Label> {
    attempts: &'a [Attempt<Digest, Label>],
    last_success: f64,
}

impl<'a, Digest: PartialEq, Label> ProviderHistory<'a, Digest, Label> {
    /// `attempts` are in order of time, the latest first.
    pub fn new(attempts: &'a [Attempt<Digest, Label>]) -> Self {
        let last_success = attempts.iter().find(|attempt| attempt.succeeded());
        Self { attempts, last_success: last_success.map_or(f64::NEG_INFINITY, |success| success.ended) }
    }

    /// The refusals of the key or the account since the provider last served a call, latest first.
    pub fn outages(&self) -> impl Iterator<Item = &'a Attempt<Digest, Label>> {
        self.evidence().filter(|attempt| attempt.is_outage() && !self.has_recovered_from(attempt))
    }

    /// Whether a failure was the provider's, and the provider has served a call since, under any goal.
    pub fn has_recovered_from(&self, failure: &Attempt<Digest, Label>) -> bool {
        failure.is_outage() && self.last_success >= failure.ended
    }

    /// The failures that can ask every call to wait, latest first.
    pub fn shared_failures(&self) -> impl Iterator<Item = &'a Attempt<Digest, Label>> {
        self.evidence().filter(|attempt| attempt.failed() && attempt.scope != Some(FailureScope::Call))
    }

    /// The failures with one error that end the history, latest first.
    pub fn same_failures(&self) -> impl Iterator<Item = &'a Attempt<Digest, Label>> {
        let latest = self.evidence().next();
        self.evidence().take_while(move |it| it.failed() && latest.is_some_and(|latest| it.has_result_of(latest)))
    }

    fn evidence(&self) -> impl Iterator<Item = &'a Attempt<Digest, Label>> + use<'a, Digest, Label> {
        self.attempts.iter().filter(|attempt| attempt.is_evidence)
    }
}
