//! CSV that is safe to open in a spreadsheet.

use anyhow::Result;

use crate::terminal::{self, printable};

/// With their full-width forms, which spreadsheets in East Asian locales take too.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Prints rows whose text from callers has been through [`text`].
pub fn print<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(header)?;
    rows.into_iter().try_for_each(|row| writer.write_record(row))?;
    terminal::print(String::from_utf8(writer.into_inner()?)?.trim_end_matches('\n'))
}

/// A caller's text, with an apostrophe wherever a formula could start. Some locales start a cell after each `;`.
pub fn text(text: Option<&str>) -> String {
    let guarded = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(FORMULA_STARTS);
        if is_formula { format!("'{part}") } else { part.to_owned() }
    };
    printable(text.unwrap_or_default()).split_inclusive(';').map(guarded).collect()
}
