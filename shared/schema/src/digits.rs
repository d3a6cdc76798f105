//! The numbers of one document that parsing rounded, by the address of their value.
//!
//! `serde_json` could keep every digit, but that feature would change it for every program that links this crate.

use foldhash::HashMap;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::decimal::Decimal;
use crate::findings::address;
use crate::shape::LAST_EXACT_FLOAT;

#[derive(Debug, Default)]
pub(crate) struct Digits(Option<HashMap<usize, Rounded>>);

#[derive(Debug)]
pub(crate) enum Rounded {
    /// It was written like this.
    From { text: Box<str>, exact: Decimal },
    /// It is large enough to have been rounded, and its text is gone.
    Perhaps,
}

impl Digits {
    /// Compares the floats in `value` with the text at `pointer`.
    pub fn written(value: &Value, text: &str, pointer: &str) -> Self {
        if !may_be_rounded(text) {
            return Self::default();
        }
        let Some(text) = pointer.split('/').skip(1).try_fold(text, |text, name| Some(members(text).get(name)?.get()))
        else {
            return Self::lost(value);
        };
        let mut digits = Self::default();
        digits.add_written(value, text);
        digits
    }

    pub fn lost(value: &Value) -> Self {
        let mut digits = Self::default();
        digits.add_lost(value);
        digits
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    pub fn of(&self, value: &Value) -> Option<&Rounded> {
        self.0.as_ref()?.get(&address(value))
    }

    fn add_written(&mut self, value: &Value, text: &str) {
        match value {
            Value::Number(number) if number.is_f64() => {
                let exact = Decimal::parse(text.trim());
                if exact != Decimal::of(number) {
                    self.insert(value, Rounded::From { text: text.trim().into(), exact });
                }
            }
            Value::Array(items) => {
                let texts: Vec<&RawValue> = serde_json::from_str(text).unwrap_or_default();
                items.iter().zip(texts).for_each(|(item, text)| self.add_written(item, text.get()));
            }
            Value::Object(_) => {
                members(text).iter().for_each(|(name, text)| self.add_written(&value[name], text.get()));
            }
            _ => {}
        }
    }

    fn add_lost(&mut self, value: &Value) {
        match value {
            Value::Number(number) if number.is_f64() && number.as_f64().unwrap_or(0.0).abs() > LAST_EXACT_FLOAT => {
                self.insert(value, Rounded::Perhaps);
            }
            Value::Array(items) => items.iter().for_each(|item| self.add_lost(item)),
            Value::Object(members) => members.values().for_each(|member| self.add_lost(member)),
            _ => {}
        }
    }

    fn insert(&mut self, value: &Value, rounded: Rounded) {
        self.0.get_or_insert_default().insert(address(value), rounded);
    }
}

fn members(text: &str) -> HashMap<String, &RawValue> {
    serde_json::from_str(text).unwrap_or_default()
}

/// A float keeps 15 digits of any number that is not tiny, and looking for more is far cheaper than parsing again.
fn may_be_rounded(text: &str) -> bool {
    const LONG: usize = 16;
    let (bytes, is_numeric) = (text.as_bytes(), |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'-'));
    let run_from = |at: usize| bytes[at..].iter().take(LONG).take_while(is_numeric).count();
    let run_before = |at: usize| bytes[..at].iter().rev().take(LONG).take_while(is_numeric).count();
    // A long run covers one of every sixteen bytes, so the others need no look.
    let has_long_number = (0..bytes.len()).step_by(LONG).any(|at| run_from(at) + run_before(at) >= LONG);
    has_long_number || text.match_indices('-').any(|(at, _)| text[..at].ends_with(['e', 'E']) && run_from(at) > 3)
}
