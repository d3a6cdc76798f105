//! The guard's own cost: `begin` and `finish` together, in a new guard and after a million calls. It prints JSON.
#![allow(clippy::unwrap_used)]

use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use preflight_guard::{Effects, Guard, Policy, Reply, Settings, Step, Tool, ToolDefinition};
use serde_json::{Value, json};

const BATCH: usize = 1_000;
const RESULT: &str = r#"{"results": [{"title": "Acme raises $40M", "score": 0.93}], "request_id": "7f3a9c"}"#;

struct Agent {
    guard: Guard<Arc<str>>,
    tools: [Tool; 2],
    calls: usize,
}

impl Agent {
    fn new() -> Self {
        let guard = Guard::new(Policy::default().budget_usd("1000000".parse().unwrap()));
        let properties = json!({"query": {"type": "string"}, "max_results": {"type": "integer", "maximum": 20}});
        let schema = json!({"type": "object", "properties": properties, "required": ["query"]});
        let priced = Settings::default().price_usd("0.008".parse().unwrap()).reuse(Duration::from_secs(300));
        let search = guard.tool("search", &ToolDefinition::new(schema.clone(), Effects::Reads), priced);
        let save = guard.tool("save", &ToolDefinition::new(schema, Effects::Writes), Settings::default());
        Self { guard, tools: [search, save], calls: 0 }
    }

    /// The mean microseconds of some calls that are all different. Every tenth is a write.
    fn time(&mut self, count: usize, padding: &str, result: &str) -> f64 {
        let query = |at: usize| json!({"query": format!("Acme Corp funding {at}{padding}"), "max_results": 5});
        let (calls, kept): (Vec<Value>, Arc<str>) =
            ((self.calls..self.calls + count).map(query).collect(), result.into());
        let start = Instant::now();
        for arguments in &calls {
            self.calls += 1;
            let (tool, now) =
                (&self.tools[usize::from(self.calls.is_multiple_of(10))], Duration::from_millis(self.calls as u64));
            if let Step::Run(ticket) = self.guard.begin(tool, black_box(arguments), now) {
                black_box(self.guard.finish(
                    ticket,
                    Reply::result(black_box(result)).keep(kept.clone(), result.len()),
                    now,
                ));
            }
        }
        start.elapsed().as_secs_f64() * 1e6 / count as f64
    }
}

fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples: Vec<_> = samples.collect();
    samples.sort_by(f64::total_cmp);
    (samples[samples.len() / 2] * 100.0).round() / 100.0
}

/// The peak of resident memory, where the system tells it.
fn peak_mb() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kilobytes: f64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some((kilobytes / 100.0).round() / 10.0)
}

fn main() {
    let first = median((0..200).map(|_| Agent::new().time(100, "", RESULT)));
    let mut agent = Agent::new();
    let mut run = |calls: usize| (median((0..calls / BATCH).map(|_| agent.time(BATCH, "", RESULT))), peak_mb());
    let (_, early_mb) = run(100_000);
    run(900_000);
    let (late, late_mb) = run(100_000);
    let megabyte = RESULT.repeat(1_000_000 / RESULT.len());
    let figures = json!({
        "first_100_calls_us": first,
        "after_1m_calls_us": late,
        "peak_mb_after_100k_calls": early_mb,
        "peak_mb_after_1m_calls": late_mb,
        "1mb_argument_us": median((0..9).map(|_| agent.time(5, &megabyte, RESULT))),
        "1mb_result_us": median((0..9).map(|_| agent.time(5, "", &megabyte))),
    });
    println!("{figures}");
}
