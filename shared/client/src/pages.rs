//! Lists, which the service gives a page at a time.

use serde_json::Value;

use crate::{Client, ClientError};

/// The pages of one list that are still to be read.
pub struct Pages<'a> {
    client: &'a Client,
    operation: &'a str,
    /// The field of the result that has the items.
    list: &'a str,
    next_params: Option<Value>,
}

impl Client {
    /// The pages of a list operation, whose result has its items in the field `list`.
    pub fn pages<'a>(&'a self, operation: &'a str, list: &'a str, params: Value) -> Pages<'a> {
        Pages { client: self, operation, list, next_params: Some(params) }
    }
}

impl Pages<'_> {
    /// The items of the next page, which may be empty although more follow.
    pub async fn next(&mut self) -> Result<Option<Vec<Value>>, ClientError> {
        let Some(params) = &mut self.next_params else { return Ok(None) };
        let mut page = self.client.operate(self.operation, params).await?;
        let Some(Value::Array(items)) = page.get_mut(self.list).map(Value::take) else {
            return Err(self.client.foreign(200));
        };
        match page["next_cursor"].take() {
            Value::Null => self.next_params = None,
            cursor => params["cursor"] = cursor,
        }
        Ok(Some(items))
    }

    /// The items of all pages.
    pub async fn all(mut self) -> Result<Vec<Value>, ClientError> {
        let mut items = Vec::new();
        while let Some(page) = self.next().await? {
            items.extend(page);
        }
        Ok(items)
    }
}
