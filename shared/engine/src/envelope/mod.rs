//! Reads request bodies into typed envelopes, and explains the ones that do not fit.

mod fields;
mod shape;
mod unique;

use std::borrow::Cow;

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use fields::{Count, Id, Seconds, present};
pub(crate) use fields::{Object, object, objects, optional_object};
pub use shape::Shape;
pub(crate) use unique::Unique;

use crate::schema::Schema;
use crate::{ErrorCode, Problem};

/// The largest request body, in bytes.
pub const MAX_BODY_BYTES: usize = 65_536;
/// The largest number in an envelope.
pub const MAX_NUMBER: u64 = 1_000_000_000;

const FIX_AND_RESEND: &str = "Correct each field in `details` and send the request again.";
const SEND_JSON: &str = "Send one JSON object in UTF-8, with double quotes and without comments or trailing commas.";

/// The refusal of a body over [`MAX_BODY_BYTES`].
pub fn too_large() -> Problem {
    let message = format!("The request body is over {MAX_BODY_BYTES} bytes.");
    Problem::new(ErrorCode::PayloadTooLarge, message, "Send a smaller request, for example with a shorter history.")
}

/// The text of a body that is within the size limit.
pub fn text(body: &[u8]) -> Result<Cow<'_, str>, Problem> {
    if body.len() > MAX_BODY_BYTES {
        return Err(too_large());
    }
    match encoding_rs::UTF_8.decode(body) {
        (text, _, false) => Ok(text),
        _ => Err(Problem::new(ErrorCode::InvalidJson, "The request body is not valid UTF-8.", SEND_JSON)),
    }
}

/// Reads a body as any JSON value.
pub fn read_value(body: &[u8]) -> Result<Value, Problem> {
    parse(&text(body)?, ErrorCode::ValidationError)
}

/// Reads a body as a `T`. A refusal names every faulty field.
pub fn read<T: DeserializeOwned + JsonSchema>(body: &[u8]) -> Result<T, Problem> {
    read_with_depth_code(body, ErrorCode::ValidationError)
}

/// [`read`], with the code under which JSON too deep to parse is refused.
pub(crate) fn read_with_depth_code<T>(body: &[u8], too_deep: ErrorCode) -> Result<T, Problem>
where
    T: DeserializeOwned + JsonSchema,
{
    let text = text(body)?;
    match serde_json::from_str(&text) {
        Ok(Object(envelope)) => Ok(envelope),
        Err(error) => Err(explain(&parse(&text, too_deep)?, &input_schema::<T>(), &error)),
    }
}

/// The JSON Schema of what a `T` accepts, with nothing behind a `$ref`.
pub fn input_schema<T: JsonSchema>() -> Value {
    schema_of::<T>(SchemaSettings::draft2020_12().for_deserialize())
}

/// The JSON Schema of what a `T` is written as, with nothing behind a `$ref`.
pub fn output_schema<T: JsonSchema>() -> Value {
    schema_of::<T>(SchemaSettings::draft2020_12().for_serialize())
}

fn schema_of<T: JsonSchema>(mut settings: SchemaSettings) -> Value {
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

fn parse(text: &str, too_deep: ErrorCode) -> Result<Value, Problem> {
    serde_json::from_str(text).map_err(|error| {
        if text.trim().is_empty() {
            Problem::new(ErrorCode::InvalidJson, "The request body is empty.", SEND_JSON)
        } else if error.to_string().starts_with("recursion limit") {
            Problem::new(too_deep, "The request is nested too deeply.", "Send JSON with fewer levels of nesting.")
        } else {
            Problem::new(ErrorCode::InvalidJson, format!("The request body is not JSON: {error}."), SEND_JSON)
        }
    })
}

/// Serde stops at its first fault and knows no paths, so the published schema does the explaining.
fn explain(request: &Value, schema: &Value, error: &serde_json::Error) -> Problem {
    let report = Schema::compile(schema, "").ok().and_then(|schema| schema.validate(request, "").ok());
    report.and_then(|report| Problem::from_issues(report.errors, FIX_AND_RESEND)).unwrap_or_else(|| {
        let hint = "Correct that field and send the request again.";
        Problem::new(ErrorCode::ValidationError, format!("The request has a fault: {error}."), hint)
    })
}
