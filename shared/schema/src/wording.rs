//! Pieces of messages: short quotations of the caller's values, and guesses at what was meant.

use std::io::Write;

use serde::Serialize;

const MAX_QUOTED_BYTES: usize = 80;
const MAX_LISTED: usize = 20;
const MAX_COMPARED_CHARS: usize = 40;

/// A value as JSON, cut short when it is long.
pub fn quote(value: &(impl Serialize + ?Sized)) -> String {
    let mut buffer = [0; MAX_QUOTED_BYTES];
    let mut room = &mut buffer[..];
    let ellipsis = if serde_json::to_writer(room.by_ref(), value).is_ok() { "" } else { "…" };
    let written = MAX_QUOTED_BYTES - room.len();
    let text = buffer[..written].utf8_chunks().next().map_or("", |chunk| chunk.valid());
    format!("{text}{ellipsis}")
}

/// Text as it is, cut short when it is long.
pub fn shorten(text: &str) -> String {
    let kept = &text[..text.floor_char_boundary(MAX_QUOTED_BYTES)];
    format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" })
}

/// The first few values, quoted and joined by commas.
pub fn list(values: impl IntoIterator<Item = impl Serialize>) -> String {
    join(values.into_iter(), |value| quote(&value))
}

/// The first few values as `show` writes them, joined by commas.
pub(crate) fn join<T>(mut values: impl Iterator<Item = T>, show: impl Fn(T) -> String) -> String {
    let shown = values.by_ref().take(MAX_LISTED).map(show).collect::<Vec<_>>().join(", ");
    match values.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// The candidate that is spelt most like `name`.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(name, candidates).map(|(_, candidate)| candidate)
}

/// The candidate that `name` is probably a slip for.
pub fn near_miss<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    closest(name, candidates).filter(|(likeness, _)| *likeness >= 0.6).map(|(_, candidate)| candidate)
}

/// The candidate that `name` is all but certainly a slip for: it differs in case, separators or a keystroke.
pub fn misspelling_of<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = letters(name);
    let slips = match name.len() {
        0..=3 => 0,
        4..=11 => 1,
        _ => 2,
    };
    candidates.into_iter().find(|candidate| strsim::osa_distance(&name, &letters(candidate)) <= slips)
}

fn closest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<(f64, &'a str)> {
    let name = letters(name);
    candidates
        .into_iter()
        .map(|candidate| (likeness(&name, &letters(candidate)), candidate))
        .min_by(|left, right| right.0.total_cmp(&left.0).then(left.1.cmp(right.1)))
}

fn likeness(left: &str, right: &str) -> f64 {
    let (shorter, longer) = if left.len() < right.len() { (left, right) } else { (right, left) };
    let by_edits = 1.0 - strsim::osa_distance(left, right) as f64 / longer.chars().count().max(1) as f64;
    let is_abbreviation = shorter.len() >= 3 && longer.contains(shorter);
    if is_abbreviation { 0.6 + 0.4 * by_edits } else { by_edits }
}

/// Case and separators are the commonest slips, so they count for nothing.
fn letters(name: &str) -> String {
    name.chars().take(MAX_COMPARED_CHARS).filter(|c| !"_- ".contains(*c)).map(|c| c.to_ascii_lowercase()).collect()
}
