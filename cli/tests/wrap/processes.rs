//! Starting and ending.

use std::process::{Child, Command, Output};

use serde_json::json;

use crate::session::*;

fn run(arguments: &[&str], variables: &[(&str, &str)]) -> (Option<i32>, String, String) {
    let Output { status, stdout, stderr } = wrap(arguments).envs(variables.iter().copied()).output().unwrap();
    (status.code(), String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
}

/// A server with a child that ignores signals, and on Linux one that leaves its group. Returns their ids too.
fn family(then: &str) -> (Child, End, Vec<String>) {
    let leave = if cfg!(target_os = "linux") { "setsid" } else { "" };
    let script = format!("trap '' TERM HUP INT; sleep 600 & a=$!; {leave} sleep 600 & echo $$ $a $!; {then}");
    let mut relay = wrap(&["--", "sh", "-c", &script]).spawn().unwrap();
    let client = End::new(relay.stdin.take().unwrap(), relay.stdout.take().unwrap());
    let ids = String::from_utf8(client.bytes()).unwrap().split(' ').map(str::to_owned).collect();
    (relay, client, ids)
}

fn signal(name: &str, id: &str) -> bool {
    Command::new("sh").args(["-c", "kill -s $0 $1", name, id]).output().unwrap().status.success()
}

#[test]
fn the_server_gets_the_environment_without_the_secrets_and_its_errors_and_code_pass() {
    let variables =
        [("PREFLIGHT_URL", "http://127.0.0.1:9"), ("PREFLIGHT_TOKEN", "t"), ("OPERATOR_KEY", "k"), ("ODD_KEY", "kept")];
    let script = "printf %s \"$PREFLIGHT_TOKEN$OPERATOR_KEY$ODD_KEY $0\"; echo trouble >&2; exit 7";
    let summary = "trouble\npreflight: 0 calls, 0 reused, 0 refused, $0 spent, $0 saved\n";
    assert_eq!(
        run(&["--budget", "$5", "sh", "-c", script, "--log"], &variables),
        (Some(7), "kept --log".into(), summary.into())
    );
}

#[test]
fn bad_options_are_named_before_anything_starts() {
    let policy = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&policy, "budget_usd = 5\nbudget = 6").unwrap();
    let (token, url) = (("PREFLIGHT_TOKEN", "t"), ("PREFLIGHT_URL", "http://example.com"));
    for (options, variables, expected) in [
        (&["--policy", policy.path().to_str().unwrap()][..], &[][..], "line 2: unknown field `budget`"),
        (&["--policy", "missing.toml"], &[], "cannot read missing.toml"),
        (&["--log", "missing/log.jsonl"], &[], "cannot open missing/log.jsonl"),
        (&["--budget", "five"], &[], "expected a decimal amount"),
        (&[], &[token], "set PREFLIGHT_URL"),
        (&[], &[token, url], "must use https"),
        (&["no-such-server"], &[], "cannot start no-such-server"),
    ] {
        let (status, output, errors) = run(&[options, &["--", "echo", "started"]].concat(), variables);
        assert!(status == Some(2) && output.is_empty() && errors.contains(expected), "{errors}");
    }
}

#[test]
fn a_crash_leaves_no_call_waiting_and_no_process_behind() {
    let (mut relay, mut client, ids) = family("read a; read b; printf torn; kill -s KILL $$");
    client.send(call(1, "write", json!({})));
    client.send(request("two", "ping", json!({})));
    assert_eq!(client.bytes(), b"torn");
    let mut answers =
        [client.next(), client.next()].map(|answer| format!("{} {}", answer["id"], answer["error"]["code"]));
    answers.sort();
    assert_eq!((answers, relay.wait().unwrap().code()), (["\"two\" -32000".into(), "1 -32000".into()], Some(137)));
    assert!(!ids.iter().any(|id| signal("0", id)));
}

#[test]
fn a_crash_answers_the_joined_calls_too() {
    let mut session = Session::new(REUSE);
    session.pass(call(1, "read", json!({})));
    assert!(session.holds_back(&call(2, "read", json!({}))));
    session.server.close();
    assert_eq!([1, 2].map(|_| session.client.next()["id"].take()), [1, 2]);
}

#[test]
fn no_process_outlives_the_end_of_input_or_a_signal() {
    std::thread::scope(|scope| {
        for ending in ["input", "TERM", "HUP"] {
            scope.spawn(move || {
                let (mut relay, mut client, ids) = family("wait");
                match ending {
                    "input" => client.close(),
                    name => assert!(signal(name, &relay.id().to_string())),
                }
                relay.wait().unwrap();
                assert!(!ids.iter().any(|id| signal("0", id)), "{ending}");
            });
        }
    });
}

#[test]
fn calls_that_were_sent_before_the_end_of_input_are_answered() {
    let mut session = Session::new(REUSE);
    session.pass(call(1, "read", json!({})));
    assert!(session.holds_back(&call(2, "read", json!({}))));
    session.client.close();
    session.reply(answer(1, text("!failed")));
    assert_eq!(session.server.next()["id"], 2);
    assert_eq!(words(&session.reply(answer(2, text("value")))), "value");
}
