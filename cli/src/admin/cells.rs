//! Values as the cells of a table.

use serde_json::Value;

const NOTHING: &str = "-";

pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => NOTHING.to_owned(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

pub fn optional(value: Option<impl ToString>) -> String {
    value.map_or_else(|| NOTHING.to_owned(), |value| value.to_string())
}

/// An amount with its currency, from an object that has both.
pub fn money(taken: &Value) -> String {
    format!("{} {}", cell(&taken["amount"]), cell(&taken["currency"]))
}
