//! The `preflight` binary, run as people run it.
#![cfg(test)]

mod answers;
mod budgets;
mod client;
mod replay;
mod running;
mod server;

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

struct Output {
    status: i32,
    text: String,
    json: Value,
    errors: String,
}

fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_preflight"));
    command.args(arguments).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

fn run(arguments: &[&str], input: impl AsRef<[u8]>) -> Output {
    let mut child = command(arguments).spawn().unwrap();
    _ = child.stdin.take().unwrap().write_all(input.as_ref());
    let output = child.wait_with_output().unwrap();
    let [text, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Output {
        status: output.status.code().unwrap(),
        json: serde_json::from_str(&text).unwrap_or_default(),
        text,
        errors,
    }
}

fn is_safe_for_a_terminal(text: &str) -> bool {
    !text.contains(|c: char| (c.is_control() && c != '\n') || c == '\u{202e}')
}
