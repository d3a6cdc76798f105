//! Plain amounts, the list of holds, and the operator's ways to get money and control back.

use futures_util::future::join;
use serde_json::{Value, json};

use crate::world::books::*;
use crate::world::client::*;
use crate::world::wire::Fault;
use crate::world::{OPERATOR_KEY, World, wait};

#[tokio::test(start_paused = true)]
async fn a_plain_amount_is_held_with_one_read_and_one_transaction() {
    let world = World::free();
    let instance = world.instance();
    let (token, id) = instance.new_budget(json!({"limit_usd": 1})).await;
    let call = reserve("a", json!({"amount_usd": 0.7, "label": "model"}));
    world.take_calls();
    let first = instance.invoke(&token, &call).await;
    assert_eq!(world.take_calls(), ["table BatchGetItem", "table TransactWriteItems"]);
    assert_eq!([&first.json["status"], &first.json["held"]["amount"]], ["cleared", "0.7"]);
    assert_eq!(instance.invoke(&token, &call).await.text, first.text);
    for (call, expected) in [
        (reserve("a", json!({"amount_usd": 0.1, "label": "model"})), "409 idempotency_conflict"),
        (reserve("b", json!({"amount_usd": 0.300_000_001, "label": "model"})), "409 budget_exceeded"),
        (reserve("b", json!({"amount_credits": 0.1, "label": "model"})), "409 currency_mismatch"),
        (reserve("b", json!({"amount_usd": 0.1})), "400 validation_error"),
        (reserve("b", json!({"label": "model"})), "400 validation_error"),
        (reserve("b", json!({"amount_usd": 0.1, "amount_credits": 0.1, "label": "model"})), "400 validation_error"),
        (reserve("b", json!({"amount_usd": -0.1, "label": "model"})), "400 validation_error"),
        (reserve("b", json!({"amount_usd": "0.1", "label": "model"})), "400 validation_error"),
        (wallet_call("reserve", json!({"amount_usd": 0.1, "label": "model"})), "400 validation_error"),
        (with(search("b"), "agent", "a".repeat(201)), "400 validation_error"),
        (reserve("b", json!({"amount_usd": 0.3, "label": "model"})), "200"),
    ] {
        assert_eq!(instance.invoke(&token, &call).await.brief(), expected, "{call}");
    }
    assert_eq!(instance.balance(&token, "usd").await, ["0", "1", "0"]);
    instance.assert_books_agree(&id).await;
}

#[tokio::test(start_paused = true)]
async fn a_call_without_a_price_can_wait_for_a_person_on_a_budget_without_dollars() {
    let instance = World::free().instance();
    let (token, id) = instance.new_budget(json!({"max_calls": 10})).await;
    let deep = (0..120).fold(json!(1), |inner, _| json!([inner]));
    let odd = json!({"": null, "big": u64::MAX, "tiny": 1e-300, "\u{0}": ["\u{1b}[2J"]});
    let all_details = [odd, json!("text"), json!(false), json!(vec![1e15; 3_000]), deep];
    for (at, details) in all_details.into_iter().enumerate() {
        let params = json!({"amount_usd": 0, "label": "send_email", "needs_approval": true, "details": details});
        let call = reserve(&at.to_string(), params.clone());
        let approval_id = instance.invoke(&token, &call).await.json["error"]["approval_id"].take();
        let shown = instance.approvals("pending").await.remove(0)["params"].take();
        assert_eq!(shown.as_str().map_or(shown.clone(), |text| serde_json::from_str(text).unwrap()), params);
        instance.invoke(OPERATOR_KEY, &decision(&approval_id, true)).await;
        let hold = instance.invoke(&token, &with(call, "approval_id", approval_id)).await.json["reservation_id"].take();
        let commit = instance.wallet(&token, "commit", json!({"reservation_id": hold, "actual_cost_usd": 0.01})).await;
        assert_eq!(commit.status, 200, "{}", commit.text);
    }
    let usd = instance.wallet(&token, "get", json!({})).await.json["result"]["usd"].take();
    assert_eq!(usd, json!({"limit": null, "spent": "0.05", "reserved": "0", "remaining": null}));
    instance.wallet(OPERATOR_KEY, "update", json!({"budget_id": id, "limit_usd": 1})).await;
    assert_eq!(instance.balance(&token, "usd").await, ["0.05", "0", "0.95"]);
    instance.assert_books_agree(&id).await;
}

#[tokio::test(start_paused = true)]
async fn the_open_holds_are_listed_oldest_first_for_as_long_as_they_are_open() {
    let instance = World::free().instance();
    let (token, id) = instance.new_budget(json!({"limit_usd": 1, "limit_credits": 1})).await;
    let mut ids = Vec::new();
    for at in 0..10 {
        let call = with(search(&at.to_string()), "agent", format!("agent {at}"));
        ids.push(instance.invoke(&token, &call).await.json["reservation_id"].take());
    }
    instance.invoke(&token, &upload("charged at once")).await;
    instance.wallet(&token, "release", json!({"reservation_id": ids.remove(0)})).await;
    instance.wallet(&token, "commit", json!({"reservation_id": ids.remove(4), "actual_cost_usd": 0})).await;
    wait(100 * 86_400).await;
    let holds = instance.holds(&id).await;
    assert_eq!(column(&holds, "reservation_id"), json!(ids));
    let oldest = json!({
        "reservation_id": ids[0], "amount": "0.008", "currency": "USD",
        "label": "tavily.search", "agent": "agent 1", "created_at": 1_800_000_000,
    });
    assert_eq!(holds[0], oldest);
    assert_eq!(instance.wallet(&token, "holds", json!({})).await.json["result"]["holds"], json!(holds));
}

#[tokio::test(start_paused = true)]
async fn the_operator_settles_the_holds_of_a_revoked_budget() {
    let instance = World::free().instance();
    let (token, id) = instance.new_budget(json!({"limit_usd": 1})).await;
    let (_, other_id) = instance.new_budget(json!({"limit_usd": 1})).await;
    for key in ["a", "b"] {
        instance.invoke(&token, &with(search(key), "agent", "killed")).await;
    }
    instance.wallet(OPERATOR_KEY, "revoke", json!({"budget_id": id})).await;
    let holds = instance.holds(&id).await;
    let hold = |at: usize| json!({"budget_id": id, "reservation_id": holds[at]["reservation_id"]});
    for (operation, params, expected) in [
        ("release", with(hold(0), "budget_id", ()), "400 validation_error"),
        ("release", with(hold(0), "budget_id", other_id), "404 not_found"),
        ("release", hold(0), "200"),
        ("commit", with(hold(1), "actual_cost_usd", 0.005), "200"),
        ("release", hold(1), "409 already_settled"),
    ] {
        assert_eq!(instance.wallet(OPERATOR_KEY, operation, params).await.brief(), expected);
    }
    let newest = instance.log(&id).await.remove(0);
    assert_eq!([&newest["kind"], &newest["by"], &newest["agent"]], ["commit", "operator", "killed"]);
    assert_eq!(instance.holds(&id).await, [] as [Value; 0]);
    instance.assert_books_agree(&id).await;
}

#[tokio::test(start_paused = true)]
async fn a_new_token_replaces_the_old_one_and_the_budget_stays() {
    let instance = World::free().instance();
    let (old, id) = instance.new_budget(json!({"limit_usd": 1})).await;
    let cleared = instance.invoke(&old, &search("a")).await;
    let rotate = |key: &str| with(wallet_call("rotate", json!({"budget_id": id})), "idempotency_key", key);
    let new_token = async |key| instance.invoke(OPERATOR_KEY, &rotate(key)).await.json["result"]["token"].take();
    let new = new_token("first").await;
    assert_eq!(new_token("first").await, new, "a retry gets the same token");
    let new = new.as_str().unwrap();
    assert_eq!(instance.invoke(&old, &search("a")).await.brief(), "401 unauthorized");
    assert_eq!(instance.invoke(new, &search("a")).await.text, cleared.text);
    assert_eq!(instance.balance(new, "usd").await, ["0", "0.008", "0.992"]);

    assert_ne!(new_token("second").await, new);
    assert_eq!(instance.invoke(OPERATOR_KEY, &rotate("first")).await.brief(), "409 idempotency_conflict");
    assert_eq!(instance.wallet(new, "get", json!({})).await.status, 401);
    instance.wallet(OPERATOR_KEY, "revoke", json!({"budget_id": id})).await;
    assert_eq!(instance.invoke(OPERATOR_KEY, &rotate("third")).await.brief(), "409 already_settled");
}

#[tokio::test(start_paused = true)]
async fn a_settlement_that_is_under_way_does_not_outlive_its_token() {
    for (ending, amount) in [("rotate", 0.5), ("revoke", 0.5), ("rotate", 0.0)] {
        let world = World::free();
        let instance = world.instance();
        let (token, id) = instance.new_budget(json!({"limit_usd": 1})).await;
        let call = reserve("a", json!({"amount_usd": amount, "label": "model"}));
        let hold = json!({"reservation_id": instance.invoke(&token, &call).await.json["reservation_id"]});
        world.spoil_next_transaction(Fault::LandLate(5));
        let end = async {
            wait(1).await;
            instance.wallet(OPERATOR_KEY, ending, json!({"budget_id": id})).await
        };
        let (released, ended) = join(instance.wallet(&token, "release", hold), end).await;
        assert_eq!([released.brief(), ended.brief()], ["401 unauthorized", "200"]);
        wait(5).await;
        assert_eq!(column(&instance.log(&id).await, "kind"), json!([ending, "hold", "create"]));
        instance.assert_books_agree(&id).await;
    }
}
