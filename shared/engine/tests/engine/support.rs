use preflight_engine::{CheckRequest, NoCatalog, Problem, Proposal};
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

pub const SEARCH_FINGERPRINT: &str = "f2aa17128536fec8262229a5654e49e9abc18f7f7387cb571a0d035906da9e0f";

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(402), failure_persistence: None, ..Config::default() }
}

pub fn search() -> Value {
    json!({
        "runId": "run", "stepId": "step",
        "tool": {
            "provider": "search", "operation": "web_search",
            "request": {"query": "Acme Corp Series B funding", "max_results": 5},
            "estimatedExternalCostUsd": 0.01, "estimatedModelCostUsd": 0.002,
        },
        "budget": {"remainingUsd": 0.08, "reservedUsd": 0.02, "maxToolCallsRemaining": 4},
        "task": {"goalHash": "goal"},
        "history": [],
    })
}

/// `base` with the members of `changes` merged in, at any depth.
pub fn with(mut base: Value, changes: Value) -> Value {
    match changes {
        Value::Object(members) if base.is_object() => {
            for (name, change) in members {
                base[&name] = with(base[&name].take(), change);
            }
            base
        }
        other => other,
    }
}

pub fn reusing(call: Value) -> Value {
    with(call, json!({"capabilities": {"canReusePriorResult": true}, "freshnessTtlSeconds": 60}))
}

/// A history entry for `call`, under the usual goal.
pub fn entry(call: &Value, id: &str, outcome: &str, age: impl Into<f64>) -> Value {
    let tool = &call["tool"];
    let (provider, operation) = (tool["provider"].as_str().unwrap(), tool["operation"].as_str().unwrap());
    json!({
        "toolCallId": id, "fingerprint": preflight_engine::fingerprint(provider, operation, &tool["request"]),
        "outcome": outcome, "ageSeconds": age.into(), "goalHash": "goal", "resultReference": format!("cache://{id}"),
    })
}

pub fn after(call: &Value, history: impl IntoIterator<Item = Value>) -> Value {
    decide(&with(call.clone(), json!({"history": Vec::from_iter(history)})))
}

pub fn try_decide(body: &[u8]) -> Result<Value, Problem> {
    Proposal::from_request(body, &NoCatalog).map(|proposal| json!(proposal.decide()))
}

pub fn decide(call: &Value) -> Value {
    try_decide(call.to_string().as_bytes()).unwrap()
}

/// The decision and its reasons, such as `block INVALID_REQUEST`.
pub fn ruling(verdict: &Value) -> String {
    let words = std::iter::once(&verdict["decision"]).chain(verdict["reasonCodes"].as_array().unwrap());
    words.map(|word| word.as_str().unwrap()).collect::<Vec<_>>().join(" ")
}

pub fn try_check(request: &Value) -> Result<Value, Problem> {
    Ok(json!(CheckRequest::from_json(request.to_string().as_bytes())?.check()?))
}

pub fn check(schema: Value, body: Value) -> Value {
    try_check(&json!({"request": {"body": body}, "schema": schema})).unwrap()
}

pub fn nested(levels: usize, innermost: Value, wrap: impl Fn(Value) -> Value) -> Value {
    (0..levels).fold(innermost, |inner, _| wrap(inner))
}

pub fn described(name: &str, is_read_only: bool) -> Value {
    let schema = json!({"type": "object", "properties": {"max_results": {"type": "integer"}}});
    let definition =
        json!({"name": name, "_meta": {}, "inputSchema": schema, "annotations": {"readOnlyHint": is_read_only}});
    with(search(), json!({"tool": {"provider": "app", "operation": name, "definition": definition}}))
}
