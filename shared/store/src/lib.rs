//! DynamoDB and Secrets Manager.
//!
//! No client is built until its first call, so a request that needs none pays for none.

mod aws;
mod error;
mod record;
mod secret;
mod table;
mod write;

pub use aws_sdk_dynamodb::types::AttributeValue;
pub use error::StoreError;
pub use record::{EXPIRES_AT, Item, Key, PARTITION_KEY, SORT_KEY, decode, number};
pub use secret::Secret;
pub use table::{Page, Table};
pub use write::Write;
