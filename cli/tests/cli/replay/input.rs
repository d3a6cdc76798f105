//! Files as they are found on a disk.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::{CALLS, claude_code, counts, lines, openai, replay_files, totals};
use crate::run;

fn gzip(text: &str) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::none());
    encoder.write_all(text.as_bytes()).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_line_that_is_cut_anywhere_costs_only_itself() {
    let torn = r#"{"type": "note", "list": [1, {"a": "b \" }"}], "more": {"c": null}}"#;
    let records = openai(&CALLS);
    let (before, after) = (lines(records[..6].to_vec()), lines(records[6..].to_vec()));
    for end in 1..torn.len() {
        let output =
            run(&["replay", "-", "--json", "--read-only", "read"], format!("{before}{}\n{after}", &torn[..end]));
        assert_eq!(counts(&output), [6, 1, 0, 0], "{}", &torn[..end]);
        assert_eq!(output.errors, "preflight: warning: passed over 1 line that is not JSON (line 7 of -)\n");
    }
    assert_eq!(totals(format!("{before}{}{after}", &torn[..12])), [6, 1, 0, 0]);
}

#[test]
fn a_lost_call_may_have_been_a_write() {
    let mut records = Vec::from_iter(openai(&CALLS[..3]).iter().map(|it| it.to_string()));
    records[2].truncate(30);
    assert_eq!(totals(records.join("\n")), [2, 0, 0, 0]);
}

#[test]
fn the_way_in_which_text_was_saved_does_not_matter() {
    let records = openai(&CALLS);
    let text = lines(records.clone());
    let (start, end) = text.split_at(100);
    for (way, bytes) in [
        ("UTF-16", format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect()),
        ("gzip in two parts", [gzip(start), gzip(end)].concat()),
        ("indented", records.iter().map(|it| format!("{it:#}")).collect::<String>().into_bytes()),
        ("joined files", text.replace('\n', "\n\u{feff}").into_bytes()),
        ("Python's numbers", text.replace("\"role\"", "\"a\": [NaN, -Infinity], \"role\"").into_bytes()),
        ("Latin-1", text.bytes().map(|byte| if byte == b'x' { 0xe9 } else { byte }).collect()),
    ] {
        let output = run(&["replay", "-", "--json", "--read-only", "read"], bytes);
        assert_eq!((counts(&output), &*output.errors), ([6, 1, 0, 0], ""), "{way}");
    }
}

#[test]
fn a_folder_is_read_whole_with_one_warning() {
    let (first, second) = (lines(claude_code("a", &CALLS, 1)), gzip(&lines(claude_code("b", &CALLS, 1))));
    let third = lines(claude_code("c", &CALLS[..1], 1)) + "{oops}\n";
    let cut = gzip(&lines(claude_code("d", &CALLS[..1], 1)));
    let files: [(&str, &[u8]); 6] = [
        ("logs/a.jsonl", first.as_bytes()),
        ("logs/deep/b.gz", &second),
        ("logs/c.jsonl", third.as_bytes()),
        ("logs/d.jsonl.gz", &cut[..cut.len() - 8]),
        ("logs/e.jsonl", b""),
        ("logs/picture.png", b"\x89PNG\n\0\n"),
    ];
    let output = replay_files(&files, &["logs", "logs/a.jsonl", "--json", "--read-only", "read"]);
    assert_eq!((counts(&output), output.errors.lines().count()), ([14, 2, 0, 0], 1));
    for part in ["(line 3 of logs/c.jsonl)", "2 files without tool calls", "its end (logs/d.jsonl.gz"] {
        assert!(output.errors.contains(part), "{}", output.errors);
    }
}

#[test]
fn a_folder_with_a_file_for_each_message_is_one_conversation() {
    let files = Vec::from_iter(openai(&CALLS).iter().zip(3..).map(|(it, at)| (format!("{at}.json"), it.to_string())));
    let files = Vec::from_iter(files.iter().map(|(name, text)| (name.as_str(), text.as_bytes())));
    assert_eq!(counts(&replay_files(&files, &[".", "--json", "--read-only", "read"])), [6, 1, 0, 0]);
}

#[test]
fn finding_no_call_is_an_error_that_names_the_formats() {
    let whole = format!("{:#}", json!({"messages": openai(&CALLS)}));
    for input in ["", "{\"a\": 1}", r#"[{"role": "user", "content": "Hi"}]"#, &whole[..200]] {
        let output = run(&["replay", "-"], input);
        assert!(output.status == 2 && output.text.is_empty() && output.errors.contains("Bedrock"), "{}", output.errors);
    }
    assert!(run(&["replay", "-"], &whole[..200]).errors.contains("1 line that is not JSON"));
    assert!(replay_files(&[], &["missing.json"]).errors.contains("cannot open missing.json"));
}
