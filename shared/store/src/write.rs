//! One write, alone or as part of a transaction.

use std::collections::HashMap;

use aws_sdk_dynamodb::error::BuildError;
use aws_sdk_dynamodb::types::{AttributeValue, ConditionCheck, Delete, Put, TransactWriteItem, Update};
use serde::Serialize;

use crate::record::{FIRST_FORMAT, FORMAT, number};
use crate::{Item, Key, StoreError};

/// A change to one record, and the condition under which it happens.
///
/// A write whose reply is lost is sent again, so the conditions of a transaction must make a second landing harmless.
#[derive(Clone, Debug)]
pub struct Write {
    /// The whole item for a put, and otherwise only its key.
    pub(crate) item: Item,
    pub(crate) action: Action,
    pub(crate) condition: Option<String>,
    pub(crate) values: Option<HashMap<String, AttributeValue>>,
}

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Put,
    Update(String),
    Delete,
    Check,
}

impl Write {
    /// Stores a record under a key, in the first format.
    pub fn put(key: &Key, record: &impl Serialize, condition: &str) -> Result<Self, StoreError> {
        Ok(Self { condition: Some(condition.to_owned()), ..Self::overwrite(key, record)? })
    }

    /// [`Write::put`] without a condition, for a transaction that another write guards.
    pub fn overwrite(key: &Key, record: &impl Serialize) -> Result<Self, StoreError> {
        let mut item: Item = serde_dynamo::to_item(record).map_err(|_| StoreError::Unreadable)?;
        item.extend(key.to_item());
        item.insert(FORMAT.to_owned(), number(FIRST_FORMAT));
        Ok(Self { item, action: Action::Put, condition: None, values: None })
    }

    /// Changes the record under a key by an update expression.
    pub fn update(key: &Key, expression: impl Into<String>, condition: impl Into<String>) -> Self {
        Self::at(key, Action::Update(expression.into()), Some(condition.into()))
    }

    /// Deletes the record under a key, if there is one.
    pub fn delete(key: &Key) -> Self {
        Self::at(key, Action::Delete, None)
    }

    /// Changes nothing, but makes its transaction depend on the record under a key.
    pub fn check(key: &Key, condition: impl Into<String>) -> Self {
        Self::at(key, Action::Check, Some(condition.into()))
    }

    fn at(key: &Key, action: Action, condition: Option<String>) -> Self {
        Self { item: key.to_item(), action, condition, values: None }
    }

    /// Adds attributes to the record of a put, or replaces them.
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
        let Self { item, action, condition, values } = self;
        // The four builders have one shape but different types.
        macro_rules! finish {
            ($builder:expr) => {
                $builder
                    .table_name(table)
                    .set_condition_expression(condition)
                    .set_expression_attribute_values(values)
                    .build()?
            };
        }
        let (step, item) = (TransactWriteItem::builder(), Some(item));
        let step = match action {
            Action::Put => step.put(finish!(Put::builder().set_item(item))),
            Action::Update(update) => step.update(finish!(Update::builder().set_key(item).update_expression(update))),
            Action::Delete => step.delete(finish!(Delete::builder().set_key(item))),
            Action::Check => step.condition_check(finish!(ConditionCheck::builder().set_key(item))),
        };
        Ok(step.build())
    }
}
