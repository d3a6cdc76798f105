//! Knows the tools, and takes the verdicts of every conversation.

use crate::evidence::Evidence;
use crate::report::Report;
use crate::tools::{Mode, Tools};
use crate::verdict::Verdict;

pub struct Referee {
    pub tools: Tools,
    pub report: Report,
    pub evidence: Option<Evidence>,
}

impl Referee {
    pub fn new(tools: Tools) -> Self {
        let evidence = matches!(tools.mode(), Mode::Suggest).then(Evidence::default);
        Self { tools, report: Report::default(), evidence }
    }

    pub fn add(&mut self, verdict: Verdict) {
        if let Some(evidence) = &mut self.evidence {
            evidence.add(&verdict);
        }
        self.report.add(verdict);
    }
}
