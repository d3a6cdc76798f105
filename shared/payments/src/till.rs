//! What every sale works with: the terms, the table, the facilitator, the chain and the clock.

use std::sync::Arc;

use preflight_outside::{BadSetting, Clock, Outside, Settings};
use preflight_x402::{Requirements, Tariff};

use crate::chain::Chain;
use crate::facilitator::Facilitator;
use crate::ledger::Ledger;

pub(crate) struct Till {
    pub requirements: Requirements,
    pub ledger: Ledger,
    pub facilitator: Facilitator,
    pub chain: Chain,
    pub clock: Arc<dyn Clock>,
}

impl Till {
    pub fn new(tariff: Tariff, settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        let pay_to: String = settings.required("PAY_TO")?;
        Ok(Self {
            requirements: Requirements::new(tariff, &pay_to).map_err(|reason| BadSetting::new("PAY_TO", reason))?,
            facilitator: Facilitator::new(settings, outside)?,
            chain: Chain::new(settings, outside)?,
            ledger: Ledger::new(settings, outside)?,
            clock: outside.clock.clone(),
        })
    }
}
