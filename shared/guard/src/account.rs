//! The money and the counts of one guard.

use preflight_engine::Amount;
use serde::Serialize;

/// What a guard has done so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Totals {
    /// The calls that were asked for.
    pub calls: u64,
    /// Those that were answered with an earlier result.
    pub reuses: u64,
    /// Those that were refused.
    pub refusals: u64,
    /// What the calls that ended were charged.
    pub spent_usd: Amount,
    /// The most that the running ones can cost.
    pub held_usd: Amount,
    /// The price of the reused calls, and of the refused repeats.
    pub saved_usd: Amount,
    /// What is left of the guard's own budget, if it has one.
    pub remaining_usd: Option<Amount>,
}

impl Totals {
    pub(crate) fn hold(&mut self, amount: Amount) {
        self.held_usd = self.held_usd + amount;
        self.remaining_usd = self.remaining_usd.map(|remaining| remaining - amount);
    }

    pub(crate) fn settle(&mut self, held: Amount, cost: Amount) {
        (self.held_usd, self.spent_usd) = (self.held_usd - held, self.spent_usd + cost);
        self.remaining_usd = self.remaining_usd.map(|remaining| remaining + held - cost);
    }
}
