use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use crate::support::*;

fn calls() -> impl Strategy<Value = Value> {
    let options = (any::<bool>(), 1..3, proptest::option::of(2..4));
    (select(vec![search(), described("read", true), described("write", false)]), options).prop_map(
        |(call, (can_reuse, retry_cap, repeat_cap))| {
            let call = if can_reuse { reusing(call) } else { call };
            with(call, json!({"retryCap": retry_cap, "repeatCap": repeat_cap}))
        },
    )
}

/// Few distinct values, so that entries often match and tie.
fn history(call: &Value) -> impl Strategy<Value = Vec<Value>> + use<> {
    let subjects = select(vec![call.clone(), call.clone(), described("other", false)]);
    let outcomes = select(vec!["success", "success", "terminal_failure", "transient_failure", "pending"]);
    let maybe = |values: Vec<Value>| proptest::option::of(select(values));
    let extras = (
        maybe(vec![json!(true), json!(false)]),
        maybe(vec![json!("x"), json!("y")]),
        maybe(vec![call["tool"]["provider"].clone()]),
        maybe(vec![json!("call"), json!("provider")]),
        maybe(vec![json!(5), json!(100)]),
        maybe(vec![json!("cache://1"), json!("cache://2")]),
        maybe(vec![json!(1), json!(100)]),
    );
    let one = (subjects, select(vec!["a", "b"]), outcomes, select(vec![1, 2, 3, 70]), extras).prop_map(
        |(subject, id, outcome, age, (read_only, hash, provider, scope, wait, kept, duration))| {
            let extras = json!({
                "readOnly": read_only, "resultHash": hash, "provider": provider, "failureScope": scope,
                "retryAfterSeconds": wait, "resultReference": kept, "durationSeconds": duration,
            });
            with(entry(&subject, id, outcome, age), extras)
        },
    );
    proptest::collection::vec(one, 0..8)
}

fn situations() -> impl Strategy<Value = (Value, Vec<Value>)> {
    calls().prop_flat_map(|call| (history(&call), Just(call))).prop_map(|(history, call)| (call, history))
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn history_order_never_changes_an_answer(
        (call, history, shuffled) in situations().prop_flat_map(|(call, history)| (Just(call), Just(history.clone()), Just(history).prop_shuffle()))
    ) {
        prop_assert_eq!(after(&call, history), after(&call, shuffled));
    }

    #[test]
    fn another_goals_history_never_causes_a_skip((call, history) in situations()) {
        let foreign = history.into_iter().map(|entry| with(entry, json!({"goalHash": "another"})));
        prop_assert_eq!(ruling(&after(&call, foreign)), "allow NO_PROVEN_WASTE");
    }

    #[test]
    fn a_tool_that_is_not_read_only_is_never_reused(history in history(&described("write", false))) {
        prop_assert_ne!(&after(&reusing(described("write", false)), history)["decision"], "reuse");
    }

    #[test]
    fn a_later_write_ends_every_reuse(history in history(&described("read", true)), age in 0..2) {
        let call = reusing(described("read", true));
        let fresh = entry(&call, "fresh", "success", 0.5);
        prop_assume!(after(&call, history.iter().cloned().chain([fresh.clone()]))["decision"] == "reuse");
        // It ended after the fresh read, or while that ran.
        let write = entry(&described("later_write", false), "w", "success", age);
        let fresh = with(fresh, json!({"durationSeconds": 0.5}));
        prop_assert_ne!(&after(&call, history.into_iter().chain([fresh, write]))["decision"], "reuse");
    }

    #[test]
    fn no_history_blocks_a_described_tool_for_ever((call, history) in situations()) {
        prop_assume!(call["tool"]["definition"].is_object());
        let later = history.into_iter().map(|it| with(it.clone(), json!({"ageSeconds": it["ageSeconds"].as_f64().unwrap() + 300.0})));
        prop_assert_ne!(&after(&call, later)["enforcement"], "safe_to_skip");
    }
}
