//! The content of a logged result.

use std::borrow::Cow;

use preflight_engine::canonical;
use serde_json::Value;

/// A digest of the content, without the caching marks that clients move from block to block.
pub fn hash(content: &Value) -> String {
    let Value::Array(blocks) = content else { return canonical::hash(content) };
    let mut blocks = blocks.clone();
    blocks.iter_mut().filter_map(Value::as_object_mut).for_each(|block| _ = block.remove("cache_control"));
    canonical::hash(&blocks.into())
}

/// What the model read.
pub fn text(content: &Value) -> Cow<'_, str> {
    match content {
        Value::String(text) => text.into(),
        Value::Array(blocks) => {
            blocks.iter().map(|block| text(block.get("text").unwrap_or(block))).collect::<String>().into()
        }
        other => other.to_string().into(),
    }
}
