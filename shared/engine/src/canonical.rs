//! Canonical JSON: RFC 8785, except that a 64-bit integer keeps all its digits.

use serde::Serialize;
use serde_json::Value;
use sha2::{Digest, Sha256};

/// The canonical text of a value, as UTF-8.
pub fn to_bytes(value: &Value) -> Vec<u8> {
    let mut out = Vec::with_capacity(128);
    write_value(&mut out, value);
    out
}

/// SHA-256, in hex, of the canonical text of a value.
pub fn hash(value: &Value) -> String {
    sha256_hex(&to_bytes(value))
}

/// SHA-256 of a name and the canonical text of a value, for a key that never leaves the process.
pub fn digest(name: &str, value: &Value) -> [u8; 32] {
    let mut out = Vec::with_capacity(256);
    write_scalar(&mut out, name);
    write_value(&mut out, value);
    Sha256::digest(out).into()
}

/// [`hash`] of the object with these members, without copying them into one.
pub fn hash_object<'a>(members: impl IntoIterator<Item = (&'a str, &'a Value)>) -> String {
    let mut out = Vec::with_capacity(256);
    write_object(&mut out, members.into_iter().collect());
    sha256_hex(&out)
}

/// SHA-256 in lower-case hex.
pub fn sha256_hex(bytes: &[u8]) -> String {
    let mut digits = [0; 64];
    // The buffer is exactly twice as long as the digest, so encoding cannot fail.
    let _ = hex::encode_to_slice(Sha256::digest(bytes), &mut digits);
    str::from_utf8(&digits).unwrap_or_default().to_owned()
}

fn write_value(out: &mut Vec<u8>, value: &Value) {
    match value {
        Value::Number(number) if number.is_f64() => {
            let float = number.as_f64().unwrap_or_default();
            out.extend_from_slice(ryu_js::Buffer::new().format_finite(float).as_bytes());
        }
        Value::Array(items) => {
            out.push(b'[');
            for (index, item) in items.iter().enumerate() {
                if index > 0 {
                    out.push(b',');
                }
                write_value(out, item);
            }
            out.push(b']');
        }
        Value::Object(members) => write_object(out, members.iter().map(|(key, value)| (key.as_str(), value)).collect()),
        scalar => write_scalar(out, scalar),
    }
}

fn write_object(out: &mut Vec<u8>, mut members: Vec<(&str, &Value)>) {
    members.sort_unstable_by(|(left, _), (right, _)| left.encode_utf16().cmp(right.encode_utf16()));
    out.push(b'{');
    for (index, (key, value)) in members.into_iter().enumerate() {
        if index > 0 {
            out.push(b',');
        }
        write_scalar(out, key);
        out.push(b':');
        write_value(out, value);
    }
    out.push(b'}');
}

fn write_scalar(out: &mut Vec<u8>, scalar: &(impl Serialize + ?Sized)) {
    // serde_json escapes strings just as RFC 8785 asks, and writing to a vector cannot fail.
    let _ = serde_json::to_writer(out, scalar);
}
