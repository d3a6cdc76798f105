//! A live run and the replay of the same calls agree, step for step.

use std::collections::BTreeMap;
use std::process::Command;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::session::{REUSE, Session, answer, call, text, words};

/// None of these lapses in the time that a test takes.
const POLICIES: [&str; 4] = [
    "",
    REUSE,
    "[tools.read]\nreuse = '5m'\nmax_repeats = 2\nprice_usd = 0.01\n",
    "budget_usd = 0.04\n[tools.read]\nreuse = '1h'\nsurvives_writes = true\n[tools.write]\nprice_usd = 0.01\n",
];

/// The calls, the skips, how often each reason was given, and the money saved in cents.
type Counts = (u64, u64, BTreeMap<String, u64>, u64);

fn cents(usd: &Value) -> u64 {
    (usd.as_f64().unwrap() * 100.0).round() as u64
}

fn live(entries: &[Value]) -> Counts {
    let mut reasons = BTreeMap::new();
    for reason in entries.iter().flat_map(|entry| entry["reasons"].as_array().unwrap()) {
        *reasons.entry(reason.as_str().unwrap().to_owned()).or_default() += 1;
    }
    let skips = entries.iter().filter(|entry| entry["step"] != "run" && entry["reasons"][0] != "OUTCOME_UNKNOWN");
    (entries.len() as u64, skips.count() as u64, reasons, entries.iter().map(|it| cents(&it["saving_usd"])).sum())
}

fn output(session: &Session, log: &[Value], options: &[&str]) -> String {
    let schema = json!({"type": "object", "properties": {"id": {"type": "integer"}}});
    let tool = |name, reads| json!({"name": name, "inputSchema": schema, "annotations": {"readOnlyHint": reads}});
    let write = |name, text: String| std::fs::write(session.folder.path().join(name), text).unwrap();
    write("tools.json", json!([tool("read", true), tool("write", false)]).to_string());
    write("calls.jsonl", log.iter().map(|line| format!("{line}\n")).collect());
    let mut command = Command::new(env!("CARGO_BIN_EXE_preflight"));
    command.args(["replay", "calls.jsonl", "--tools", "tools.json"]).args(options).current_dir(&session.folder);
    String::from_utf8(command.output().unwrap().stdout).unwrap()
}

fn replayed(session: &Session, log: &[Value]) -> Counts {
    let report: Value = serde_json::from_str(&output(session, log, &["--json", "--policy", "policy.toml"])).unwrap();
    let (total, count) = (&report["total"], |name: &str| report["total"][name].as_u64().unwrap());
    let reasons = serde_json::from_value(total["reasons"].clone()).unwrap();
    (count("calls"), count("skipped"), reasons, cents(&total["savings_usd"]))
}

fn asked(id: usize, tool: &str, input: &Value) -> Value {
    json!({"role": "assistant", "content": [{"type": "tool_use", "id": id.to_string(), "name": tool, "input": input}]})
}

fn answered(id: usize, result: &Value) -> Value {
    let (content, is_error) = (&result["content"], &result["isError"]);
    let block = json!({"type": "tool_result", "tool_use_id": id.to_string(), "content": content, "is_error": is_error});
    json!({"role": "user", "content": [block]})
}

/// The relay has logged every call once it has passed a later line.
fn entries(session: &mut Session) -> Vec<Value> {
    session.pass(json!({"jsonrpc": "2.0", "method": "notifications/marker"}));
    session.log()
}

#[test]
fn a_transcript_and_the_guard_s_log_both_agree_with_the_live_run() {
    let mut seen = BTreeMap::new();
    for (seed, policy) in POLICIES.iter().enumerate() {
        let (mut session, mut random) = (Session::new(policy), Rng::with_seed(seed as u64));
        let mut transcript = Vec::new();
        for at in 0..30 {
            let (tool, id, result) = match (at, random.u8(..8)) {
                (22 | 23, _) => ("write", json!(7), "!The request timed out."),
                (26 | 27, _) => ("read", json!(8), "!Rate limit exceeded. Retry after 200s."),
                (_, 0) => ("write", json!(1), "done"),
                (_, 1) => ("read", json!([]), "!Invalid arguments."),
                (28.., _) => ("write", json!(1), "done"),
                _ => ("read", json!(random.u8(..2)), "value"),
            };
            let arguments = json!({"id": id});
            session.call(tool, arguments.clone(), result);
            transcript.extend([asked(at, tool, &arguments), answered(at, &text(result))]);
        }
        let log = entries(&mut session);
        for end in 1..=30 {
            let expected = live(&log[..end]);
            assert_eq!(replayed(&session, &transcript[..2 * end]), expected, "transcript, call {end} under {policy}");
            assert_eq!(replayed(&session, &log[..end]), expected, "log, call {end} under {policy}");
        }
        seen.extend(live(&log).2);
        session.end();
    }
    for reason in
        ["FRESH_PRIOR_RESULT", "INVALID_REQUEST", "NO_PROGRESS", "OUTCOME_UNKNOWN", "RETRY_AFTER", "BUDGET_EXCEEDED"]
    {
        assert!(seen.contains_key(reason), "{reason} is not among {seen:?}");
    }
}

#[test]
fn so_do_calls_that_overlap() {
    let (mut session, mut transcript) = (Session::new(REUSE), Vec::new());
    let mut begin = |session: &mut Session, id: usize, tool| {
        transcript.push(asked(id, tool, &json!({})));
        session.holds_back(&call(id, tool, json!({})))
    };
    assert_eq!(
        [(0, "read"), (1, "read"), (2, "write")].map(|(id, it)| begin(&mut session, id, it)),
        [false, true, false]
    );
    session.reply(answer(2, text("done")));
    session.reply(answer(0, text("value")));
    // The write has voided the result that the second read waited for.
    assert_eq!(session.server.next()["id"], 1);
    session.reply(answer(1, text("value")));
    transcript.extend([(2, "done"), (0, "value"), (1, "value")].map(|(id, result)| answered(id, &text(result))));

    session.pass(call(3, "read", json!({"id": 1})));
    assert!(session.holds_back(&call(4, "read", json!({"id": 1}))));
    session.reply(answer(3, text("value")));
    assert!(words(&session.client.next()).contains("reused"));
    transcript.extend([3, 4].map(|id| asked(id, "read", &json!({"id": 1}))));
    transcript.extend([3, 4].map(|id| answered(id, &text("value"))));

    let log = entries(&mut session);
    assert_eq!([replayed(&session, &transcript), replayed(&session, &log)], [live(&log), live(&log)]);
    session.end();
}

#[test]
fn a_result_that_was_reused_is_no_evidence_for_reuse() {
    let (mut session, arguments) = (Session::new(REUSE), json!({}));
    let first = session.exchange(call(0, "read", arguments.clone()), text("value"));
    session.client.send(call(1, "read", arguments.clone()));
    let replies = [first, session.client.next()].into_iter().enumerate();
    let transcript =
        replies.flat_map(|(id, it)| [asked(id, "read", &arguments), answered(id, &it["result"])]).collect();
    for log in [transcript, entries(&mut session)] {
        let policy = output(&session, &log, &["--suggest"]);
        assert!(policy.contains("lack the real result for 1 repeat") && !policy.contains("reuse ="), "{policy}");
    }
    session.end();
}
