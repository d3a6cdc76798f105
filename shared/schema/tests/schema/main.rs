//! What real tools' schemas need beyond the standard. The engine's tests cover the standard itself.
#![cfg(test)]

mod dialects;
mod doubts;
mod numbers;

use preflight_schema::{Document, Fit, Reading, Report, Schema};
use serde_json::Value;

/// Both are JSON texts, so that their numbers keep every digit.
fn apply<T>(schema: &str, value: &str, question: impl Fn(&Schema, &Document<'_>) -> T) -> T {
    let [source, parsed] = [schema, value].map(|text| serde_json::from_str::<Value>(text).unwrap());
    let reading = Reading { pointer: "", text: Some(schema), passes_over_unknown_keywords: true };
    question(&Schema::compile_with(source, reading).expect(schema), &Document::parsed_from(Some(value), &parsed, ""))
}

fn report(schema: &str, value: &str) -> Report {
    apply(schema, value, |schema, value| schema.validate(value).unwrap())
}

fn is_valid(schema: &str, value: &str) -> bool {
    report(schema, value).errors.is_empty()
}

fn fit(schema: &str, value: &str) -> &'static str {
    match apply(schema, value, |schema, value| schema.fit(value).unwrap()) {
        Fit::Fits => "fits",
        Fit::Unknown(_) => "unknown",
        Fit::Doubtful(_) => "doubtful",
        Fit::Broken(_) => "broken",
    }
}
