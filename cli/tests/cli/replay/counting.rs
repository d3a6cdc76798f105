//! A call counts once, however often it is logged.

use fastrand::Rng;
use serde_json::{Value, json};

use super::{CALLS, anthropic, claude_code, counts, lines, replay_files, totals, user};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ids {
    Random,
    Counted,
    AllAlike,
    None,
}

/// A prompt, and then a call and its result for each turn.
fn conversation(name: usize, turns: usize, ids: Ids, random: &mut Rng) -> Vec<Value> {
    let mut messages = vec![user(&format!("Task {name}"))];
    for at in 0..turns {
        let id = match ids {
            Ids::Random => json!(format!("call_{:032x}", random.u128(..))),
            Ids::Counted => json!(format!("c{at}")),
            Ids::AllAlike => json!("call_0"),
            Ids::None => Value::Null,
        };
        let (tool, arguments) = (if random.u8(..5) == 0 { "write" } else { "read" }, json!({"id": random.u8(..3)}));
        let call = json!({"id": id, "function": {"name": tool, "arguments": arguments.to_string()}});
        messages.push(json!({"role": "assistant", "tool_calls": [call]}));
        messages.push(json!({"role": "tool", "tool_call_id": id, "content": format!("{name} {arguments}")}));
    }
    messages
}

/// Each request has the prompt, and at most the last `window` turns.
fn requests(messages: &[Value], window: usize, with_replies: bool) -> Vec<Value> {
    let request = |end: usize| {
        let sent = [&messages[..1], &messages[end.saturating_sub(2 * window).max(1)..end]].concat();
        let request = json!({"model": "m", "messages": sent});
        let response = json!({"choices": [{"message": messages.get(end)}]});
        if with_replies { json!({"request": request, "response": response}) } else { request }
    };
    (1..=messages.len()).step_by(2).map(request).collect()
}

fn saved(conversations: &[Vec<Value>]) -> [u64; 4] {
    totals(lines(conversations.iter().map(|messages| json!({"messages": messages}))))
}

#[test]
fn a_request_log_counts_as_its_conversations_do() {
    for seed in 0..48 {
        let mut random = Rng::with_seed(seed);
        let ids = [Ids::Random, Ids::Counted, Ids::AllAlike, Ids::None][seed as usize % 4];
        // Without ids of their own, a window over a loop cannot be told from a retry.
        let window = if matches!(ids, Ids::Random | Ids::Counted) && random.bool() { random.usize(2..5) } else { 99 };
        let with_replies = random.bool();
        let conversations = Vec::from_iter((0..5).map(|name| conversation(name, 12, ids, &mut random)));
        let mut logs = Vec::from_iter(conversations.iter().map(|it| requests(it, window, with_replies).into_iter()));
        let mut log = Vec::new();
        while log.len() < 1_000 && logs.iter().any(|it| it.len() > 0) {
            let next = logs[random.usize(..5)].next();
            log.extend(std::iter::repeat_n(next, if random.u8(..4) == 0 { 2 } else { 1 }).flatten());
        }
        let expected = saved(&conversations);
        assert_eq!((expected[0], totals(lines(log))), (60, expected), "seed {seed}: {ids:?}, window {window}");
    }
}

#[test]
fn a_thousand_conversations_can_take_turns() {
    let mut random = Rng::with_seed(1);
    let conversations = Vec::from_iter((0..1_000).map(|name| conversation(name, 3, Ids::Counted, &mut random)));
    let expected = saved(&conversations);
    for with_replies in [false, true] {
        let logs = Vec::from_iter(conversations.iter().map(|it| requests(it, 99, with_replies)));
        assert_eq!(totals(lines((0..4).flat_map(|turn| logs.iter().map(move |log| log[turn].clone())))), expected);
    }
    let message = |at: usize| (0..1_000).map(move |name| (name, at));
    let records =
        (0..7).flat_map(message).map(|(name, at)| json!({"session_id": name, "message": conversations[name][at]}));
    assert_eq!(totals(lines(records)), expected);
}

#[test]
fn requests_and_replies_may_be_logged_apart_as_text_or_backwards() {
    let messages = conversation(0, 8, Ids::Random, &mut Rng::with_seed(2));
    let (log, expected) = (requests(&messages, 99, true), saved(&[messages]));
    let apart = log.iter().flat_map(|it| [it["request"].clone(), it["response"].clone()]);
    let as_text = |it: &Value| json!({"request": {"body": it["request"].to_string()}, "response": it["response"]});
    assert_eq!(totals(lines(apart.clone())), expected);
    assert_eq!(totals(lines(apart.take(2)))[0], 1);
    assert_eq!(totals(lines(log.iter().map(as_text))), expected);
    assert_eq!(totals(lines(log.iter().rev().cloned())), expected);
    assert_eq!(totals(lines([log.clone(), log].concat())), expected);
}

#[test]
fn a_task_that_is_run_again_without_ids_counts_again() {
    let messages = conversation(0, 4, Ids::None, &mut Rng::with_seed(3));
    let log = requests(&messages, 99, true);
    assert_eq!(totals(lines([log.clone(), log].concat())), saved(&[messages.clone(), messages]));
}

#[test]
fn the_same_random_ids_in_two_saved_conversations_are_two_sets_of_calls() {
    let both = [0, 1].map(|name| conversation(name, 4, Ids::Random, &mut Rng::with_seed(4)));
    assert_eq!(saved(&both)[0], 8);
    assert_eq!(saved(&[both[0].clone(), both[0].clone()])[0], 4);
}

#[test]
fn a_resumed_session_does_not_count_its_copies() {
    let whole = claude_code("s", &CALLS, 1);
    let (first, second) = (lines(whole[..4].to_vec()), lines(whole));
    let files = [("a.jsonl", first.as_bytes()), ("b.jsonl", second.as_bytes())];
    assert_eq!(counts(&replay_files(&files, &[".", "--json", "--read-only", "read"])), [6, 1, 0, 0]);
}

#[test]
fn identical_calls_in_one_turn_are_joined_in_whichever_order_they_end() {
    let call = |id| json!({"type": "tool_use", "id": id, "name": "read", "input": {}});
    let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": "a"});
    for order in [["1", "2", "3"], ["3", "2", "1"]] {
        let calls = json!({"role": "assistant", "content": (["1", "2", "3"].map(call))});
        assert_eq!(totals(lines([calls, json!({"role": "user", "content": order.map(result)})])), [3, 2, 0, 0]);
    }
}

#[test]
fn a_call_without_a_result_counts() {
    assert_eq!(totals(lines(anthropic(&CALLS).into_iter().step_by(2)))[0], 6);
}
