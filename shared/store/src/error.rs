//! How a call to the store fails.

use aws_sdk_dynamodb::error::{BuildError, ProvideErrorMetadata, SdkError};
use preflight_outside::NoRandomness;

use crate::aws::kind_of;

/// Why a table call did not do what was asked.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum StoreError {
    /// A condition was false, and nothing was written by this attempt.
    #[error("table: a condition failed")]
    ConditionFailed,
    /// Other writers kept getting in the way.
    #[error("table: too many conflicts")]
    Contended,
    /// The record is damaged, or was written by a later release.
    #[error("table: a record has an unknown format")]
    Unreadable,
    /// The call failed. A write may have landed all the same.
    #[error("{0}")]
    Unavailable(String),
}

impl<E: ProvideErrorMetadata> From<SdkError<E>> for StoreError {
    fn from(error: SdkError<E>) -> Self {
        match error.code() {
            Some("ConditionalCheckFailedException") => Self::ConditionFailed,
            Some("TransactionConflictException" | "TransactionInProgressException") => Self::Contended,
            _ => Self::Unavailable(format!("table: {}", kind_of(&error))),
        }
    }
}

impl From<BuildError> for StoreError {
    fn from(error: BuildError) -> Self {
        Self::Unavailable(format!("table: {error}"))
    }
}

impl From<NoRandomness> for StoreError {
    fn from(error: NoRandomness) -> Self {
        Self::Unavailable(error.to_string())
    }
}
