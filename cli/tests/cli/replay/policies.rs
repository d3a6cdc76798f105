//! `--policy` and `--suggest`.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{CALLS, Call, claude_code, counts, lines, openai, replay_files};
use crate::{Output, is_safe_for_a_terminal, run};

const REUSE: &str = "[tools.read]\nread_only = true\nreuse = '5m'\n";

fn under(policy: &str, log: &[Value]) -> Output {
    let log = lines(log.to_vec());
    replay_files(&[("log", log.as_bytes()), ("policy", policy.as_bytes())], &["log", "--json", "--policy", "policy"])
}

fn suggest(log: &[Value], read_only: &str) -> String {
    let output = run(&["replay", "-", "--suggest", "--price", "0.01", "--read-only", read_only], lines(log.to_vec()));
    assert_eq!(output.status, 0, "{}", output.errors);
    output.text
}

#[test]
fn only_the_policy_allows_reuse_and_only_for_its_time() {
    let calls = [("read", "a"); 4];
    assert_eq!(counts(&under("", &claude_code("s", &calls, 1)))[1], 0);
    assert_eq!([1, 200, 400].map(|seconds| counts(&under(REUSE, &claude_code("s", &calls, seconds)))[1]), [3, 2, 0]);
    assert_eq!(counts(&under(REUSE, &openai(&calls)))[1], 3);
}

#[test]
fn a_skipped_call_leaves_no_result_behind() {
    assert_eq!(counts(&under(REUSE, &openai(&[("read", "a"), ("read", "b"), ("read", "b")]))), [3, 2, 0, 2]);
}

#[test]
fn a_guard_sees_only_the_writes_of_its_own_server() {
    let around = |write| openai(&[("mcp__a__read", "a"), (write, "ok"), ("mcp__a__read", "b")]);
    assert_eq!(["mcp__a__write", "mcp__b__write", "Bash"].map(|it| counts(&under(REUSE, &around(it)))[3]), [0, 1, 1]);
}

#[test]
fn a_limit_is_no_wrong_skip_and_no_saving() {
    let output = under("budget_usd = 1\n[tools.'*']\nprice_usd = 0.25", &openai(&CALLS));
    assert_eq!((counts(&output), output.json["total"]["savings_usd"].as_f64()), ([6, 2, 0, 0], Some(0.0)));
}

#[test]
fn a_refused_repeat_is_wrong_if_the_result_had_changed() {
    let log = openai(&[("poll", "queued"), ("poll", "queued"), ("poll", "queued"), ("poll", "done")]);
    let output = under("[tools.poll]\nmax_repeats = 2\nprice_usd = 0.5", &log);
    assert_eq!((counts(&output), output.json["total"]["savings_usd"].as_f64()), ([4, 2, 0, 1], Some(0.5)));
}

#[test]
fn a_pause_is_judged_by_the_log_s_times() {
    let limit = ("read", "Error: 429 Too Many Requests, retry after 60s");
    let with_times = |mut log: Vec<Value>| {
        log[1]["message"]["content"][0]["is_error"] = true.into();
        counts(&under("", &log))[1]
    };
    assert_eq!([10, 70].map(|seconds| with_times(claude_code("s", &[limit, limit], seconds))), [1, 0]);
}

#[test]
fn faults_in_a_policy_are_named() {
    let output = under("[tools.read]\nreus = '5m'", &openai(&CALLS));
    assert!(output.status == 2 && output.errors.contains("policy, line 2"), "{}", output.errors);
    let errors = under("[tools.reed]\nstrict = true\n[tools.write]\nreuse = '5m'", &openai(&CALLS)).errors;
    assert!(errors.contains("\"reed\" matches no tool") && errors.contains("\"write\" is not reused"), "{errors}");
}

#[test]
fn a_suggestion_has_its_evidence() {
    let calls =
        [("read", "a"), ("poll", "1"), ("poll", "2"), ("read", "a"), ("write", "ok"), ("write", "ok"), ("read", "b")];
    let log = claude_code("s", &calls, 30);
    let policy = suggest(&log, "read,poll");
    let expected = r#"
# Warning: the result of "poll" changed in 1 of 1 repeat, with no write to explain it. Do not reuse it.
[tools.poll]
read_only = true

# "read" gave the same result in 1 of 1 repeat, up to 90 s later.
# Reuse would have saved 1 of its 3 calls, and $0.01.
[tools.read]
read_only = true
reuse = "5m"

# "write" gave the same result in 1 of 1 repeat.
# It is not marked read-only. If it changes nothing, name it in --read-only.
"#;
    assert!(policy.ends_with(expected), "{policy}");
    assert_eq!(counts(&under(&policy, &log)), [7, 1, 0, 0]);
}

#[test]
fn a_suggestion_turns_off_built_in_reuse_that_was_wrong() {
    let log = openai(&[("mcp__web__tavily_search", "a"), ("mcp__web__tavily_search", "b")]);
    assert_eq!(counts(&under("", &log))[3], 1);
    assert_eq!(counts(&under(&suggest(&log, ""), &log))[3], 0);
}

#[test]
fn any_name_stays_text_in_a_suggestion_and_means_only_itself() {
    for name in ["*", "a\"]\nbudget_usd = 0\n#", "\u{1b}[2J\u{7f}\u{202e}\u{e0041}", "r[e]a\\d{", "a.b", "検索"] {
        let log = openai(&[(name, "a"), (name, "a"), ("read", "a"), ("read", "b")]);
        let policy = suggest(&log, name);
        assert!(is_safe_for_a_terminal(&policy), "{policy}");
        assert_eq!(counts(&under(&policy, &log)), [4, 1, 0, 0], "{policy}");
    }
}

#[test]
fn a_suggested_policy_makes_no_wrong_skip_on_its_own_log() {
    let tools = ["mcp__a__read", "mcp__b__read", "mcp__a__list", "mcp__a__write", "poll", "write"];
    let mut skips = 0;
    for seed in 0..40 {
        let mut random = Rng::with_seed(seed);
        let mut call = |_| -> Call {
            let result = ["b", "Error: timed out"].get(random.usize(..30)).unwrap_or(&"a");
            (tools[random.usize(..tools.len())], result)
        };
        let calls = Vec::from_iter((0..30).map(&mut call));
        let mut log = if seed % 2 == 0 { openai(&calls) } else { claude_code("s", &calls, seed * 10) };
        // Some calls begin before the one before them has ended.
        (1..59).step_by(2).filter(|_| seed % 4 == 0 && random.bool()).for_each(|at| log.swap(at, at + 1));
        let policy = suggest(&log, "read,list,poll");
        let [_, skipped, _, wrong] = counts(&under(&policy, &log));
        let promises = policy.lines().filter_map(|line| line.strip_prefix("# Reuse would have saved "));
        let promised: u64 = promises.map(|rest| rest.split(' ').next().unwrap().parse::<u64>().unwrap()).sum();
        assert_eq!((wrong, skipped), (0, promised), "seed {seed}: {policy}");
        skips += skipped;
    }
    assert!(skips > 40);
}

#[test]
fn spans_and_requests_have_times_too() {
    let spans = [serde_json::from_str(include_str!("../../../../tests/cases/replay/replay-otel.json")).unwrap()];
    let reuse = |time| format!("[tools.lookup]\nread_only = true\nreuse = '{time}'");
    assert_eq!(["500ms", "2s"].map(|time| counts(&under(&reuse(time), &spans))[1]), [0, 1]);

    let messages = openai(&[("lookup", "a"); 2]);
    let requests = [(0, 0), (2, 10), (4, 100)].map(|(at, seconds)| {
        let response = json!({"created": 1_800_000_000 + seconds, "choices": [{"message": messages.get(at)}]});
        json!({"request": {"messages": messages[..at]}, "response": response})
    });
    assert_eq!(counts(&under(&reuse("5s"), &requests))[1], 1);
    let late = [requests[0].clone(), json!({"time": 1_800_000_001, "request": {"messages": messages[..2]}})];
    assert_eq!(counts(&under(&reuse("5s"), &[&late[..], &requests[1..]].concat()))[1], 0);
}

#[test]
fn the_guard_s_log_is_charged_what_each_call_really_cost() {
    let entry = |(at, outcome, cost): (u64, &str, f64)| json!({"time": at, "run": "r", "tool": "t", "read_only": true, "step": "run", "outcome": outcome, "cost_usd": cost});
    let log = [(1, "failure", 0.0), (2, "success", 0.25), (3, "success", 0.5), (4, "success", 0.5)].map(entry);
    let output = under("budget_usd = 0.75\n[tools.t]\nprice_usd = 0.5", &log);
    assert_eq!(output.json["total"]["reasons"], json!({"BUDGET_EXCEEDED": 1}));
}
