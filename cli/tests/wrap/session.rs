//! A relay whose server is two named pipes, so that a test decides every line and its order.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const REUSE: &str = "[tools.read]\nreuse = '5m'\n";

/// One party's two pipes.
pub struct End {
    pipe: Option<Box<dyn Write>>,
    lines: Receiver<Vec<u8>>,
}

pub struct Session {
    pub client: End,
    pub server: End,
    pub folder: TempDir,
    relay: Child,
    last_id: u64,
}

pub fn wrap(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_preflight"));
    command.arg("wrap").args(arguments).env_clear().env("PATH", std::env::var_os("PATH").unwrap());
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn call(id: impl Into<Value>, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

pub fn cancel(id: impl Into<Value>) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id.into()}})
}

pub fn answer(id: impl Into<Value>, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "result": result})
}

/// A text that starts with `!` is an error.
pub fn text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text.trim_start_matches('!')}], "isError": text.starts_with('!')})
}

/// What the model reads of an answer, with `|` between its blocks.
pub fn words(answer: &Value) -> String {
    let blocks = answer["result"]["content"].as_array().unwrap_or_else(|| panic!("{answer}"));
    blocks.iter().map(|block| block["text"].as_str().unwrap()).collect::<Vec<_>>().join("|")
}

impl End {
    pub fn new(pipe: impl Write + 'static, source: impl Read + Send + 'static) -> Self {
        let (sender, lines) = mpsc::channel();
        std::thread::spawn(move || BufReader::new(source).split(b'\n').try_for_each(|line| sender.send(line.unwrap())));
        Self { pipe: Some(Box::new(pipe)), lines }
    }

    pub fn send(&mut self, line: impl ToString) {
        self.send_bytes(line.to_string().as_bytes());
    }

    pub fn send_bytes(&mut self, line: &[u8]) {
        self.pipe.as_mut().unwrap().write_all(&[line, b"\n"].concat()).unwrap();
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.lines.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    pub fn next(&self) -> Value {
        serde_json::from_slice(&self.bytes()).unwrap()
    }

    pub fn close(&mut self) {
        self.pipe = None;
    }
}

impl Session {
    /// A session in which the tools `read` and `write` have been listed.
    pub fn new(policy: &str) -> Self {
        let mut session = Self::unlisted(policy);
        let schema = json!({"type": "object", "properties": {"id": {"type": "integer"}}});
        let tool = |name, reads| json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": reads}});
        session.exchange(
            request("list", "tools/list", json!({})),
            json!({"tools": [tool("read", true), tool("write", false)]}),
        );
        session
    }

    pub fn unlisted(policy: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("policy.toml"), policy).unwrap();
        assert!(Command::new("mkfifo").args(["in", "out"]).current_dir(&folder).status().unwrap().success());
        let server = "exec 3<&0; cat <&3 >in & exec cat out";
        let arguments = ["--policy", "policy.toml", "--log", "log.jsonl", "--", "sh", "-c", server];
        let mut relay = wrap(&arguments).current_dir(&folder).spawn().unwrap();
        let client = End::new(relay.stdin.take().unwrap(), relay.stdout.take().unwrap());
        let input = File::open(folder.path().join("in")).unwrap();
        let server = End::new(File::create(folder.path().join("out")).unwrap(), input);
        Self { client, server, folder, relay, last_id: 1_000 }
    }

    /// Sends a line that must reach the server as the next one.
    pub fn pass(&mut self, message: Value) {
        self.client.send(&message);
        assert_eq!(self.server.next(), message);
    }

    /// Has the server send a line, and returns what reaches the client.
    pub fn reply(&mut self, message: Value) -> Value {
        self.server.send(message);
        self.client.next()
    }

    pub fn exchange(&mut self, message: Value, result: Value) -> Value {
        let id = message["id"].clone();
        self.pass(message);
        self.reply(answer(id, result))
    }

    /// Sends a line, and says whether it was kept from the server. A later line shows that.
    pub fn holds_back(&mut self, message: &Value) -> bool {
        let marker = json!({"jsonrpc": "2.0", "method": "notifications/marker"});
        self.client.send(message);
        self.client.send(&marker);
        let is_held = self.server.next() == marker;
        assert!(is_held || self.server.next() == marker);
        is_held
    }

    /// What the model reads of a call that the server would answer with this text.
    pub fn call(&mut self, tool: &str, arguments: Value, result: &str) -> String {
        self.last_id += 1;
        if !self.holds_back(&call(self.last_id, tool, arguments)) {
            self.server.send(answer(self.last_id, text(result)));
        }
        let answer = self.client.next();
        assert_eq!(answer["id"], self.last_id);
        assert!(answer["result"]["isError"] == true || !words(&answer).contains("did not run"));
        words(&answer)
    }

    /// Whether a read is answered with an earlier result.
    pub fn reuses(&mut self) -> bool {
        self.call("read", json!({}), "value").contains("reused")
    }

    pub fn log(&self) -> Vec<Value> {
        let log = std::fs::read_to_string(self.folder.path().join("log.jsonl")).unwrap();
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// What the relay wrote to standard error.
    pub fn end(mut self) -> String {
        self.client.close();
        self.server.close();
        String::from_utf8(self.relay.wait_with_output().unwrap().stderr).unwrap()
    }
}
