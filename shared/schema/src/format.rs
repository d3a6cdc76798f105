//! The `format` keyword, which only ever warns.

use jsonschema::formats;

use crate::limit::{Limit, Work};
use crate::pattern::Pattern;

/// Whether the text has the format. An unknown format is only a label, and passes.
pub(crate) fn fits(format: &str, text: &str, work: &mut Work) -> Result<bool, Limit> {
    let check = match format {
        "date" => formats::is_valid_date,
        "date-time" => formats::is_valid_datetime,
        "duration" => formats::is_valid_duration,
        "email" => formats::is_valid_email,
        "hostname" => formats::is_valid_hostname_rfc1034,
        "idn-email" if text.is_ascii() => formats::is_valid_email,
        "idn-hostname" if text.is_ascii() => formats::is_valid_hostname_rfc1034,
        "ipv4" => formats::is_valid_ipv4,
        "ipv6" => formats::is_valid_ipv6,
        "iri" => formats::is_valid_iri,
        "iri-reference" => formats::is_valid_iri_reference,
        "json-pointer" => formats::is_valid_json_pointer,
        "regex" => return Ok(Pattern::parse(text, work)?.is_some()),
        "relative-json-pointer" => formats::is_valid_relative_json_pointer,
        "time" => formats::is_valid_time,
        "uri" | "url" => formats::is_valid_uri,
        "uri-reference" => formats::is_valid_uri_reference,
        "uri-template" => formats::is_valid_uri_template,
        "uuid" => formats::is_valid_uuid,
        _ => return Ok(true),
    };
    work.spend(10 + text.len())?;
    Ok(check(text))
}
