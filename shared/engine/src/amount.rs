//! Money as whole billionths, so that sums and comparisons are exact.

use std::borrow::Cow;
use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// The largest number in an envelope.
pub const MAX_NUMBER: u64 = 1_000_000_000;

const DECIMALS: usize = 9;
const NANOS_PER_UNIT: i128 = 1_000_000_000;

/// An amount in some currency, exact to 1e-9. In JSON it is a number from 0 to 1,000,000,000.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Amount(i128);

/// The text or number is not an amount.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a decimal amount from 0 to {MAX_NUMBER}, such as 0.002")]
pub struct InvalidAmount;

impl Amount {
    /// Nothing.
    pub const ZERO: Self = Self(0);
    /// The most that a caller may state.
    pub const MAX: Self = Self(MAX_NUMBER as i128 * NANOS_PER_UNIT);

    /// An amount of this many billionths.
    pub const fn from_nanos(nanos: i128) -> Self {
        Self(nanos)
    }

    /// The amount in billionths.
    pub const fn nanos(self) -> i128 {
        self.0
    }

    /// The amount taken `count` times.
    pub const fn times(self, count: u64) -> Self {
        Self(self.0.saturating_mul(count as i128))
    }
}

impl FromStr for Amount {
    type Err = InvalidAmount;

    /// Reads plain decimal text, rounding to the nearest billionth.
    fn from_str(text: &str) -> Result<Self, InvalidAmount> {
        let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
        let is_decimal = whole.bytes().chain(fraction.bytes()).all(|byte| byte.is_ascii_digit());
        if !is_decimal || whole.len() + fraction.len() == 0 {
            return Err(InvalidAmount);
        }
        let padded_fraction = fraction.bytes().chain(std::iter::repeat(b'0')).take(DECIMALS);
        let rounds_up = fraction.as_bytes().get(DECIMALS).is_some_and(|digit| *digit >= b'5');
        whole
            .bytes()
            .chain(padded_fraction)
            .try_fold(0_u64, |nanos, digit| nanos.checked_mul(10)?.checked_add(u64::from(digit - b'0')))
            .map(|nanos| Self(i128::from(nanos) + i128::from(rounds_up)))
            .filter(|amount| *amount <= Self::MAX)
            .ok_or(InvalidAmount)
    }
}

impl TryFrom<f64> for Amount {
    type Error = InvalidAmount;

    fn try_from(number: f64) -> Result<Self, InvalidAmount> {
        match number {
            0.0..1e5 => Ok(Self(i128::from((number * 1e9).round() as u64))),
            // Here a float's own error shows in the ninth decimal, so read the digits that the caller wrote.
            _ => number.to_string().parse(),
        }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.0 < 0 { "-" } else { "" };
        let (whole, fraction) = ((self.0 / NANOS_PER_UNIT).abs(), (self.0 % NANOS_PER_UNIT).abs());
        formatter.write_str(format!("{sign}{whole}.{fraction:09}").trim_end_matches('0').trim_end_matches('.'))
    }
}

impl Serialize for Amount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0 % NANOS_PER_UNIT == 0 {
            serializer.serialize_i128(self.0 / NANOS_PER_UNIT)
        } else {
            serializer.serialize_f64(self.to_string().parse().map_err(serde::ser::Error::custom)?)
        }
    }
}

impl<'de> Deserialize<'de> for Amount {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        f64::deserialize(deserializer)?.try_into().map_err(de::Error::custom)
    }
}

/// Reads a result, such as a net saving, which may be below zero.
pub(crate) fn signed<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Amount, D::Error> {
    let number = f64::deserialize(deserializer)?;
    let size = Amount::try_from(number.abs()).map_err(de::Error::custom)?;
    Ok(if number < 0.0 { Amount::ZERO - size } else { size })
}

/// Reads a balance, where an overdraft leaves nothing to spend.
pub(crate) fn at_least_zero<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Amount, D::Error> {
    f64::deserialize(deserializer)?.max(0.0).try_into().map_err(de::Error::custom)
}

impl JsonSchema for Amount {
    fn schema_name() -> Cow<'static, str> {
        "Amount".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        // A result, such as a net saving, may lie outside the range of an input.
        if generator.contract().is_serialize() {
            json_schema!({"type": "number"})
        } else {
            json_schema!({"type": "number", "minimum": 0, "maximum": MAX_NUMBER})
        }
    }
}
