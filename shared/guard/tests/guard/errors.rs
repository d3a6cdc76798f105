use preflight_guard::Step;

use crate::agent::{Agent, RUN};

const PRICED: &str = "[tools.'*_paid*']\nprice_usd = 0.01";

#[test]
fn broken_arguments_are_refused_with_the_repair() {
    let Step::Refuse(refusal) = Agent::new("").begin(r#"read {"id": [1]}"#) else { panic!() };
    let expected = "Preflight did not run this call. Correct the arguments and call again. \
        At \"/id\": Expected integer, got array [1].";
    assert_eq!(refusal.message, expected);
}

#[test]
fn doubtful_arguments_run_and_get_the_repair_only_if_the_call_fails() {
    let mut agent = Agent::new("tools.read_strict.strict = true");
    assert_eq!(agent.call(r#"read {"id": "5"}"#, "fine"), RUN);
    let ticket = agent.start(r#"read {"id": "5"}"#);
    assert!(agent.finish(ticket, "!no").note.unwrap().ends_with("Send 5 without the quotes."));
    assert_eq!(agent.call(r#"read_strict {"id": "5"}"#, "fine"), "InvalidRequest");
}

#[test]
fn a_rate_limit_holds_back_a_free_call_or_a_whole_priced_tool() {
    let mut agent = Agent::new(PRICED);
    for tool in ["read", "read_paid"] {
        agent.call(tool, "!429 Too Many Requests. Retry after 10 seconds.");
    }
    agent.wait(1.0);
    let calls = ["read", "read_paid", r#"read_paid {"id": 2}"#, r#"read {"id": 2}"#, "read_paid_other"];
    assert_eq!(calls.map(|call| agent.call(call, "ok")), ["RetryAfter 9", "RetryAfter 9", "RetryAfter 9", RUN, RUN]);
    agent.wait(9.1);
    assert_eq!(calls.map(|call| agent.call(call, "ok")), [RUN; 5]);
}

#[test]
fn two_refusals_of_the_key_back_off_the_providers_priced_tools() {
    let mut agent = Agent::new(PRICED);
    let refuse = |agent: &mut Agent, call| agent.call(call, "!401 Unauthorized");
    assert_eq!(["read_paid_a", "read_paid_b"].map(|call| refuse(&mut agent, call)), [RUN, "run ProviderUnavailable"]);
    assert_eq!(agent.call("read_paid_c", "ok"), "ProviderUnavailable 2");
    assert_eq!(refuse(&mut agent, "read"), "run ProviderUnavailable");
    agent.wait(4.1);
    let probe = agent.start("read_paid_c");
    assert_eq!(agent.call("read_paid_d", "ok"), "ProviderUnavailable 4");
    agent.finish(probe, "ok");
    assert_eq!(agent.call("read_paid_d", "ok"), RUN);
}

/// What the same priced write meets next, and what the first was charged.
fn after(error: &str) -> String {
    let mut agent = Agent::new(PRICED);
    let ticket = agent.start("write_paid");
    let cost = agent.finish(ticket, &format!("!{error}")).cost;
    format!("{} ${cost}", agent.call("write_paid", "ok"))
}

#[test]
fn errors_are_read_as_servers_word_them() {
    for (error, expected) in [
        ("Rate limit exceeded. Consumed (req/min): 3. Please retry after 22s, resets at noon", "RetryAfter 22 $0"),
        ("Request failed with status code 429. Try again in 1.5 minutes.", "RetryAfter 90 $0"),
        (r#"{"error": "rate_limited", "retry_after_ms": 3000}"#, "RetryAfter 3 $0"),
        ("HTTP 503; Retry-After: 7", "RetryAfter 7 $0"),
        ("Quota exceeded. Please retry in 2 hours", "RetryAfter 300 $0"),
        ("Too many requests. Retry after 2027-01-04T10:00:00Z", "run $0"),
        ("429: Retry-After: Wed, 21 Oct 2026", "run $0"),
        ("Tavily API error: Invalid API key", "run $0"),
        ("MCP error -32602: Invalid params: timeout must be positive", "run $0"),
        ("connect ECONNREFUSED 127.0.0.1:9", "run $0"),
        ("MCP error -32001: Request timed out", "OutcomeUnknown $0.01"),
        ("ReadTimeout: ", "OutcomeUnknown $0.01"),
        ("timeout of 30000ms exceeded", "OutcomeUnknown $0.01"),
        ("socket hang up", "OutcomeUnknown $0.01"),
        ("upstream returned 504", "OutcomeUnknown $0.01"),
        ("Exit code 1\nFAILED test_timeout: connection reset", "run $0.01"),
        ("SyntaxError on line 429; retry in 5 steps", "run $0.01"),
        ("TypeError: string indices must be integers", "run $0.01"),
        ("ValidationError: 1 validation error for SearchResponse", "run $0.01"),
        ("ValueError: timeout must be positive", "run $0.01"),
        ("APIConnectionError: Connection error.", "OutcomeUnknown $0.01"),
        ("HTTP 500", "run $0.01"),
    ] {
        assert_eq!(after(error), expected, "{error}");
    }
}

#[test]
fn text_that_a_free_tool_has_only_read_holds_nothing_back() {
    let log = "Error: 429 Too Many Requests, retry after 60s. Then it timed out.";
    assert_eq!([Agent::new("").repeat("read", log), Agent::new("").repeat("unmarked", log)], [[RUN; 2]; 2]);
}
