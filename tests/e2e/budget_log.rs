//! The log of a budget, and the service's own log of an invoke.

use serde_json::{Value, json};

use crate::world::books::*;
use crate::world::client::*;
use crate::world::{OPERATOR_KEY, World, wait};

#[tokio::test(start_paused = true)]
async fn every_change_is_one_entry_without_params_and_nothing_else_is() {
    let instance = World::free().instance();
    let (token, id) = instance.new_budget(json!({"limit_usd": 1, "limit_credits": 1})).await;
    let twice = async |token: &str, call: Value| {
        instance.invoke(token, &call).await;
        instance.invoke(token, &call).await.json
    };
    twice(&token, with(upload("a"), "agent", "ada")).await;
    let hold = twice(&token, with(search("b"), "agent", "bob")).await["reservation_id"].take();
    let commit = wallet_call("commit", json!({"reservation_id": hold, "actual_cost_usd": 0.005}));
    twice(&token, with(commit, "agent", "janitor")).await;
    twice(&token, reserve("too much", json!({"amount_usd": 2, "label": "model"}))).await;
    let ask = reserve("c", json!({"amount_usd": 0.5, "label": "wire", "needs_approval": true, "details": "iban"}));
    let approval_id = twice(&token, with(ask.clone(), "agent", "eve")).await["error"]["approval_id"].take();
    twice(OPERATOR_KEY, decision(&approval_id, true)).await;
    let hold = twice(&token, with(ask, "approval_id", approval_id)).await["reservation_id"].take();
    twice(&token, wallet_call("release", json!({"reservation_id": hold}))).await;
    twice(OPERATOR_KEY, wallet_call("update", json!({"budget_id": id, "limit_usd": 3}))).await;
    twice(OPERATOR_KEY, with(wallet_call("rotate", json!({"budget_id": id})), "idempotency_key", "d")).await;
    twice(OPERATOR_KEY, wallet_call("revoke", json!({"budget_id": id}))).await;

    let log = instance.log(&id).await;
    let rows = log.iter().rev().map(|it| json!([it["kind"], it["agent"], it["label"], it["amount"], it["currency"]]));
    let expected = json!([
        ["create", null, null, null, null],
        ["charge", "ada", "documents.document.upload", "0.09", "credits"],
        ["hold", "bob", "tavily.search", "0.008", "USD"],
        ["commit", "bob", "tavily.search", "0.005", "USD"],
        ["approve", "eve", "wire", "0.5", "USD"],
        ["hold", null, "wire", "0.5", "USD"],
        ["release", null, "wire", "0.5", "USD"],
        ["update", null, null, null, null],
        ["rotate", null, null, null, null],
        ["revoke", null, null, null, null],
    ]);
    assert_eq!(Value::from_iter(rows), expected);
    assert_eq!(log[6]["settled_by"], "janitor");
    assert!(["report.pdf", "rust", "iban"].iter().all(|param| !json!(log).to_string().contains(param)));
    instance.assert_books_agree(&id).await;
}

#[tokio::test(start_paused = true)]
async fn the_log_is_read_from_a_time_and_lasts_90_days() {
    let world = World::free();
    let instance = world.instance();
    let (token, _) = instance.new_budget(json!({"limit_credits": 1})).await;
    for key in ["a", "b"] {
        wait(86_400).await;
        instance.invoke(&token, &upload(key)).await;
    }
    let days = async |params| {
        let entries = instance.wallet(&token, "log", params).await.json["result"]["entries"].take();
        let times = entries.as_array().unwrap().iter().map(|entry| entry["created_at"].as_u64().unwrap());
        Vec::from_iter(times.map(|time| (time - 1_800_000_000) / 86_400))
    };
    assert_eq!(days(json!({})).await, [2, 1, 0]);
    assert_eq!(days(json!({"since": 1_800_086_400})).await, [2, 1]);
    assert_eq!(days(json!({"since": 1_900_000_000})).await, [0; 0]);
    assert_eq!(instance.wallet(&token, "log", json!({"since": "today"})).await.brief(), "400 validation_error");
    wait(88 * 86_400 + 60).await;
    assert_eq!(days(json!({})).await, [2, 1]);
    assert!(world.items("budgets").iter().all(|item| item["format_version"]["N"].is_string()));
}

#[tokio::test(start_paused = true)]
async fn the_log_line_of_an_invoke_names_its_operation_budget_and_amount_and_none_of_the_callers_text() {
    let world = World::free();
    let instance = world.instance();
    let (token, id) = instance.new_budget(json!({"limit_usd": 1})).await;
    let call = |key, usd: f64| with(reserve(key, json!({"amount_usd": usd, "label": "secret"})), "agent", "secret");
    for call in [call("a", 0.25), call("a", 0.25), call("b", 2.0), json!({"capability_id": "secret"})] {
        instance.invoke(&token, &call).await;
    }
    let lines = Vec::from_iter(world.log_text().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
    let fields = ["operation", "budgetId", "amount", "currency", "replayed", "error"];
    let expected = json!([
        ["wallet.agent_budget.create", id, null, null, null, null],
        ["wallet.agent_budget.reserve", id, "0.25", "USD", null, null],
        ["wallet.agent_budget.reserve", id, "0.25", "USD", true, null],
        ["wallet.agent_budget.reserve", id, "2", "USD", null, "budget_exceeded"],
        [null, id, null, null, null, "not_found"],
    ]);
    assert_eq!(Value::from_iter(lines.iter().map(|line| json!(fields.map(|field| &line[field])))), expected);
    assert!(!world.log_text().contains("secret"));
}
