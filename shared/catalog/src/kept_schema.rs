//! A schema in a capability file, which is compiled when it is first applied.

use std::sync::{Arc, OnceLock};

use preflight_engine::schema::{Document, Limit, Report, Schema, SchemaError};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A JSON Schema, and its compiled form.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct KeptSchema {
    source: Arc<Value>,
    #[serde(skip)]
    compiled: OnceLock<Arc<Result<Schema, SchemaError>>>,
}

impl KeptSchema {
    /// The schema as its file has it.
    pub fn source(&self) -> &Arc<Value> {
        &self.source
    }

    pub(crate) fn validate(&self, document: &Document<'_>) -> Result<Report, Limit> {
        match &**self.compiled.get_or_init(|| Schema::compile(self.source.clone(), "").into()) {
            Ok(schema) => schema.validate(document),
            Err(SchemaError::Unusable(issues)) => Ok(Report { errors: issues.clone(), warnings: Vec::new() }),
            Err(SchemaError::OverLimit(limit)) => Err(*limit),
        }
    }
}
