//! The guard's log: one line of JSON for each call.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;

use preflight_guard::Entry;
use preflight_outside::{Clock, SystemClock, random_hex};
use serde::Serialize;

const FORMAT_VERSION: u32 = 1;

/// A file that any number of guards can append to.
pub struct Log {
    path: PathBuf,
    file: File,
    run: String,
    is_failing: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    format_version: u32,
    /// When the call ended.
    time: String,
    /// Tells one guard's lines from another's.
    run: &'a str,
    #[serde(flatten)]
    entry: Entry,
}

impl Log {
    pub(crate) fn open(path: PathBuf) -> Result<Self, String> {
        let file = File::options().create(true).append(true).open(&path);
        let file = file.map_err(|error| format!("cannot open {}: {error}", path.display()))?;
        Ok(Self { path, file, run: random_hex(8).map_err(|error| error.to_string())?, is_failing: false })
    }

    /// Appends the entries. A full disk must not stop an agent, so a fault is only a warning, and is given once.
    pub fn append(&mut self, entries: Vec<Entry>) -> Option<String> {
        let fault = entries.into_iter().try_for_each(|entry| {
            let time = humantime::format_rfc3339_micros(std::time::UNIX_EPOCH + SystemClock.now()).to_string();
            let mut line = serde_json::to_vec(&Line { format_version: FORMAT_VERSION, time, run: &self.run, entry })?;
            line.push(b'\n');
            // One write, so that the lines of several processes never mix.
            self.file.write_all(&line)
        });
        let fault = fault.err().filter(|_| !self.is_failing)?;
        self.is_failing = true;
        Some(format!("cannot write to {}: {fault}", self.path.display()))
    }
}
