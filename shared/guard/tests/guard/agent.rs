//! An agent with a clock of its own, and tools whose names say what their hints are.

use std::time::Duration;

use preflight_catalog::{Capability, Catalog};
use preflight_guard::{Guard, Policy, Receipt, Reply, Settings, Step, Ticket, Tool};
use serde_json::{Value, json};

pub const RUN: &str = "run";

pub struct Agent {
    pub guard: Guard<String>,
    pub now: Duration,
}

/// Pages cost a cent each, and up to a dollar is assumed for their length. The result states the pages that were read.
pub fn catalog() -> Catalog {
    let pages = json!({"description": "Pages", "amount": "0.01", "per": [{"count": ["/limit"], "default": 1}], "depends_on_result": true});
    let length =
        json!({"description": "Length", "amount": "1", "depends_on_result": true, "assumption": "Short pages."});
    let reported = json!({"at": ["/usage/pages"], "amount": "0.01"});
    let file = json!({
        "capability_id": "acme.scrape", "version": "1", "description": "", "input_schema": {}, "effects": [],
        "dry_run": "supported", "billing": {"preflight": "reserve", "cost_class": "metered"},
        "price": {"currency": "USD", "source": "", "date": "", "terms": [pages, length], "reported": reported},
    });
    let mut catalog = Catalog::default();
    catalog.insert(Capability::from_file(&file.to_string()).unwrap());
    catalog
}

/// `run`, `join`, `reuse RESULT`, or the reason of a refusal with any seconds that it names.
pub fn word(step: &Step<String>) -> String {
    match step {
        Step::Run(_) => RUN.into(),
        Step::Join(_) => "join".into(),
        Step::Reuse(reused) => format!("reuse {}", reused.result),
        Step::Refuse(refusal) => {
            let wait = refusal.retry_after.map(|wait| format!(" {}", wait.as_secs_f64().round()));
            format!("{:?}{}", refusal.reason, wait.unwrap_or_default())
        }
    }
}

impl Agent {
    pub fn new(policy: &str) -> Self {
        Self::with(Policy::from_toml(policy, &catalog()).unwrap())
    }

    pub fn with(policy: Policy) -> Self {
        Self { guard: Guard::new(policy), now: Duration::ZERO }
    }

    pub fn tool(&self, name: &str) -> Tool {
        let annotations = match name.split('_').next().unwrap() {
            "read" => json!({"readOnlyHint": true, "idempotentHint": true}),
            "write" => json!({"readOnlyHint": false}),
            "put" => json!({"readOnlyHint": false, "idempotentHint": true}),
            _ => Value::Null,
        };
        let schema = json!({"properties": {"id": {"type": "integer"}, "limit": {"type": "integer", "default": 5}}});
        let definition = serde_json::from_value(json!({"inputSchema": schema, "annotations": annotations})).unwrap();
        self.guard.tool(name, &definition, Settings::default().provider("server"))
    }

    pub fn wait(&mut self, seconds: f64) {
        self.now += Duration::from_secs_f64(seconds);
    }

    /// `call` is a tool's name, and then any arguments as JSON.
    pub fn begin(&mut self, call: &str) -> Step<String> {
        let (name, text) = call.split_once(' ').unwrap_or((call, "{}"));
        let arguments = serde_json::from_str(text).unwrap();
        self.guard.begin(&self.tool(name), preflight_guard::Input::Parsed(&arguments, text), self.now)
    }

    pub fn start(&mut self, call: &str) -> Ticket {
        match self.begin(call) {
            Step::Run(ticket) => ticket,
            other => panic!("{call}: {other:?}"),
        }
    }

    /// An answer that starts with `!` is an error.
    pub fn finish(&mut self, ticket: Ticket, answer: &str) -> Receipt {
        let reply = answer.strip_prefix('!').map_or(Reply::result(answer), Reply::error);
        self.guard.finish(ticket, reply.keep(answer.to_owned(), answer.len()), self.now)
    }

    /// The step's word, with the reasons of any note.
    pub fn call(&mut self, call: &str, answer: &str) -> String {
        match self.begin(call) {
            Step::Run(ticket) => {
                let receipt = self.finish(ticket, answer);
                assert_eq!(receipt.note.is_none(), receipt.reasons.is_empty());
                receipt.reasons.iter().fold(RUN.to_owned(), |words, reason| format!("{words} {reason:?}"))
            }
            other => word(&other),
        }
    }

    pub fn repeat<const N: usize>(&mut self, call: &str, answer: &str) -> [String; N] {
        std::array::from_fn(|_| self.call(call, answer))
    }
}
