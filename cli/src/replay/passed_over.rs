//! Counts what could not be used, for one warning.

use std::path::Path;

use preflight_replay::BadLines;

#[derive(Default)]
pub struct PassedOver {
    lines: Counted,
    files_without_calls: Counted,
    unreadable_files: Counted,
}

#[derive(Default)]
struct Counted {
    count: u64,
    first: Option<String>,
}

impl PassedOver {
    pub fn add_lines(&mut self, path: &Path, lines: BadLines) {
        if let Some(first) = lines.first {
            self.lines.add(lines.count, format!("line {first} of {}", path.display()));
        }
    }

    pub fn add_file_without_calls(&mut self, path: &Path) {
        self.files_without_calls.add(1, path.display().to_string());
    }

    pub fn add_unreadable(&mut self, fault: String) {
        self.unreadable_files.add(1, fault);
    }

    pub fn warning(&self) -> Option<String> {
        let parts = [
            self.lines.describe("line that is not JSON", "lines that are not JSON"),
            self.files_without_calls.describe("file without tool calls", "files without tool calls"),
            self.unreadable_files
                .describe("file that could not be read to its end", "files that could not be read to their end"),
        ];
        let parts = Vec::from_iter(parts.into_iter().flatten());
        (!parts.is_empty()).then(|| format!("passed over {}", parts.join(" and ")))
    }
}

impl Counted {
    fn add(&mut self, count: u64, place: String) {
        self.count += count;
        self.first.get_or_insert(place);
    }

    fn describe(&self, one: &str, many: &str) -> Option<String> {
        let (count, first) = (self.count, self.first.as_ref()?);
        Some(if count == 1 { format!("1 {one} ({first})") } else { format!("{count} {many} (first: {first})") })
    }
}
