//! Counts what a replay found for each tool.

use std::collections::BTreeMap;

use preflight_engine::{Amount, ReasonCode};
use serde::Serialize;

use crate::names::is_name_for;
use crate::verdict::{Finding, Likeness, Verdict, is_a_limit};

const MAX_LISTED_WRONG_SKIPS: usize = 20;

/// What calls and decisions cost, in USD.
pub struct Prices {
    /// For one tool, or for all the others. The last one given counts.
    pub given: Vec<(Option<String>, Amount)>,
    /// For one decision.
    pub fee: Amount,
}

#[derive(Default)]
pub struct Report(Summary);

/// What a replay found.
#[derive(Default, Serialize)]
pub struct Summary {
    /// For each tool.
    pub tools: BTreeMap<String, Tally>,
    /// For all of them.
    pub total: Tally,
    /// The first few wrong skips.
    pub first_wrong_skips: Vec<WrongSkip>,
}

/// The counts for some calls.
#[derive(Default, Serialize)]
pub struct Tally {
    /// All the calls.
    pub calls: u64,
    /// Those that would have been reused or refused.
    pub skipped: u64,
    /// Those that would have drawn a note or a question.
    pub advised: u64,
    /// The advised calls that would have drawn a question about a write in doubt.
    pub questions: u64,
    /// The skips that the real result proves wrong.
    pub wrong_skips: u64,
    /// The calls with unreadable arguments or an unusable schema.
    pub unjudged: u64,
    /// How often each reason was given.
    pub reasons: BTreeMap<ReasonCode, u64>,
    /// The price of the skipped calls, less the wrong skips.
    pub savings_usd: Amount,
    /// The fee for asking about every call.
    pub fees_usd: Amount,
    /// The savings less the fees.
    pub net_savings_usd: Amount,
    #[serde(skip)]
    pub(crate) reuses: Savings,
    #[serde(skip)]
    refusals: Savings,
}

/// Skips that save the price of a call.
#[derive(Default)]
pub(crate) struct Savings {
    calls: u64,
    /// Those of them for which the guard knows no price, and what it says that the others save.
    unpriced: u64,
    known: Amount,
}

/// A skip that the log proves wrong.
#[derive(Serialize)]
pub struct WrongSkip {
    /// The tool.
    pub tool: String,
    /// The call's id in the log.
    pub call_id: String,
    /// Why it would have been skipped.
    pub reasons: Vec<ReasonCode>,
}

impl Report {
    pub fn add(&mut self, Verdict { tool, call_id, finding, .. }: Verdict) {
        let Summary { tools, total, first_wrong_skips } = &mut self.0;
        total.add(&finding);
        match tools.get_mut(&tool.name) {
            Some(tally) => tally.add(&finding),
            None => tools.entry(tool.name.clone()).or_default().add(&finding),
        }
        if let Some(reason) = wrong_skip(&finding).filter(|_| first_wrong_skips.len() < MAX_LISTED_WRONG_SKIPS) {
            first_wrong_skips.push(WrongSkip { tool: tool.name.clone(), call_id, reasons: vec![reason] });
        }
    }

    pub fn summarize(self, prices: &Prices) -> Summary {
        let (Self(mut summary), mut savings) = (self, Amount::ZERO);
        for (tool, tally) in &mut summary.tools {
            tally.settle(tally.reuses.value(tool, prices) + tally.refusals.value(tool, prices), prices.fee);
            savings = savings + tally.savings_usd;
        }
        summary.total.settle(savings, prices.fee);
        summary
    }
}

impl Tally {
    fn add(&mut self, finding: &Finding) {
        self.calls += 1;
        let (count, reasons) = match finding {
            Finding::Allowed => return,
            Finding::Unjudged => (&mut self.unjudged, &[][..]),
            Finding::Advised(reasons) => (&mut self.advised, &reasons[..]),
            Finding::Questioned => (&mut self.advised, &[ReasonCode::OutcomeUnknown][..]),
            Finding::Reused { .. } => (&mut self.skipped, &[ReasonCode::FreshPriorResult][..]),
            Finding::Refused { reason, .. } => (&mut self.skipped, std::slice::from_ref(reason)),
        };
        *count += 1;
        reasons.iter().for_each(|reason| *self.reasons.entry(*reason).or_default() += 1);
        match finding {
            _ if wrong_skip(finding).is_some() => self.wrong_skips += 1,
            Finding::Questioned => self.questions += 1,
            Finding::Reused { saving, .. } => self.reuses.add(*saving),
            Finding::Refused { reason, saving, .. } if !is_a_limit(*reason) => self.refusals.add(*saving),
            _ => {}
        }
    }

    fn settle(&mut self, savings: Amount, fee: Amount) {
        (self.savings_usd, self.fees_usd) = (savings, fee.times(self.calls));
        self.net_savings_usd = savings - self.fees_usd;
    }
}

impl Savings {
    fn add(&mut self, saving: Amount) {
        self.calls += 1;
        self.unpriced += u64::from(saving == Amount::ZERO);
        self.known = self.known + saving;
    }

    /// A price that is given for the tool comes first, then the guard's, and then one for all tools.
    pub fn value(&self, tool: &str, prices: &Prices) -> Amount {
        let price = |fits: &dyn Fn(Option<&str>) -> bool| prices.given.iter().rfind(|(name, _)| fits(name.as_deref()));
        let own =
            price(&|name| name == Some(tool)).or_else(|| price(&|name| name.is_some_and(|it| is_name_for(it, tool))));
        match own {
            Some((_, usd)) => usd.times(self.calls),
            None => {
                self.known + price(&|name| name.is_none()).map_or(Amount::ZERO, |(_, usd)| usd.times(self.unpriced))
            }
        }
    }
}

/// The reason for a skip that the real result proves wrong.
fn wrong_skip(finding: &Finding) -> Option<ReasonCode> {
    match finding {
        Finding::Reused { real: Some(Likeness::Different), .. } => Some(ReasonCode::FreshPriorResult),
        Finding::Refused { reason, is_wrong: true, .. } => Some(*reason),
        _ => None,
    }
}
