use serde_json::{Value, json};

use crate::support::*;

const ALLOW: &str = "allow NO_PROVEN_WASTE";
const REUSE: &str = "reuse FRESH_PRIOR_RESULT";

fn done(call: &Value, age: u8, result: &str) -> Value {
    let read_only = &call["tool"]["definition"]["annotations"]["readOnlyHint"];
    with(entry(call, &format!("at-{age}"), "success", age), json!({"readOnly": read_only, "resultHash": result}))
}

fn read() -> Value {
    reusing(described("read", true))
}

fn write() -> Value {
    reusing(described("send_email", false))
}

#[test]
fn a_recent_read_is_reused() {
    let verdict = after(&read(), [done(&read(), 30, "x")]);
    assert_eq!(ruling(&verdict), REUSE);
    let fingerprint = &verdict["requestFingerprint"];
    let stub = json!({"toolCallId": "step", "fingerprint": fingerprint, "provider": "app", "readOnly": true, "goalHash": "goal"});
    assert_eq!(verdict["historyEntry"], stub);
}

#[test]
fn a_write_under_any_goal_voids_a_read_that_is_no_later() {
    let with_write =
        |age, change| ruling(&after(&read(), [done(&read(), 30, "x"), with(done(&write(), age, "ok"), change)]));
    assert_eq!(with_write(10, json!({})), ALLOW);
    assert_eq!(with_write(30, json!({})), ALLOW);
    assert_eq!(with_write(10, json!({"goalHash": "another"})), ALLOW);
    assert_eq!(with_write(10, json!({"readOnly": null})), ALLOW);
    assert_eq!(with_write(10, json!({"outcome": "transient_failure"})), ALLOW);
    assert_eq!(with_write(10, json!({"outcome": "terminal_failure"})), REUSE);
    assert_eq!(with_write(31, json!({})), REUSE);
}

#[test]
fn a_poll_with_changing_results_is_allowed() {
    assert_eq!(ruling(&after(&read(), [done(&read(), 20, "queued"), done(&read(), 10, "running")])), ALLOW);
}

#[test]
fn a_kept_result_is_not_reused_once_later_ones_differ_from_it() {
    let unkept = |age| with(done(&read(), age, "new"), json!({"resultReference": null}));
    assert_eq!(ruling(&after(&read(), [done(&read(), 30, "old"), unkept(20), unkept(10)])), "advise NO_PROGRESS");
}

#[test]
fn a_result_is_not_reused_once_the_call_has_failed_or_changed_under_any_goal() {
    let elsewhere = |entry| with(entry, json!({"goalHash": "another"}));
    for later in [elsewhere(done(&read(), 10, "new")), elsewhere(entry(&read(), "f", "terminal_failure", 10))] {
        assert_eq!(ruling(&after(&read(), [done(&read(), 30, "old"), later])), ALLOW);
    }
}

#[test]
fn a_failure_that_may_come_from_an_ignored_keyword_blocks_nothing() {
    let properties =
        json!({"n": {"minimum": 0, "exclusiveMinimum": true}, "k": {"oneOf": [{"const": "a"}, {"const": "b"}]}});
    let call = with(
        read(),
        json!({"tool": {"request": {"k": "a"}, "definition": {"inputSchema": {"properties": properties}}}}),
    );
    assert_eq!(ruling(&decide(&call)), "advise UNSUPPORTED_OPERATION");
}

#[test]
fn a_result_that_a_write_changed_is_reused_again() {
    let history = [done(&read(), 30, "old"), done(&write(), 20, "ok"), done(&read(), 10, "new")];
    assert_eq!(after(&read(), history)["matchedCallId"], "at-10");
}

#[test]
fn an_alternating_loop_is_advised_against_and_blocked_at_the_cap() {
    let (a, b) = (described("a", true), described("b", true));
    let history = || [6, 4, 2].into_iter().flat_map(|age| [done(&a, age, "x"), done(&b, age - 1, "y")]);
    let capped = |cap: u8| with(a.clone(), json!({"repeatCap": cap}));
    assert_eq!(ruling(&after(&a, history())), "advise NO_PROGRESS");
    assert_eq!(ruling(&after(&capped(3), history())), "block NO_PROGRESS");
    assert_eq!(ruling(&after(&capped(4), history())), "advise NO_PROGRESS");
    assert_eq!(ruling(&after(&capped(3), history().chain([done(&write(), 5, "ok")]))), "advise NO_PROGRESS");
}

#[test]
fn results_without_hashes_prove_no_loop() {
    let call = with(described("a", true), json!({"repeatCap": 2}));
    assert_eq!(ruling(&after(&call, [done(&call, 2, ""), done(&call, 1, "")])), ALLOW);
}

#[test]
fn a_number_in_quotes_is_advice_with_its_repair_unless_the_server_is_strict() {
    let call = with(read(), json!({"tool": {"request": {"max_results": "5"}}}));
    let repair = "At \"/max_results\": Expected integer, got string \"5\". Send 5 without the quotes.";
    for (is_strict, expected) in [(false, "advise DOUBTFUL_REQUEST"), (true, "block INVALID_REQUEST")] {
        let verdict = decide(&with(call.clone(), json!({"strictArguments": is_strict})));
        assert_eq!((ruling(&verdict).as_str(), &verdict["issues"][0]["code"]), (expected, &json!("TYPE_MISMATCH")));
        assert!(verdict["message"].as_str().unwrap().ends_with(repair), "{verdict}");
    }
}

#[test]
fn an_email_that_was_sent_is_advised_against_and_never_reused() {
    assert_eq!(ruling(&after(&write(), [done(&write(), 5, "ok")])), "advise DUPLICATE_SIDE_EFFECT");
    let unmarked = with(read(), json!({"tool": {"definition": {"annotations": null}}}));
    assert_eq!(ruling(&after(&unmarked, [done(&read(), 5, "x")])), "advise DUPLICATE_SIDE_EFFECT");
}

#[test]
fn a_failure_before_a_write_is_only_advised_against() {
    let failure = entry(&read(), "f", "terminal_failure", 20);
    assert_eq!(ruling(&after(&read(), [failure.clone()])), "block RETRY_CAP_REACHED");
    assert_eq!(ruling(&after(&read(), [failure, done(&write(), 10, "ok")])), "advise FAILED_BEFORE");
}

#[test]
fn a_schema_that_cannot_be_used_proves_nothing_and_says_why() {
    let too_deep = nested(40, json!({}), |inner| json!({"properties": {"a": inner}}));
    for (schema, code) in [
        (json!({"$ref": "https://example.com/schema"}), "UNSUPPORTED_SCHEMA_KEYWORD"),
        (json!({"$ref": "#"}), "SCHEMA_TOO_COMPLEX"),
        (json!({"description": "x".repeat(33_000)}), "SCHEMA_TOO_COMPLEX"),
        (too_deep, "SCHEMA_TOO_COMPLEX"),
        (json!(null), "INVALID_SCHEMA"),
    ] {
        let call = with(read(), json!({"tool": {"definition": {"inputSchema": schema}}}));
        let verdict = decide(&call);
        assert_eq!(
            (ruling(&verdict).as_str(), &verdict["issues"][0]["code"]),
            ("advise UNSUPPORTED_OPERATION", &json!(code))
        );
        let broke = with(call, json!({"budget": {"remainingUsd": -1}}));
        assert_eq!(ruling(&decide(&broke)), "defer BUDGET_EXCEEDED");
    }
}

#[test]
fn a_definition_may_be_deeper_than_the_envelope() {
    let schema = nested(25, json!({}), |inner| json!({"properties": {"a": inner}}));
    assert_eq!(ruling(&decide(&with(read(), json!({"tool": {"definition": {"inputSchema": schema}}})))), ALLOW);
}

#[test]
fn ids_that_parsing_rounds_together_are_never_taken_for_a_repeat() {
    let call = with(read(), json!({"tool": {"request": {"id": 1.8446744073709552e19}}}));
    assert_eq!(ruling(&after(&call, [done(&call, 1, "x")])), ALLOW);
}

#[test]
fn a_write_that_overlapped_a_read_voids_it() {
    let after_write = |duration: f64, outcome: &str, age: f64| {
        let slow_read = with(done(&read(), 0, "x"), json!({"ageSeconds": 0.7, "durationSeconds": duration}));
        ruling(&after(&read(), [slow_read, entry(&write(), "w", outcome, age)]))
    };
    assert_eq!(after_write(5.0, "success", 3.0), ALLOW);
    assert_eq!(after_write(0.1, "success", 0.8), ALLOW);
    assert_eq!(after_write(0.1, "success", 0.801), REUSE);
    assert_eq!(after_write(0.0, "pending", 900.0), ALLOW);
}

#[test]
fn the_repeat_cap_outranks_reuse_and_lapses() {
    let call = with(read(), json!({"repeatCap": 2}));
    let aged = |age: f64, lapse: Value| {
        let latest = with(done(&call, 0, "x"), json!({"ageSeconds": age, "retryAfterSeconds": lapse}));
        ruling(&after(&call, [latest, with(done(&call, 1, "x"), json!({"ageSeconds": 9_000}))]))
    };
    assert_eq!([1.0, 300.0].map(|age| aged(age, Value::Null)), ["block NO_PROGRESS"; 2]);
    assert_eq!([aged(300.5, Value::Null), aged(71.0, json!(70))], ["advise NO_PROGRESS"; 2]);
}

#[test]
fn a_cycle_of_writes_is_a_loop_until_one_gives_something_new() {
    let (make, tail) = (with(described("make", false), json!({"repeatCap": 2})), described("tail", false));
    let cycle = |last_tail| {
        let tails = [(9, "log"), (7, "log"), (5, last_tail)].map(|(age, result)| done(&tail, age, result));
        ruling(&after(&make, [8, 6].map(|age| done(&make, age, "failed")).into_iter().chain(tails)))
    };
    assert_eq!(cycle("log"), "block NO_PROGRESS");
    assert_eq!(cycle("longer log"), "advise NO_PROGRESS DUPLICATE_SIDE_EFFECT");
}

#[test]
fn a_refusal_blocks_until_another_call_succeeds_or_it_lapses() {
    const CAPPED: &str = "block RETRY_CAP_REACHED";
    const LIFTED: &str = "advise FAILED_BEFORE";
    let refused = |age: f64| entry(&write(), "f", "terminal_failure", age);
    let elsewhere = with(done(&read(), 10, "x"), json!({"goalHash": "another"}));
    assert_eq!(ruling(&after(&write(), [refused(20.0), elsewhere])), LIFTED);
    assert_eq!(ruling(&after(&write(), [refused(20.0), done(&read(), 21, "x")])), CAPPED);
    let slow = with(refused(20.0), json!({"durationSeconds": 2}));
    assert_eq!(ruling(&after(&write(), [slow, done(&read(), 21, "x")])), LIFTED);
    assert_eq!([300.0, 300.5].map(|age| ruling(&after(&write(), [refused(age)]))), [CAPPED, LIFTED]);
    assert_eq!(ruling(&after(&write(), [with(refused(6.0), json!({"retryAfterSeconds": 5}))])), LIFTED);
    assert_eq!(ruling(&after(&search(), [entry(&search(), "f", "terminal_failure", 9_000)])), CAPPED);
}

#[test]
fn a_write_without_a_clear_answer_is_advised_against() {
    let idempotent = with(write(), json!({"tool": {"definition": {"annotations": {"idempotentHint": true}}}}));
    for outcome in ["pending", "transient_failure"] {
        let rule = |call: &Value| ruling(&after(call, [entry(call, "a", outcome, 5)]));
        assert_eq!([&write(), &idempotent, &read()].map(rule), ["advise OUTCOME_UNKNOWN", ALLOW, ALLOW]);
    }
}

#[test]
fn repeated_failures_are_advised_against() {
    let failure = |call: &Value, age: u8, error: &str| {
        with(
            entry(call, "f", "transient_failure", age),
            json!({"resultHash": error, "provider": "app", "readOnly": true}),
        )
    };
    let own = |count: u8| ruling(&after(&read(), (0..count).map(|age| failure(&read(), age, ""))));
    assert_eq!([2, 3].map(own), [ALLOW, "advise REPEATED_FAILURE"]);
    let others = |errors: &str| {
        let failures =
            (0..).zip(errors.split(' ')).map(|(age, error)| failure(&described(&format!("t{age}"), true), age, error));
        ruling(&after(&read(), failures))
    };
    assert_eq!(["a a a a", "a a a a b", "a a a a a b"].map(others), [ALLOW, ALLOW, "advise REPEATED_FAILURE"]);
    assert_eq!(ruling(&after(&search(), (0..9).map(|age| entry(&search(), "f", "transient_failure", age)))), ALLOW);
}

#[test]
fn only_a_described_tool_that_is_not_allowed_gets_a_message() {
    let limited = |call: &Value| with(entry(call, "a", "transient_failure", 1.5), json!({"retryAfterSeconds": 10}));
    assert_eq!(after(&read(), [limited(&read())])["message"], "The provider asked for a pause. Call again in 9 s.");
    assert_eq!(
        after(&read(), [done(&read(), 30, "x")])["message"],
        "The same call succeeded 30 s ago. Use that result."
    );
    assert_eq!([&decide(&read())["message"], &after(&search(), [limited(&search())])["message"]], [&Value::Null; 2]);
}

#[test]
fn decimals_that_parsing_rounds_together_are_never_taken_for_a_repeat() {
    let call = with(read(), json!({"tool": {"request": {"rate": 0.125}}}));
    let body = with(call.clone(), json!({"history": [done(&call, 1, "x")]})).to_string();
    let rule = |rate| ruling(&try_decide(body.replace("0.125", rate).as_bytes()).unwrap());
    assert_eq!(["0.1250", "0.12500000000000000000001"].map(rule), [REUSE, ALLOW]);
}
