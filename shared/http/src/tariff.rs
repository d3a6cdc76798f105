//! The public terms of a deployment, which the paid route charges and the docs state.

use preflight_outside::{BadSetting, Settings};
use preflight_x402::{Mode, Tariff};

/// Reads `PAYMENT_MODE`.
pub fn payment_mode(settings: &Settings) -> Result<Mode, BadSetting> {
    Ok(settings.optional("PAYMENT_MODE")?.unwrap_or_default())
}

/// Reads the mode, the price and the network.
pub fn tariff(settings: &Settings) -> Result<Tariff, BadSetting> {
    Ok(Tariff {
        mode: payment_mode(settings)?,
        price: settings.optional("PRICE_USD")?.unwrap_or_default(),
        network: settings.optional("PAYMENT_NETWORK")?.unwrap_or_default(),
    })
}
