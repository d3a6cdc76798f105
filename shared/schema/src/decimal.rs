//! Exact decimal numbers of any length.

use std::cmp::Ordering;

use num_bigint::BigUint;
use serde_json::Number;

use crate::limit::{Limit, Work};

/// `digits` × 10^`exponent`, with no zero at either end of the digits, so that equal numbers are equal values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Decimal {
    is_negative: bool,
    digits: String,
    exponent: i64,
}

impl Decimal {
    /// Reads a JSON number.
    pub fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let all_digits = [whole.trim_start_matches('-'), fraction].concat();
        let without_last_zeros = all_digits.trim_end_matches('0');
        if without_last_zeros.is_empty() {
            return Self::default();
        }
        // The JSON parser refuses a huge number, so an exponent that does not fit is a very negative one.
        let exponent = i64::from(exponent.parse().unwrap_or(i32::MIN));
        Self {
            is_negative: text.starts_with('-'),
            digits: without_last_zeros.trim_start_matches('0').to_owned(),
            exponent: exponent - fraction.len() as i64 + (all_digits.len() - without_last_zeros.len()) as i64,
        }
    }

    /// The shortest decimal that is parsed into this number.
    pub fn of(number: &Number) -> Self {
        Self::parse(&number.to_string())
    }

    pub fn digit_count(&self) -> usize {
        self.digits.len()
    }

    pub fn is_integer(&self) -> bool {
        self.exponent >= 0
    }

    /// `step` is above 0.
    pub fn is_multiple_of(&self, step: &Self, work: &mut Work) -> Result<bool, Limit> {
        let (limbs, step_limbs) = (1 + self.digits.len() / 16, 1 + step.digits.len() / 16);
        work.spend(200 + limbs * limbs + 200 * step_limbs * step_limbs)?;
        let (Ok(digits), Ok(divisor)) = (self.digits.parse::<BigUint>(), step.digits.parse::<BigUint>()) else {
            return Ok(self.digits.is_empty());
        };
        // The digits do not end in 0, so no multiple of ten divides them.
        let Ok(zeros) = u64::try_from(self.exponent - step.exponent) else { return Ok(false) };
        let scale = BigUint::from(10_u8).modpow(&zeros.into(), &divisor);
        Ok(digits * scale % divisor == BigUint::ZERO)
    }

    fn sign(&self) -> i8 {
        match (self.digits.is_empty(), self.is_negative) {
            (true, _) => 0,
            (false, true) => -1,
            (false, false) => 1,
        }
    }

    fn magnitude(&self) -> (i64, &str) {
        (self.exponent + self.digits.len() as i64, &self.digits)
    }
}

impl Ord for Decimal {
    fn cmp(&self, other: &Self) -> Ordering {
        let by_magnitude = self.magnitude().cmp(&other.magnitude());
        self.sign().cmp(&other.sign()).then(if self.is_negative { by_magnitude.reverse() } else { by_magnitude })
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}
