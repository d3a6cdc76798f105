//! An SNS topic.

use std::sync::OnceLock;

use preflight_outside::{BadSetting, Outside, Settings};

use crate::StoreError;
use crate::aws::{Account, kind_of};

/// A topic to publish to.
#[derive(Debug)]
pub struct Topic {
    arn: String,
    account: Account,
    client: OnceLock<aws_sdk_sns::Client>,
}

impl Topic {
    /// The topic whose ARN is in the named setting, if that is set.
    pub fn new(settings: &Settings, arn_setting: &str, outside: &Outside) -> Result<Option<Self>, BadSetting> {
        let Some(arn) = settings.get(arn_setting) else { return Ok(None) };
        let account = Account::new(settings, "AWS_ENDPOINT_URL_SNS", &outside.transport)?;
        Ok(Some(Self { arn: arn.to_owned(), account, client: OnceLock::new() }))
    }

    /// Publishes a message. SNS takes a subject of one line, under 100 characters.
    pub async fn publish(&self, subject: &'static str, message: String) -> Result<(), StoreError> {
        let client = self.client.get_or_init(|| self.account.sns());
        let sent = Box::pin(client.publish().topic_arn(&self.arn).subject(subject).message(message).send()).await;
        sent.map(drop).map_err(|error| StoreError::Unavailable(format!("SNS: {}", kind_of(&error))))
    }
}
