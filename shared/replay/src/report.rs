//! Counts what a replay found for each tool.

use std::collections::BTreeMap;

use preflight_engine::{Amount, ReasonCode};
use serde::Serialize;

const MAX_LISTED_WRONG_SKIPS: usize = 20;

/// One call, held against its real result.
pub struct Judged {
    pub tool: String,
    pub id: String,
    pub finding: Finding,
}

pub enum Finding {
    Allowed,
    /// Its arguments could not be read, or its tool's schema could not be used.
    Unjudged,
    Advised(Vec<ReasonCode>),
    /// A reuse is proven wrong by another result, and a refusal by a call that worked.
    Skipped {
        reason: ReasonCode,
        is_wrong: bool,
    },
}

impl Finding {
    pub fn skip(reason: ReasonCode, is_wrong: bool) -> Self {
        Self::Skipped { reason, is_wrong }
    }
}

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
}

/// A skip that the transcript proves wrong.
#[derive(Serialize)]
pub struct WrongSkip {
    /// The tool.
    pub tool: String,
    /// The call's id in the transcript.
    pub call_id: String,
    /// Why it would have been skipped.
    pub reasons: Vec<ReasonCode>,
}

impl Report {
    pub fn add(&mut self, call: Judged) {
        let Summary { tools, total, first_wrong_skips } = &mut self.0;
        total.add(&call);
        tools.entry(call.tool.clone()).or_default().add(&call);
        if let Finding::Skipped { reason, is_wrong: true } = call.finding
            && first_wrong_skips.len() < MAX_LISTED_WRONG_SKIPS
        {
            first_wrong_skips.push(WrongSkip { tool: call.tool, call_id: call.id, reasons: vec![reason] });
        }
    }

    pub fn summarize(self, prices: &Prices) -> Summary {
        let price_for =
            |tool: Option<&str>| prices.given.iter().rfind(|(name, _)| name.as_deref() == tool).map(|(_, usd)| *usd);
        let (Self(mut summary), mut savings) = (self, Amount::ZERO);
        for (tool, tally) in &mut summary.tools {
            let price = price_for(Some(tool)).or(price_for(None)).unwrap_or_default();
            tally.settle(price.times(tally.skipped - tally.wrong_skips), prices.fee);
            savings = savings + tally.savings_usd;
        }
        summary.total.settle(savings, prices.fee);
        summary
    }
}

impl Tally {
    fn add(&mut self, call: &Judged) {
        self.calls += 1;
        let (count, reasons) = match &call.finding {
            Finding::Allowed => return,
            Finding::Unjudged => (&mut self.unjudged, &[][..]),
            Finding::Advised(reasons) => (&mut self.advised, &reasons[..]),
            Finding::Skipped { reason, is_wrong } => {
                self.wrong_skips += u64::from(*is_wrong);
                (&mut self.skipped, std::slice::from_ref(reason))
            }
        };
        *count += 1;
        reasons.iter().for_each(|reason| *self.reasons.entry(*reason).or_default() += 1);
    }

    fn settle(&mut self, savings: Amount, fee: Amount) {
        (self.savings_usd, self.fees_usd) = (savings, fee.times(self.calls));
        self.net_savings_usd = savings - self.fees_usd;
    }
}
