//! Finds log files, and reads the JSON documents in them.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use preflight_replay::{BadLines, Documents};
use serde_json::Value;
use walkdir::WalkDir;

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 16;
/// In a folder, a file with none of these in its name is read only if it starts like JSON.
const OF_A_LOG: [&str; 4] = [".json", ".ndjson", ".traj", ".log"];

pub struct LogFile {
    pub path: PathBuf,
    pub bytes: Option<u64>,
    /// The user named it, and not only a folder that holds it.
    pub is_named: bool,
}

/// How far a file could be read.
pub struct Reading {
    pub bad_lines: BadLines,
    pub fault: Option<io::Error>,
}

/// The files at these paths, each of them once. What cannot be listed within a folder goes to `pass_over`.
pub fn find(paths: &[PathBuf], mut pass_over: impl FnMut(String)) -> Result<Vec<LogFile>> {
    let mut files = Vec::new();
    for path in paths {
        if path == Path::new("-") {
            files.push(LogFile { path: path.clone(), bytes: None, is_named: true });
            continue;
        }
        let found = path.metadata().with_context(|| format!("cannot open {}", path.display()))?;
        if !found.is_dir() {
            files.push(LogFile { path: path.clone(), bytes: found.is_file().then_some(found.len()), is_named: true });
            continue;
        }
        // 9.json comes before 10.json.
        let order = |entry: &walkdir::DirEntry| (entry.file_name().len(), entry.file_name().to_owned());
        let walk = WalkDir::new(path).follow_links(true).sort_by_key(order).into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git") {
            match entry.and_then(|entry| Ok((entry.metadata()?, entry.into_path()))) {
                Ok((it, path)) if it.is_file() => files.push(LogFile { path, bytes: Some(it.len()), is_named: false }),
                Ok(_) => {}
                Err(fault) => pass_over(fault.to_string()),
            }
        }
    }
    let mut seen = HashSet::new();
    files.retain(|file| seen.insert(file.path.canonicalize().unwrap_or_else(|_| file.path.clone())));
    Ok(files)
}

impl LogFile {
    pub fn has_the_name_of_a_log(&self) -> bool {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        self.is_named || OF_A_LOG.iter().any(|ending| name.contains(ending))
    }
}

/// The text of a file, which may be compressed.
pub fn decode(bytes: impl Read + 'static) -> io::Result<impl BufRead> {
    let mut bytes = BufReader::with_capacity(BUFFER_BYTES, bytes);
    let is_gzip = bytes.fill_buf()?.starts_with(&GZIP_MAGIC);
    let bytes: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(bytes)) } else { Box::new(bytes) };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(BUFFER_BYTES, text))
}

pub fn starts_like_json(text: &mut impl BufRead) -> io::Result<bool> {
    // The decoder hands over the bytes in which it looked for a byte-order mark first, so they may all be blank.
    Ok(matches!(text.fill_buf()?.trim_ascii_start().first(), Some(b'{' | b'[') | None))
}

/// Hands over each document as it is read, and whether any line before it was bad.
pub fn read_documents(mut text: impl BufRead, mut take: impl FnMut(&Value, bool)) -> Reading {
    let (mut documents, mut line) = (Documents::default(), Vec::new());
    loop {
        line.clear();
        let read = text.read_until(b'\n', &mut line);
        let mut found = documents.push(&line);
        let has_ended = !matches!(read, Ok(1..));
        if has_ended {
            found.extend(documents.finish());
        }
        let bad_lines = documents.bad_lines();
        found.iter().for_each(|document| take(document, bad_lines.count > 0));
        if has_ended {
            return Reading { bad_lines, fault: read.err() };
        }
    }
}
