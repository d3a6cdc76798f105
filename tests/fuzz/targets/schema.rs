//! The input is `[schema, value]`. A schema and its negation never agree, and a refusal always has a reason.
#![no_main]

use preflight_engine::schema::{Document, Schema, SchemaError};
use serde_json::{Value, json};

fn is_valid(schema: &Value, value: &Value) -> Option<bool> {
    match Schema::compile(schema.clone(), "") {
        Ok(schema) => Some(schema.validate(&Document::new(value, "")).ok()?.errors.is_empty()),
        Err(error) => {
            assert_ne!(error, SchemaError::Unusable(Vec::new()));
            None
        }
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Ok((schema, value)) = serde_json::from_slice::<(Value, Value)>(input) else { return };
    let verdict = is_valid(&schema, &value);
    // Wrapping a schema would change what its references and its draft mean.
    if !schema.to_string().contains('$')
        && let Some((plain, negated)) = verdict.zip(is_valid(&json!({"not": schema}), &value))
    {
        assert_ne!(plain, negated);
    }
});
