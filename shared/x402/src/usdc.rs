//! Sums of USDC.

use std::fmt;
use std::ops::Add;
use std::str::FromStr;

use preflight_engine::Amount;
use serde::{Deserialize, Serialize};

const NANOS_PER_UNIT: i128 = 1_000;

/// Millionths of a USDC. It is written as dollars in a decimal string, so that no reader rounds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Usdc(pub u64);

impl Add for Usdc {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl FromStr for Usdc {
    type Err = &'static str;

    fn from_str(usd: &str) -> Result<Self, Self::Err> {
        let nanos = usd.parse().ok().map(Amount::nanos).filter(|nanos| nanos % NANOS_PER_UNIT == 0);
        let units = nanos.and_then(|nanos| u64::try_from(nanos / NANOS_PER_UNIT).ok());
        units.map(Self).ok_or("expected US dollars with at most 6 decimals")
    }
}

impl fmt::Display for Usdc {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Amount::from_nanos(i128::from(self.0) * NANOS_PER_UNIT).fmt(formatter)
    }
}

impl TryFrom<String> for Usdc {
    type Error = &'static str;

    fn try_from(usd: String) -> Result<Self, Self::Error> {
        usd.parse()
    }
}

impl From<Usdc> for String {
    fn from(sum: Usdc) -> Self {
        sum.to_string()
    }
}
