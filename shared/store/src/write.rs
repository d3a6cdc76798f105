//! One conditional write, alone or as part of a transaction.

use std::collections::HashMap;

use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::types::{AttributeValue, Put, TransactWriteItem, Update};
use serde::Serialize;

use crate::record::{FORMAT, FORMAT_VERSION, number};
use crate::{Item, Key, StoreError};

/// A put or an update, and the condition under which it happens.
///
/// A write whose reply is lost is sent again, so its condition must make a second landing harmless.
#[derive(Clone, Debug)]
pub struct Write {
    /// The whole item for a put, and only its key for an update.
    pub(crate) item: Item,
    pub(crate) update: Option<String>,
    pub(crate) condition: String,
    pub(crate) values: Option<HashMap<String, AttributeValue>>,
}

impl Write {
    /// Stores a record under a key, with the format version.
    pub fn put(key: &Key, record: &impl Serialize, condition: &str) -> Result<Self, StoreError> {
        let mut item: Item = serde_dynamo::to_item(record).map_err(|_| StoreError::Unreadable)?;
        item.extend(key.to_item());
        item.insert(FORMAT.to_owned(), number(FORMAT_VERSION));
        Ok(Self { item, update: None, condition: condition.to_owned(), values: None })
    }

    /// Changes the record under a key by an update expression.
    pub fn update(key: &Key, expression: impl Into<String>, condition: impl Into<String>) -> Self {
        Self { item: key.to_item(), update: Some(expression.into()), condition: condition.into(), values: None }
    }

    /// Adds attributes to the record of a put.
    pub fn with_attributes(mut self, attributes: impl IntoIterator<Item = (String, AttributeValue)>) -> Self {
        self.item.extend(attributes);
        self
    }

    /// Binds a placeholder in the expressions. Values reach DynamoDB only this way, never as expression text.
    pub fn bind(mut self, placeholder: &str, value: AttributeValue) -> Self {
        self.values.get_or_insert_default().insert(placeholder.to_owned(), value);
        self
    }

    /// [`Write::bind`] for a string.
    pub fn bind_text(self, placeholder: &str, text: &str) -> Self {
        self.bind(placeholder, AttributeValue::S(text.to_owned()))
    }

    pub(crate) fn into_transaction_item(self, table: &str) -> Result<TransactWriteItem, BuildError> {
        let Self { item, update, condition, values } = self;
        let step = TransactWriteItem::builder();
        let step = match update {
            None => {
                let put = Put::builder().table_name(table).set_item(Some(item)).condition_expression(condition);
                step.put(put.set_expression_attribute_values(values).build()?)
            }
            Some(expression) => {
                let update = Update::builder().table_name(table).set_key(Some(item)).update_expression(expression);
                step.update(update.condition_expression(condition).set_expression_attribute_values(values).build()?)
            }
        };
        Ok(step.build())
    }
}
