//! A DynamoDB table, with consistent reads and conditional writes.

use std::sync::OnceLock;
use std::time::Duration;

use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{AttributeValue, KeysAndAttributes};
use preflight_outside::{BadSetting, Outside, Settings};

use crate::aws::Account;
use crate::{Item, Key, PARTITION_KEY, SORT_KEY, StoreError, Write};

/// The SDK does not retry conflicts or unprocessed keys, so these are tried this often here.
const ATTEMPTS: u32 = 7;

/// Some records of one partition, in order.
#[derive(Debug)]
pub struct Page {
    /// The records.
    pub items: Vec<Item>,
    /// The sort key after which to go on, if there may be more.
    pub next: Option<String>,
}

/// One table.
#[derive(Debug)]
pub struct Table {
    name: String,
    account: Account,
    client: OnceLock<Client>,
}

impl Table {
    /// The table whose name is in the named setting.
    pub fn new(settings: &Settings, name_setting: &'static str, outside: &Outside) -> Result<Self, BadSetting> {
        let name = settings.required(name_setting)?;
        let account = Account::new(settings, "AWS_ENDPOINT_URL_DYNAMODB", &outside.transport)?;
        Ok(Self { name, account, client: OnceLock::new() })
    }

    /// Reads the records under distinct keys, consistently and in one call.
    pub async fn read<const N: usize>(&self, keys: [Option<&Key>; N]) -> Result<[Option<Item>; N], StoreError> {
        let mut found = [const { None }; N];
        let mut wanted: Vec<Item> = keys.iter().flatten().map(|key| key.to_item()).collect();
        for attempt in 0..ATTEMPTS {
            back_off(attempt).await;
            let batch = KeysAndAttributes::builder().set_keys(Some(wanted)).consistent_read(true).build()?;
            let reply = Box::pin(self.client().batch_get_item().request_items(&self.name, batch).send()).await?;
            for item in reply.responses.into_iter().flatten().flat_map(|(_, items)| items) {
                if let Some(position) = keys.iter().position(|key| key.is_some_and(|key| key.is_of(&item))) {
                    found[position] = Some(item);
                }
            }
            wanted = reply.unprocessed_keys.into_iter().flatten().flat_map(|(_, batch)| batch.keys).collect();
            if wanted.is_empty() {
                return Ok(found);
            }
        }
        Err(StoreError::Contended)
    }

    /// Reads one record, consistently.
    pub async fn read_one(&self, key: &Key) -> Result<Option<Item>, StoreError> {
        self.read([Some(key)]).await.map(|[item]| item)
    }

    /// Reads up to `limit` records of a partition, after the given sort key.
    pub async fn page(&self, partition: &str, after: Option<&str>, limit: u16) -> Result<Page, StoreError> {
        let query = self.client().query().table_name(&self.name).consistent_read(true).limit(limit.into());
        let query = query
            .key_condition_expression(format!("{PARTITION_KEY} = :partition"))
            .expression_attribute_values(":partition", AttributeValue::S(partition.to_owned()))
            .set_exclusive_start_key(after.map(|sort| Key::new(partition, sort).to_item()));
        let reply = Box::pin(query.send()).await?;
        let next = reply.last_evaluated_key.and_then(|key| key.get(SORT_KEY)?.as_s().ok().cloned());
        Ok(Page { items: reply.items.unwrap_or_default(), next })
    }

    /// Makes all the writes or none.
    pub async fn write(&self, writes: &[Write]) -> Result<(), StoreError> {
        for attempt in 0..ATTEMPTS {
            back_off(attempt).await;
            let result = match writes {
                [only @ Write { update: None, .. }] => Box::pin(self.put(only.clone())).await,
                _ => Box::pin(self.transact(writes)).await,
            };
            if result != Err(StoreError::Contended) {
                return result;
            }
        }
        Err(StoreError::Contended)
    }

    async fn put(&self, write: Write) -> Result<(), StoreError> {
        let put = self.client().put_item().table_name(&self.name).set_item(Some(write.item));
        put.condition_expression(write.condition).set_expression_attribute_values(write.values).send().await?;
        Ok(())
    }

    async fn transact(&self, writes: &[Write]) -> Result<(), StoreError> {
        let steps = writes.iter().map(|write| write.clone().into_transaction_item(&self.name));
        let steps = steps.collect::<Result<_, _>>()?;
        let Err(error) = self.client().transact_write_items().set_transact_items(Some(steps)).send().await else {
            return Ok(());
        };
        let Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) = error.as_service_error() else {
            return Err(error.into());
        };
        let has = |code: &str| cancelled.cancellation_reasons().iter().any(|reason| reason.code() == Some(code));
        Err(if has("ConditionalCheckFailed") {
            StoreError::ConditionFailed
        } else if ["TransactionConflict", "ThrottlingError", "ProvisionedThroughputExceeded"].into_iter().any(has) {
            StoreError::Contended
        } else {
            error.into()
        })
    }

    fn client(&self) -> &Client {
        self.client.get_or_init(|| self.account.dynamodb())
    }
}

async fn back_off(attempt: u32) {
    if attempt > 0 {
        tokio::time::sleep(Duration::from_millis(fastrand::u64(1..=8 << attempt))).await;
    }
}
