//! The input is a pattern, a line break and a text. Patterns that must mean the same give the same answer.
#![no_main]

use preflight_engine::schema::{Document, Schema};
use serde_json::json;

fn is_found(pattern: &str, text: &str) -> Option<bool> {
    let schema = Schema::compile(json!({"pattern": pattern}), "").ok()?;
    Some(schema.validate(&Document::new(&text.into(), "")).ok()?.errors.is_empty())
}

libfuzzer_sys::fuzz_target!(|input: &str| {
    let (pattern, text) = input.split_once('\n').unwrap_or((input, input));
    let Some(found) = is_found(pattern, text) else { return };
    let twins = [
        format!("(?=(?:{pattern}))"),
        format!("(?:{pattern})|(?!)"),
        // A backreference sends the pattern to the other matcher.
        format!(r"(?:{pattern})(?<nothing_at_all>)\k<nothing_at_all>"),
    ];
    for twin in twins {
        assert_ne!(is_found(&twin, text), Some(!found), "{twin}");
    }
    assert_ne!(is_found(&format!(r"(?-m:^)(?![\s\S]*?(?:{pattern}))"), text), Some(found));
});
