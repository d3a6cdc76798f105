use preflight_guard::{Input, Policy, Reply, Step};
use serde_json::json;

use crate::agent::{Agent, RUN, catalog, word};

const REUSE: &str = "[tools.'read*']\nreuse = '5m'\n";

#[test]
fn hints_alone_allow_no_reuse_and_no_join() {
    let mut agent = Agent::new("");
    assert_eq!(agent.repeat("read", "a"), [RUN, RUN]);
    assert_eq!([word(&agent.begin("read")), word(&agent.begin("read"))], [RUN, RUN]);
}

#[test]
fn a_result_is_reused_with_its_age_until_it_expires() {
    let mut agent = Agent::new(REUSE);
    agent.call("read", "a");
    agent.wait(299.5);
    let Step::Reuse(reused) = agent.begin("read") else { panic!() };
    assert_eq!(reused.note(), "Preflight: this result is reused from the same call 299 s ago.");
    agent.wait(1.0);
    assert_eq!(agent.call("read", "a"), RUN);
}

#[test]
fn identity_has_the_defaults_and_every_digit_but_not_the_order() {
    let mut agent = Agent::new(REUSE);
    for (first, second, expected) in [
        (r#"{"id": 1}"#, r#"{"limit": 5.0, "id": 1}"#, "reuse a"),
        (r#"{"id": 2}"#, r#"{"id": 2, "limit": 6}"#, RUN),
        (r#"{"q": "a"}"#, r#"{"q": "A"}"#, RUN),
        (r#"{"q": "b"}"#, r#"{"q": "b "}"#, RUN),
        (r#"{"id": 100000000000000000001}"#, r#"{"id": 100000000000000000002}"#, RUN),
        (r#"{"id": 100000000000000000003}"#, r#"{"id": 100000000000000000003}"#, "reuse a"),
    ] {
        agent.call(&format!("read {first}"), "a");
        assert_eq!(agent.call(&format!("read {second}"), "b"), expected, "{second}");
    }
    assert_eq!(agent.call(r#"read_other {"id": 1}"#, "b"), RUN);
}

#[test]
fn a_call_without_an_identity_is_never_reused() {
    let mut agent = Agent::new(REUSE);
    let (tool, rounded) = (agent.tool("read"), json!({"id": 1e20}));
    for input in [Input::Opaque, Input::Opaque, Input::Value(&rounded), Input::Value(&rounded)] {
        let Step::Run(ticket) = agent.guard.begin(&tool, input, agent.now) else { panic!() };
        agent.finish(ticket, "a");
    }
}

#[test]
fn any_write_voids_a_read_unless_the_tool_survives_writes() {
    for (write, answer) in [("write", "ok"), ("write", "!no such file"), ("unmarked", "ok"), ("put", "ok")] {
        let mut agent = Agent::new(&format!("{REUSE}[tools.read_web]\nsurvives_writes = true"));
        for call in ["read", "read_web"] {
            agent.call(call, "old");
        }
        agent.call(write, answer);
        assert_eq!(["read", "read_web", "read"].map(|call| agent.call(call, "new")), [RUN, "reuse old", "reuse new"]);
    }
}

#[test]
fn a_read_that_overlapped_a_write_is_not_reused_even_on_a_stopped_clock() {
    let mut agent = Agent::new(REUSE);
    let read = agent.start("read");
    agent.call("write", "ok");
    agent.finish(read, "old");
    let write = agent.start("write");
    assert_eq!(agent.repeat("read", "old"), [RUN, RUN]);
    agent.finish(write, "ok");
    assert_eq!(agent.repeat("read", "new"), [RUN, "reuse new"]);
}

#[test]
fn nothing_is_reused_until_an_abandoned_write_answers_or_five_minutes_pass() {
    for is_answered in [true, false] {
        let mut agent = Agent::new(REUSE);
        let ticket = agent.start("write");
        let abandoned = agent.guard.abandon(ticket, agent.now);
        agent.wait(299.0);
        assert_eq!(agent.repeat("read", "old"), [RUN, RUN]);
        if is_answered {
            agent.guard.finish_late(abandoned, &Reply::result("ok"), agent.now);
        } else {
            agent.wait(2.0);
        }
        assert_eq!(agent.repeat("read", "new"), [RUN, "reuse new"]);
    }
}

#[test]
fn errors_are_never_reused_even_when_they_are_not_marked() {
    let likely =
        ["Error fetching page: 503", "Search failed: HTTP 429", r#"{"status": "error"}"#, r#"{"errors": [1]}"#];
    for error in likely.into_iter().chain([
        "!not found",
        "Error: not found",
        r#"{"error": {"code": 7}}"#,
        r#"{"success": false}"#,
    ]) {
        assert_eq!(Agent::new(REUSE).repeat("read", error), [RUN, RUN], "{error}");
    }
    assert_eq!(Agent::new(REUSE).repeat("read", r#"{"error": null}"#), [RUN, r#"reuse {"error": null}"#]);
}

#[test]
fn a_result_that_keeps_changing_is_not_reused() {
    let mut agent = Agent::new(REUSE);
    agent.call("read", "queued");
    agent.wait(301.0);
    assert_eq!(["running", "done", "done", "done"].map(|it| agent.call("read", it)), [RUN, RUN, RUN, "reuse done"]);
}

#[test]
fn a_call_in_flight_is_joined_unless_a_write_came_between() {
    let mut agent = Agent::new(REUSE);
    let leader = agent.start("read");
    assert!(matches!(agent.begin("read"), Step::Join(id) if id == leader.id()));
    agent.call("write", "ok");
    let second = agent.start("read");
    agent.finish(leader, "old");
    assert!(matches!(agent.begin("read"), Step::Join(id) if id == second.id()));
    agent.finish(second, "new");
    assert_eq!((agent.call("read", ""), agent.guard.totals().calls), ("reuse new".into(), 4));
}

#[test]
fn a_call_that_may_be_stuck_is_not_joined() {
    let mut agent = Agent::new(REUSE);
    let _stuck = agent.start("read");
    agent.wait(31.0);
    assert_eq!(agent.call("read", "a"), RUN);
}

#[test]
fn one_joiner_runs_in_place_of_a_cancelled_call_and_all_run_after_an_error() {
    let mut agent = Agent::new(REUSE);
    let leader = agent.start("read");
    agent.guard.abandon(leader, agent.now);
    let successor = agent.start("read");
    assert_eq!(word(&agent.begin("read")), "join");
    agent.finish(successor, "!broken");
    assert_eq!([word(&agent.begin("read")), word(&agent.begin("read"))], [RUN, RUN]);
}

#[test]
fn kept_results_are_bounded_in_bytes_and_the_least_recently_used_go_first() {
    let mut agent = Agent::with(Policy::from_toml(REUSE, &catalog()).unwrap().kept_bytes(4));
    let calls = [("read_a", "aa"), ("read_b", "bb"), ("read_a", ""), ("read_c", "cc"), ("read_d", "large")];
    assert_eq!(calls.map(|(call, result)| agent.call(call, result)), [RUN, RUN, "reuse aa", RUN, RUN]);
    assert_eq!(
        ["read_a", "read_c", "read_b", "read_d"].map(|call| agent.call(call, "")),
        ["reuse aa", "reuse cc", RUN, RUN]
    );
}
