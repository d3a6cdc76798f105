//! Reads what the operator asks for.

use preflight_engine::{Problem, envelope};
use preflight_payments::Cursor;
use preflight_x402::statement::{CollectRequest, Selection};
use serde_json::{Map, Value};

/// Longer than any key that a cursor names.
const MAX_CURSOR_BYTES: usize = 256;

/// A query is read as the object with the same fields, so that a fault in it is explained as one in a body is.
pub(crate) fn selection(query: Option<&str>) -> Result<(Selection, Cursor), Problem> {
    let fields = url::form_urlencoded::parse(query.unwrap_or_default().as_bytes()).map(|(name, text)| {
        let literal = serde_json::from_str(&text).ok().filter(|_| ["since", "open", "owed_back"].contains(&&*name));
        (name.into_owned(), literal.unwrap_or_else(|| text.into()))
    });
    let selection: Selection = envelope::read(Value::from(Map::from_iter(fields)).to_string().as_bytes())?;
    let cursor = checked(&selection.cursor)?.map_or(Ok(Cursor::default()), str::parse).map_err(|()| bad_cursor())?;
    Ok((selection, cursor))
}

/// An empty body starts a run.
pub(crate) fn collect_request(body: &[u8]) -> Result<CollectRequest, Problem> {
    let request = if body.is_empty() { CollectRequest::default() } else { envelope::read(body)? };
    checked(&request.cursor)?;
    Ok(request)
}

fn checked(cursor: &Option<String>) -> Result<Option<&str>, Problem> {
    match cursor {
        Some(cursor) if cursor.len() > MAX_CURSOR_BYTES => Err(bad_cursor()),
        _ => Ok(cursor.as_deref()),
    }
}

fn bad_cursor() -> Problem {
    Problem::invalid("/cursor", "This is not a cursor of this route.", "Send the last next_cursor unchanged, or none.")
}
