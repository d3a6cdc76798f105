//! Input and output. Other people's text is escaped on its way to the terminal, so it cannot steer it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use comfy_table::{Table, presets};
use icu_properties::props::{BinaryProperty, DefaultIgnorableCodePoint, EnumeratedProperty, GeneralCategory};
use indicatif::{ProgressBar, ProgressStyle};
use preflight_engine::{Amount, InvalidAmount};
use serde::Serialize;

/// A file, or standard input for `-`.
pub fn open(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin()));
    }
    Ok(Box::new(File::open(path).with_context(|| format!("cannot open {}", path.display()))?))
}

/// An amount as people type dollars, with or without the sign.
pub fn dollars(text: &str) -> Result<Amount, InvalidAmount> {
    text.trim().trim_start_matches('$').parse()
}

/// Prints a line. A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) -> Result<()> {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error).context("cannot write the output"),
        _ => Ok(()),
    }
}

pub fn print_json(value: &impl Serialize) -> Result<()> {
    print(&serde_json::to_string_pretty(value)?.lines().map(printable).collect::<Vec<_>>().join("\n"))
}

pub fn print_table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    print_lines(header.map(str::to_owned), rows)
}

/// A table whose number of columns is not fixed.
pub fn print_lines(
    header: impl IntoIterator<Item = String>,
    rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> Result<()> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(Vec::from_iter(header));
    table.add_rows(rows.into_iter().map(|row| Vec::from_iter(row.into_iter().map(|cell| with_visible_ends(&cell)))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    print(&table.trim_fmt())
}

/// Drawn on standard error, only on a terminal, and wiped when it is dropped.
pub fn progress(bar: ProgressBar, template: &str) -> ProgressBar {
    bar.with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()))
}

pub fn complain(message: &str) {
    _ = writeln!(io::stderr(), "preflight: {}", printable(message));
}

/// Characters that steer a terminal or cannot be seen become `\uXXXX`, which in a JSON string still means the same.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_invisible(c) {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(c);
        }
    }
    safe
}

fn is_invisible(c: char) -> bool {
    const BLANK_BRAILLE: char = '\u{2800}';
    if c.is_ascii() {
        return c.is_control();
    }
    c.is_control()
        || c.is_whitespace()
        || c == BLANK_BRAILLE
        || GeneralCategory::for_char(c) == GeneralCategory::Format
        || DefaultIgnorableCodePoint::for_char(c)
}

/// A space at either end of a cell would pass for its padding.
fn with_visible_ends(cell: &str) -> String {
    let (without_start, inner) = (cell.trim_start_matches(' '), cell.trim_matches(' '));
    let spaces = |count: usize| "\\u0020".repeat(count);
    spaces(cell.len() - without_start.len()) + &printable(inner) + &spaces(without_start.len() - inner.len())
}
