//! The ways in which other proxies have lost or changed messages.

use serde_json::json;

use crate::session::*;

#[test]
fn lines_pass_byte_for_byte_in_both_directions() {
    let mut session = Session::new(REUSE);
    let lines: [&[u8]; 9] = [
        b"Server listening on stdio",
        b"",
        b"\xff\xfe not text\r",
        b"[1, 2]",
        br#"[{"jsonrpc": "2.0", "id": 1, "method": "ping"}]"#,
        br#"{ "method" : "roots/list", "id" : 1e0, "jsonrpc": "2.0", "big": 100000000000000000001 }"#,
        br#"{"jsonrpc": "2.0", "id": "s-1", "method": "sampling/createMessage", "params": {"text": "\ud83d"}}"#,
        br#"{"jsonrpc": "2.0", "id": "s-9", "result": {"action": "accept"}}"#,
        br#"{"jsonrpc": "2.0", "method": "notifications/progress", "params": {"progressToken": 7}}"#,
    ];
    for line in lines {
        session.client.send_bytes(line);
        session.server.send_bytes(line);
        assert_eq!([session.server.bytes(), session.client.bytes()], [line; 2]);
    }
    let sent = r#"{"params":{"_meta":{"progressToken":7},"name":"read","arguments":{"z":1.50,"a":"\u00e9"}},"id":2,"method":"tools\/call"}"#;
    let answered = "{\"result\": {\"content\": [], \"n\": 100000000000000000001}, \"id\": 2.0}\r";
    session.client.send(sent);
    assert_eq!(session.server.bytes(), sent.as_bytes());
    session.server.send(answered);
    assert_eq!(session.client.bytes(), answered.as_bytes());
    assert!(session.call("read", json!({"a": "é", "z": 1.5}), "").starts_with("Preflight: this result is reused"));
}

#[test]
fn a_note_is_the_only_change_to_an_answer() {
    let mut session = Session::new("");
    let mut third = |arguments: &str, answered: &str| {
        let lines = [1, 2, 3].map(|_| {
            session.pass(call(1, "read", json!({"case": arguments})));
            session.server.send(answered);
            String::from_utf8(session.client.bytes()).unwrap()
        });
        assert_eq!(lines[..2], [answered; 2]);
        let (start, note) = lines[2].split_once("Preflight:").unwrap();
        format!("{start}NOTE{}", &note[note.find('"').unwrap()..])
    };
    assert_eq!(
        third("result", r#"{"id": 1, "result": {"content": [ {"type": "image"} ], "n": 1.50}}"#),
        r#"{"id": 1, "result": {"content": [ {"type": "image"} ,{"text":"NOTE","type":"text"}], "n": 1.50}}"#
    );
    assert_eq!(
        third("error", r#"{"id": 1, "error": {"message": "no", "code": -1}}"#),
        r#"{"id": 1, "error": {"message": "no\nNOTE", "code": -1}}"#
    );
}

#[test]
fn a_cancellation_reaches_the_server_while_its_request_runs() {
    let mut session = Session::new("");
    session.pass(call(1, "write", json!({})));
    session.pass(cancel(1));
    session.pass(call(2, "read", json!({})));
}

#[test]
fn every_page_of_tools_counts_until_the_list_changes() {
    let mut session = Session::unlisted("tools.secnd.strict = true");
    let page = |name| json!([{"name": name, "inputSchema": {"required": ["id"]}}]);
    assert_eq!(session.call("second", json!({}), "ran"), "ran");
    session.exchange(request(1, "tools/list", json!({})), json!({"tools": page("first"), "nextCursor": "2"}));
    session.exchange(request(2, "tools/list", json!({"cursor": "2"})), json!({"tools": page("second")}));
    for tool in ["first", "second"] {
        assert!(session.call(tool, json!({}), "ran").contains("\"id\" is required"));
    }
    let changed = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
    assert_eq!(session.reply(changed.clone()), changed);
    assert_eq!(session.call("first", json!({}), "ran"), "ran");
    assert!(
        session.end().starts_with("preflight: policy, line 1: \"secnd\" matches no tool. Did you mean \"second\"?\n")
    );
}

#[test]
fn a_50_mb_result_and_a_large_argument_pass() {
    let mut session = Session::new("");
    session.pass(call(1, "read", json!({"text": "y".repeat(2_000_000)})));
    let line =
        format!(r#"{{"id": 1, "result": {{"content": [{{"type": "text", "text": "{}"}}]}}}}"#, "x".repeat(50_000_000));
    session.server.send(&line);
    assert!(session.client.bytes() == line.as_bytes());
}

#[test]
fn answers_to_one_id_are_never_taken_for_each_other() {
    let mut session = Session::new(REUSE);
    session.pass(call(1, "read", json!({"id": 1})));
    session.pass(call(1, "read", json!({"id": 2})));
    assert_eq!(["two", "one"].map(|it| words(&session.reply(answer(1, text(it))))), ["two", "one"]);
    assert_eq!([1, 2].map(|id| session.call("read", json!({"id": id}), "fresh")), ["fresh"; 2]);

    session.pass(call(5, "read", json!({"id": 3})));
    session.pass(call("5", "read", json!({"id": 4})));
    session.reply(answer("5", text("four")));
    session.reply(answer(5, text("three")));
    assert!(session.call("read", json!({"id": 3}), "").starts_with("three|"));
}

#[test]
fn an_error_is_never_replayed() {
    let mut session = Session::new(REUSE);
    assert_eq!(["!down", "up"].map(|result| session.call("read", json!({}), result)), ["down", "up"]);
}

#[test]
fn the_calls_in_a_batch_are_guarded() {
    let mut session = Session::new("budget_usd = 1\ntools.read.price_usd = 1");
    session.client.send(json!([call(1, "read", json!({"id": 1})), call(2, "read", json!({"id": 2}))]));
    assert_eq!(session.server.next()["id"], 1);
    assert!(words(&session.client.next()).contains("$0 of the budget is left"));
    let answers = json!([answer(1, text("!401 Unauthorized"))]);
    assert_eq!(session.reply(answers.clone()), answers);
    assert_eq!(session.call("read", json!({}), "ran"), "ran");
}

#[test]
fn a_call_that_is_not_quite_json_passes_and_is_still_charged() {
    for arguments in [&br#"{"a": NaN}"#[..], br#"{"a": "\ud83d"}"#, b"{\"a\": \"\xff\"}"] {
        let mut session = Session::new(&format!("budget_usd = 1\ntools.write.price_usd = 1\n{REUSE}"));
        session.reuses();
        let line =
            [br#"{"id": 1, "method": "tools/call", "params": {"name": "write", "arguments": "#, arguments, b"}}"]
                .concat();
        session.client.send_bytes(&line);
        assert_eq!(session.server.bytes(), line);
        session.server.send(r#"{"id": 1, "result": {"content": [], "structuredContent": {"a": -Infinity}}}"#);
        session.client.bytes();
        assert_eq!([session.reuses(), session.reuses()], [false, true]);
        assert!(session.call("write", json!({}), "ran").contains("budget"));
    }
}

#[test]
fn a_call_that_cannot_be_read_passes_only_where_no_money_is_at_stake() {
    let line = r#"{"id": 1, "method": "tools/call", "params": {"name": "read", "name": "write"}}"#;
    let mut session = Session::new(REUSE);
    session.reuses();
    session.client.send(line);
    assert_eq!((session.server.bytes(), session.reuses()), (line.into(), false));
    let mut session = Session::new("budget_usd = 1");
    session.client.send(line);
    assert_eq!(session.client.next()["error"]["code"], -32700);
}
