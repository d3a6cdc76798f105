//! DynamoDB, Secrets Manager and SNS.
//!
//! No client is built until its first call, so a request that needs none pays for none.

mod aws;
mod error;
mod operator_key;
mod record;
mod secret;
mod table;
mod topic;
mod write;

pub use aws_sdk_dynamodb::types::AttributeValue;
pub use error::StoreError;
pub use operator_key::OperatorKey;
pub use record::{EXPIRES_AT, FORMAT, Item, Key, PARTITION_KEY, SORT_KEY, decode, decode_up_to, number};
pub use secret::Secret;
pub use table::{Order, Page, Range, Table};
pub use topic::Topic;
pub use write::Write;
