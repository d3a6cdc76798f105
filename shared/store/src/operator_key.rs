//! The bearer token of whoever runs the service.

use std::sync::Arc;

use preflight_outside::{BadSetting, Outside, Settings};
use sha2::{Digest, Sha256};

use crate::{Secret, StoreError};

/// The operator key. It has no `Debug`, so it cannot stray into a log.
pub struct OperatorKey(Secret);

impl OperatorKey {
    /// Reads `OPERATOR_KEY`, or else `OPERATOR_KEY_SECRET_ARN`.
    pub fn new(settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        let secret = match settings.get("OPERATOR_KEY") {
            Some(key) => Some(Secret::given(key)),
            None => Secret::stored(settings, "OPERATOR_KEY_SECRET_ARN", outside)?,
        };
        secret.map(Self).ok_or_else(|| BadSetting::new("OPERATOR_KEY", "not set"))
    }

    /// Whether a caller's token is the key. Comparing hashes tells a timing attacker nothing about it.
    pub async fn accepts(&self, bearer: &str) -> Result<bool, StoreError> {
        Ok(Sha256::digest(self.reveal().await?.as_bytes()) == Sha256::digest(bearer))
    }

    /// The key's text.
    pub async fn reveal(&self) -> Result<Arc<str>, StoreError> {
        self.0.reveal().await
    }
}
