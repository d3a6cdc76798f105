//! Stored records: their keys and their format.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;
use serde::de::DeserializeOwned;

use crate::StoreError;

/// The name of every table's partition key.
pub const PARTITION_KEY: &str = "pk";
/// The name of every table's sort key.
pub const SORT_KEY: &str = "sk";
/// The attribute that DynamoDB deletes by. It deletes late, so readers compare it themselves.
pub const EXPIRES_AT: &str = "expires_at";
/// The attribute that says which format a record has. Each kind of record counts its own formats.
pub const FORMAT: &str = "format_version";

pub(crate) const FIRST_FORMAT: u8 = 1;

/// A stored record.
pub type Item = HashMap<String, AttributeValue>;

/// Where a record is stored.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Key {
    /// The partition key.
    pub partition: String,
    /// The sort key.
    pub sort: String,
}

/// A number attribute.
pub fn number(value: impl ToString) -> AttributeValue {
    AttributeValue::N(value.to_string())
}

/// Reads a record of a kind that has only one format.
pub fn decode<T: DeserializeOwned>(item: Item) -> Result<T, StoreError> {
    decode_up_to(FIRST_FORMAT, item)
}

/// Reads a record. An unknown format fails, because taking it for "no record" could repeat a charge.
pub fn decode_up_to<T: DeserializeOwned>(newest_format: u8, item: Item) -> Result<T, StoreError> {
    let format = item.get(FORMAT).and_then(|format| format.as_n().ok()?.parse().ok());
    if !format.is_some_and(|format| (FIRST_FORMAT..=newest_format).contains(&format)) {
        return Err(StoreError::Unreadable);
    }
    serde_dynamo::from_item(item).map_err(|_| StoreError::Unreadable)
}

impl Key {
    /// A key from its two parts.
    pub fn new(partition: impl Into<String>, sort: impl Into<String>) -> Self {
        Self { partition: partition.into(), sort: sort.into() }
    }

    pub(crate) fn to_item(&self) -> Item {
        let parts = [(PARTITION_KEY, &self.partition), (SORT_KEY, &self.sort)];
        parts.into_iter().map(|(name, value)| (name.to_owned(), AttributeValue::S(value.clone()))).collect()
    }

    pub(crate) fn is_of(&self, item: &Item) -> bool {
        let has = |name: &str, value: &String| item.get(name).is_some_and(|part| part.as_s() == Ok(value));
        has(PARTITION_KEY, &self.partition) && has(SORT_KEY, &self.sort)
    }
}
