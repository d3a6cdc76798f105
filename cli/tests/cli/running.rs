//! A `preflight serve` of a test's own.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::{Output, command, run};

pub struct Server<'a> {
    pub process: Child,
    pub url: String,
    pub data: &'a str,
    output: mpsc::Receiver<String>,
}

impl<'a> Server<'a> {
    pub fn start(data: &'a TempDir) -> Self {
        Self::start_with(command(&[]), data)
    }

    pub fn start_with(mut preflight: Command, data: &'a TempDir) -> Self {
        let data = data.path().to_str().unwrap();
        preflight.args(["serve", "--port", "0", "--data-dir", data]).stdout(Stdio::piped());
        let mut process = preflight.spawn().unwrap();
        let ((sender, output), stdout) = (mpsc::channel(), BufReader::new(process.stdout.take().unwrap()));
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let greeting: String = output.recv().unwrap();
        Self { url: greeting.rsplit(' ').next().unwrap().to_owned(), process, data, output }
    }

    pub fn address(&self) -> &str {
        &self.url["http://".len()..]
    }

    /// It ends when the server has been silent for long.
    pub fn log_lines(&self) -> impl Iterator<Item = Value> {
        let lines = std::iter::from_fn(|| self.output.recv_timeout(Duration::from_secs(20)).ok());
        lines.filter_map(|line| serde_json::from_str(&line).ok())
    }

    pub fn admin(&self, arguments: &[&str]) -> Output {
        run(&[arguments, &["--url", &self.url, "--data-dir", self.data]].concat(), "")
    }

    /// The token and the id of a new budget of 10 dollars and 10 credits.
    pub fn new_budget(&self, name: &str) -> (String, String) {
        let created =
            self.admin(&["budget", "create", "--usd", "10", "--credits", "10", "--name", name, "--json"]).json;
        ["token", "budget_id"].map(|field| created[field].as_str().unwrap().to_owned()).into()
    }

    pub fn invoke(&self, token: &str, call: &Value) -> Value {
        self.post("/v1/invoke", token, &call.to_string())
    }

    pub fn post(&self, path: &str, token: &str, body: &str) -> Value {
        let mut stream = TcpStream::connect(self.address()).unwrap();
        let head = format!(
            "host: localhost\r\nauthorization: Bearer {token}\r\nconnection: close\r\ncontent-length: {}",
            body.len()
        );
        write!(stream, "POST {path} HTTP/1.1\r\n{head}\r\n\r\n{body}").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        serde_json::from_str(response.split_once("\r\n\r\n").unwrap().1).unwrap()
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        _ = (self.process.kill(), self.process.wait());
    }
}

pub fn reserve(key: usize, agent: &str, label: &str, usd: f64) -> Value {
    let (operation, params) = ("wallet.agent_budget.reserve", json!({"amount_usd": usd, "label": label}));
    json!({"capability_id": operation, "params": params, "agent": agent, "idempotency_key": key.to_string()})
}
