//! The identity of a call in requests and histories.

use serde_json::Value;

use crate::canonical;

/// The identity of a call: SHA-256, in hex, of its canonical JSON.
pub fn fingerprint(provider: &str, operation: &str, request: &Value) -> String {
    let (version, operation, provider) = (Value::from(2), Value::from(operation), Value::from(provider));
    canonical::hash_object([
        ("fingerprintVersion", &version),
        ("operation", &operation),
        ("provider", &provider),
        ("request", request),
    ])
}
