//! A digest of a result without the fields that change on every call, so that a loop can be noticed.

use std::hash::{BuildHasher, Hasher};

use foldhash::quality::FixedState;

/// How the names of such fields end, without case or separators.
const VOLATILE: [&[u8]; 24] = [
    b"requestid",
    b"reqid",
    b"traceid",
    b"spanid",
    b"correlationid",
    b"searchid",
    b"scrapeid",
    b"chunkid",
    b"timestamp",
    b"fetchedat",
    b"retrievedat",
    b"generatedat",
    b"checkedat",
    b"servertime",
    b"responsetime",
    b"searchtime",
    b"executiontime",
    b"processingtime",
    b"elapsedtime",
    b"walltime",
    b"elapsed",
    b"duration",
    b"latency",
    b"took",
];
const UNITS: [&[u8]; 4] = [b"ms", b"millis", b"seconds", b"secs"];
const MAX_NAME: usize = 32;
/// For each letter, the bits of those that can follow it at the end of such a name. Most names fail this quick test.
const LAST_TWO_LETTERS: [u32; 32] = with_endings(with_endings([0; 32], &VOLATILE), &UNITS);

const fn with_endings(mut table: [u32; 32], mut names: &[&[u8]]) -> [u32; 32] {
    while let [[.., before, last], rest @ ..] = names {
        table[*before as usize % 32] |= 1 << (*last % 32);
        names = rest;
    }
    table
}

/// A digest that is equal for results which differ only in fields that always change, such as request ids.
///
/// It reads `name: value` and `name=value` alike in JSON, in JSON within a string, and in prose.
pub fn of(text: &str) -> u64 {
    let text = text.as_bytes();
    let (mut hasher, mut done, mut says_more) = (FixedState::default().build_hasher(), 0, false);
    for separator in memchr::memchr2_iter(b':', b'=', text) {
        let Some(name_start) = text.get(done..separator).and_then(volatile_name).map(|start| done + start) else {
            continue;
        };
        says_more = says_more || has_words(&text[done..name_start]);
        hasher.write(&text[done..separator]);
        done = separator + 1 + value_length(&text[separator + 1..]);
    }
    // To a clock, the timestamp is the result.
    hasher.write(if says_more || has_words(&text[done..]) { &text[done..] } else { text });
    hasher.finish()
}

/// Where the name at the end of `text` starts, if it names a field that always changes.
fn volatile_name(text: &[u8]) -> Option<usize> {
    let end = text.iter().rposition(|byte| !matches!(byte, b'\\' | b'"' | b'\'' | b' '))? + 1;
    let [before, last] = text[..end].last_chunk()?;
    if LAST_TWO_LETTERS[usize::from(before % 32)] & 1 << (last % 32) == 0 {
        return None;
    }
    let (mut letters, mut first, mut start) = ([0; MAX_NAME], MAX_NAME, end);
    for byte in text[..end].iter().rev().take(MAX_NAME) {
        match byte {
            b'_' | b'-' | b' ' => {}
            _ if byte.is_ascii_alphabetic() => {
                first -= 1;
                letters[first] = byte.to_ascii_lowercase();
            }
            _ => break,
        }
        start -= 1;
    }
    let name = &letters[first..];
    let name = UNITS.iter().find_map(|unit| name.strip_suffix(*unit)).unwrap_or(name);
    VOLATILE.iter().any(|ending| name.ends_with(ending)).then_some(start)
}

/// The length of the plain value at the start of `text`. An object or a list is content, and has none.
fn value_length(text: &[u8]) -> usize {
    let opening = text.iter().take_while(|byte| b"\\\"' ".contains(byte)).count();
    let is_quoted = text[..opening].iter().any(|byte| b"\"'".contains(byte));
    let ends = |byte: &u8| b"\\\"'\n,;&{}[]()".contains(byte) || (*byte == b' ' && !is_quoted);
    let value = text[opening..].iter().take_while(|byte| !ends(byte)).count();
    if text[..opening].iter().filter(|byte| **byte == b'"').count() > 1 { opening } else { opening + value }
}

fn has_words(text: &[u8]) -> bool {
    text.iter().any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}
