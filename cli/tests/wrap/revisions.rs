//! Calls that do not end with their first answer.

use serde_json::{Value, json};

use crate::session::*;

fn modern(id: u8, tool: &str, more: Value) -> Value {
    let mut params = json!({"name": tool, "_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}});
    params.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    request(id, "tools/call", params)
}

fn input_required() -> Value {
    json!({"resultType": "input_required", "requestState": "s"})
}

#[test]
fn a_refusal_has_a_result_type_where_the_revision_needs_one() {
    let mut session = Session::new("");
    session.client.send(modern(1, "read", json!({"arguments": {"id": []}})));
    session.client.send(call(2, "read", json!({"id": []})));
    assert_eq!([1, 2].map(|_| session.client.next()["result"]["resultType"].take()), [json!("complete"), Value::Null]);
}

#[test]
fn a_call_that_goes_on_with_input_is_one_call_and_is_not_kept() {
    let mut session = Session::new(&format!("budget_usd = 2\n{REUSE}price_usd = 1"));
    session.exchange(modern(1, "read", json!({})), input_required());
    session.exchange(modern(2, "read", json!({"requestState": "s"})), input_required());
    session.exchange(modern(3, "read", json!({"inputResponses": {}})), text("for this user"));
    assert_eq!(session.call("read", json!({}), "fresh"), "fresh");
    assert!(session.holds_back(&modern(4, "read", json!({"requestState": "made up"}))));
    assert!(words(&session.client.next()).contains("budget"));
}

#[test]
fn a_write_that_waits_for_input_can_be_begun_again() {
    let mut session = Session::new("");
    session.exchange(modern(1, "write", json!({})), input_required());
    assert_eq!(session.call("write", json!({}), "ran"), "ran");
}

#[test]
fn a_task_handle_is_not_kept_and_no_kept_result_answers_for_one() {
    let mut session = Session::new(REUSE);
    session.exchange(modern(1, "read", json!({})), json!({"resultType": "task", "taskId": "t"}));
    assert_eq!([session.reuses(), session.reuses()], [false, true]);
    assert!(!session.holds_back(&request(2, "tools/call", json!({"name": "read", "task": {"ttl": 1}}))));
}

#[test]
fn a_write_that_goes_on_as_a_task_voids_reads_until_it_is_seen_to_end() {
    for (handle, method, end) in [
        (json!({"task": {"taskId": "t", "status": "working"}}), "tasks/result", text("done")),
        (json!({"resultType": "task", "taskId": "t"}), "tasks/get", json!({"taskId": "t", "status": "completed"})),
    ] {
        let mut session = Session::new(REUSE);
        session.exchange(call(1, "write", json!({})), handle);
        session.exchange(request(2, "tasks/get", json!({"taskId": "t"})), json!({"taskId": "t", "status": "working"}));
        assert_eq!([session.reuses(), session.reuses()], [false; 2]);
        session.exchange(request(3, method, json!({"taskId": "t"})), end);
        assert_eq!([session.reuses(), session.reuses()], [false, true]);
    }
}
