//! The one JSON line that each request logs, which is also a CloudWatch embedded metric.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use axum::response::Response;
use preflight_engine::{Decision, ReasonCode, Verdict};
use preflight_outside::{Clock, Settings, SystemClock};
use serde::Serialize;

use crate::Code;

/// What a handler adds to the log line. It has no place for a caller's text.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Logged {
    /// The decision on a tool call.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub decision: Option<Decision>,
    /// The reasons for it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reason_codes: Vec<ReasonCode>,
    /// The code of a refusal.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<Code>,
    /// What went wrong on our side.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// One more thing to count, by its metric name.
    #[serde(skip)]
    pub metric: Option<&'static str>,
}

impl Logged {
    /// The metric that the template's alarm watches.
    pub const UNRESOLVED_SETTLEMENTS: &str = "UnresolvedSettlements";

    /// What is logged of a verdict.
    pub fn of(verdict: &Verdict) -> Self {
        Self { decision: Some(verdict.decision), reason_codes: verdict.reason_codes.clone(), ..Self::default() }
    }

    /// Hands this to the logging layer.
    pub fn attach(self, mut response: Response) -> Response {
        response.extensions_mut().insert(self);
        response
    }

    fn metrics(&self) -> impl Iterator<Item = &'static str> {
        let decision = self.decision.map(|decision| match decision {
            Decision::Allow => "Allowed",
            Decision::Block => "Blocked",
            Decision::Reuse => "Reused",
            Decision::Defer => "Deferred",
            Decision::Advise => "Advised",
        });
        let unresolved = (self.error == Some(Code::SettlementPending)).then_some(Self::UNRESOLVED_SETTLEMENTS);
        [Some("Requests"), decision, unresolved, self.metric].into_iter().flatten()
    }
}

type Sink = dyn Fn(&[u8]) + Send + Sync;

/// Where log lines go.
#[derive(Clone)]
pub struct Log {
    namespace_json: Arc<str>,
    sink: Arc<Sink>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Line<'a> {
    pub route: &'a str,
    pub status: u16,
    #[serde(flatten)]
    pub logged: &'a Logged,
    #[serde(serialize_with = "milliseconds", rename = "durationMs")]
    pub duration: Duration,
    pub request_id: &'a str,
}

impl Log {
    /// A log that hands each whole line to `sink`.
    pub fn new(settings: &Settings, sink: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        let namespace = settings.get("METRICS_NAMESPACE").unwrap_or("AgentPreflight");
        Self { namespace_json: serde_json::Value::from(namespace).to_string().into(), sink: Arc::new(sink) }
    }

    /// A log on standard output. A closed output does not fail the request.
    pub fn stdout(settings: &Settings) -> Self {
        Self::new(settings, |line| _ = std::io::stdout().write_all(line))
    }

    pub(crate) fn write(&self, line: &Line<'_>) {
        if let Ok(text) = self.format(line) {
            (self.sink)(&text);
        }
    }

    fn format(&self, line: &Line<'_>) -> serde_json::Result<Vec<u8>> {
        let add = |text: &mut Vec<u8>, pieces: &[&str]| pieces.iter().for_each(|piece| text.extend(piece.as_bytes()));
        let mut text = Vec::with_capacity(512);
        serde_json::to_writer(&mut text, line)?;
        // The metrics join the same object, so its closing brace comes off.
        text.pop();
        line.logged.metrics().for_each(|name| add(&mut text, &[",\"", name, "\":1"]));
        add(&mut text, &[r#","_aws":{"Timestamp":"#]);
        let now = SystemClock.now();
        serde_json::to_writer(&mut text, &(now.as_millis() as u64))?;
        add(&mut text, &[r#","CloudWatchMetrics":[{"Namespace":"#, &self.namespace_json]);
        add(&mut text, &[r#","Dimensions":[["route"]],"Metrics":["#]);
        line.logged.metrics().for_each(|name| add(&mut text, &[r#"{"Name":""#, name, r#"","Unit":"Count"},"#]));
        text.pop();
        add(&mut text, &["]}]}}\n"]);
        Ok(text)
    }
}

fn milliseconds<S: serde::Serializer>(duration: &Duration, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(duration.as_micros() as f64 / 1000.0)
}
