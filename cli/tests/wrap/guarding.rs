//! What the guard does, as a model sees it through the relay.

use serde_json::json;

use crate::session::*;

const PRICED: &str = "tools.'*'.price_usd = 0.25";
const REFUSED: &str = "Preflight did not run this call.";

/// The last of several equal calls to `read`, under no policy and then with a price.
fn free_and_priced(times: usize, result: &str) -> [String; 2] {
    ["", PRICED].map(|policy| {
        let mut session = Session::new(policy);
        (0..times).fold(String::new(), |_, _| session.call("read", json!({}), result))
    })
}

#[test]
fn broken_arguments_are_refused_and_doubtful_ones_get_a_note_if_they_fail() {
    let mut session = Session::new("");
    assert!(session.call("read", json!({"id": "x"}), "ran").ends_with("Expected integer, got string \"x\"."));
    assert_eq!(session.call("read", json!({"id": "5"}), "ran"), "ran");
    let failed = session.call("read", json!({"id": "5"}), "!bad");
    assert!(failed.starts_with("bad|Preflight:") && failed.ends_with("Send 5 without the quotes."));
}

#[test]
fn a_write_is_refused_while_it_runs_and_once_after_it_is_lost() {
    let mut session = Session::new("");
    session.pass(call(1, "write", json!({})));
    assert!(session.call("write", json!({}), "ran").contains("still running"));
    session.pass(cancel(1));
    assert!(session.call("write", json!({}), "ran").contains("check first"));
    session.pass(call(2, "write", json!({})));
    session.reply(json!({"id": 2, "error": {"code": -32001, "message": "Request timed out"}}));
    assert!(session.call("write", json!({}), "ran").contains("check first"));
    assert_eq!(session.call("write", json!({}), "ran"), "ran");
    assert!(session.call("write", json!({}), "ran").starts_with("ran|Preflight: The same call had already succeeded"));
}

#[test]
fn a_named_wait_holds_back_a_free_call_and_a_priced_tool() {
    for (policy, is_other_refused) in [("", false), (PRICED, true)] {
        let mut session = Session::new(policy);
        session.call("read", json!({}), "!429: retry after 200 seconds");
        assert!(session.call("read", json!({}), "ran").contains("rate limit"));
        assert_eq!(session.call("read", json!({"id": 2}), "ran").starts_with(REFUSED), is_other_refused);
    }
}

#[test]
fn loops_get_a_note_if_free_and_back_off_if_priced() {
    assert!(free_and_priced(3, "same").iter().all(|words| words.starts_with("same|Preflight: This call keeps giving")));
    for (times, result) in [(6, "same"), (4, "!broken"), (3, "!401 Unauthorized")] {
        let [free, priced] = free_and_priced(times, result);
        assert!(free.contains("|Preflight:") && priced.starts_with(REFUSED), "{free} / {priced}");
    }
}

#[test]
fn changing_structured_content_is_no_loop() {
    let mut session = Session::new("");
    for step in 0..4 {
        let result = json!({"content": [{"type": "text", "text": "ok"}], "structuredContent": {"step": step}});
        assert_eq!(words(&session.exchange(call(step, "read", json!({})), result)), "ok");
    }
}

#[test]
fn max_repeats_and_the_budget_refuse_and_the_totals_and_the_log_tell() {
    let mut session = Session::new(&format!("budget_usd = 0.5\n{REUSE}max_repeats = 2\n[tools.'*']\nprice_usd = 0.25"));
    let read = |session: &mut Session| session.call("read", json!({"secret": "argument"}), "secret result");
    assert_eq!(read(&mut session), "secret result");
    assert!(read(&mut session).starts_with("secret result|Preflight: this result is reused"));
    assert!(read(&mut session).contains("keeps giving the same result"));
    session.call("write", json!({}), "ok");
    assert!(read(&mut session).contains("It can cost up to $0.25, and $0 of the budget is left"));

    let log = session.log();
    let brief =
        |line: &serde_json::Value| json!(["tool", "step", "reasons", "cost_usd", "saving_usd"].map(|name| &line[name]));
    let expected = json!([
        ["read", "run", [], 0.25, 0],
        ["read", "reuse", ["FRESH_PRIOR_RESULT"], 0, 0.25],
        ["read", "refuse", ["NO_PROGRESS"], 0, 0.25],
        ["write", "run", [], 0.25, 0],
        ["read", "refuse", ["BUDGET_EXCEEDED"], 0, 0],
    ]);
    assert_eq!(log.iter().map(brief).collect::<serde_json::Value>(), expected);
    assert!(!json!(log).to_string().contains("secret") && log[0]["call_digest"] == log[4]["call_digest"]);
    assert_eq!(session.end(), "preflight: 5 calls, 1 reused, 2 refused, $0.5 spent, $0.5 saved\n");
}

#[test]
fn joined_calls_share_one_result_and_one_of_them_replaces_a_cancelled_leader() {
    let mut session = Session::new(REUSE);
    session.pass(call(1, "read", json!({})));
    assert!([2, 3, 4].iter().all(|id| session.holds_back(&call(*id, "read", json!({})))));
    assert!(session.holds_back(&cancel(4)));
    session.pass(cancel(1));
    assert_eq!(session.server.next()["id"], 2);
    assert_eq!(words(&session.reply(answer(2, text("value")))), "value");
    let joined = session.client.next();
    assert!(joined["id"] == 3 && words(&joined).starts_with("value|"));
    assert!(session.reuses());
}

#[test]
fn nothing_is_reused_until_a_cancelled_write_has_answered() {
    let mut session = Session::new(REUSE);
    session.pass(call(1, "write", json!({})));
    session.pass(cancel(1));
    assert_eq!([session.reuses(), session.reuses()], [false; 2]);
    session.reply(answer(1, text("done after all")));
    assert_eq!([session.reuses(), session.reuses()], [false, true]);
}

#[test]
fn a_vendors_server_is_known_by_its_name() {
    let mut session = Session::unlisted("budget_usd = 1");
    session.exchange(request(1, "initialize", json!({})), json!({"serverInfo": {"name": "exa-search-server"}}));
    assert!(session.call("agent_run", json!({}), "ran").contains("its price is not known"));
    assert_eq!(session.call("deep_researcher_check", json!({}), "ran"), "ran");
}
