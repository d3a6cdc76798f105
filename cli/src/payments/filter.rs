//! The arguments that pick payments.

use anyhow::{Context, Result};
use clap::Args;
use preflight_x402::statement::Selection;
use preflight_x402::{Address, B256};

use crate::admin::times;

#[derive(Args)]
pub struct Filter {
    /// Only this wallet's payments.
    #[arg(long, value_name = "ADDRESS", value_parser = address)]
    payer: Option<Address>,
    /// Start this long ago, such as 24h, or at this UTC date or time, such as 2027-01-31.
    #[arg(long, value_name = "WHEN", value_parser = times::past)]
    since: Option<u64>,
}

impl From<Filter> for Selection {
    fn from(Filter { payer, since }: Filter) -> Self {
        Self { payer, since, ..Self::default() }
    }
}

fn address(text: &str) -> Result<Address> {
    text.trim().parse().ok().context("expected a wallet's address: 0x and 40 hex digits")
}

pub fn reference(text: &str) -> Result<B256> {
    text.trim().parse().ok().context("expected 0x and 64 hex digits; for a wallet, use `payments list --payer`")
}
