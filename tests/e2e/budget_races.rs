//! Parallel agents on one budget, with and without DynamoDB's own failures.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join, join_all};
use preflight_engine::Amount;
use serde_json::{Value, json};
use tokio::time::timeout;

use crate::world::books::*;
use crate::world::client::*;
use crate::world::wire::Fault;
use crate::world::{OPERATOR_KEY, World, wait};

async fn until_final(instance: &Instance, token: &str, call: Value) -> Answer {
    for _ in 0..100 {
        let answer = instance.invoke(token, &call).await;
        if answer.json["error"]["retryable"] != true {
            return answer;
        }
    }
    panic!("no final answer to {call}");
}

fn make_stormy(world: &World, seed: u64) {
    let mut random = fastrand::Rng::with_seed(seed);
    world.inject(move |call| match random.u8(..20) {
        0..=3 => Some(Fault::conflict(call)),
        4 => Some(Fault::table_error("ProvisionedThroughputExceededException")),
        5..=7 => Some(Fault::LoseReply),
        8 => Some(Fault::LandLate(random.u64(1..8))),
        _ => None,
    });
}

async fn race_200(world: &Arc<World>, token: &str) {
    // An instance lets eight in at once.
    let instances = [(); 25].map(|()| world.instance());
    let answers = join_all((0..200).map(|at| until_final(&instances[at % 25], token, upload(&at.to_string())))).await;
    let count = |brief: &str| answers.iter().filter(|answer| answer.brief() == brief).count();
    assert_eq!((count("200"), count("409 budget_exceeded")), (50, 150));
    world.break_calls([]);
    assert_eq!(instances[0].balance(token, "credits").await[0], "4.5");
}

fn limits_of_50_calls() -> [Value; 2] {
    [json!({"limit_credits": 4.5}), json!({"limit_credits": 100, "max_calls": 50})]
}

#[tokio::test(flavor = "multi_thread")]
async fn exactly_50_of_200_are_cleared() {
    let world = World::over_http().await;
    for limits in limits_of_50_calls() {
        race_200(&world, &world.instance().new_budget(limits).await.0).await;
    }
}

#[tokio::test(start_paused = true)]
async fn exactly_50_of_200_are_cleared_through_conflicts_throttling_and_lost_replies() {
    for (seed, limits) in (0..).zip(limits_of_50_calls()) {
        let world = World::free();
        let (token, _) = world.instance().new_budget(limits).await;
        make_stormy(&world, seed);
        race_200(&world, &token).await;
    }
}

#[tokio::test(start_paused = true)]
async fn endless_conflict_is_retryable_and_never_budget_exceeded() {
    let world = World::free();
    let (token, _) = world.instance().new_budget(json!({"limit_credits": 1})).await;
    world.break_calls([("table TransactWriteItems", Fault::conflict("table TransactWriteItems"))]);
    let answer = world.instance().invoke(&token, &upload("key")).await;
    assert_eq!((answer.brief().as_str(), &answer.json["error"]["retryable"]), ("503 store_unavailable", &json!(true)));
}

#[tokio::test(start_paused = true)]
async fn keys_that_a_batch_read_leaves_out_are_read_again() {
    let world = World::free();
    let (token, id) = world.instance().new_budget(json!({"limit_credits": 1})).await;
    let left_out = json!({"UnprocessedKeys": {"budgets": {"Keys": [{"pk": {"S": "budget"}, "sk": {"S": id}}]}}});
    let mut once = Some(Fault::Answer(200, left_out));
    world.inject(move |_| once.take());
    assert_eq!(world.instance().invoke(&token, &upload("key")).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn the_books_always_balance_while_copies_commit_release_and_raise_the_limit() {
    for seed in 0..5 {
        let world = World::free();
        let instance = world.instance();
        let (token, id) = instance.new_budget(json!({"limit_usd": 1})).await;
        make_stormy(&world, seed);
        let agent = async |at: u32| {
            let copies = join_all([(); 2].map(|()| until_final(&instance, &token, search(&at.to_string())))).await;
            assert_eq!(copies[0].text, copies[1].text);
            let hold = json!({"reservation_id": copies[0].json["reservation_id"]});
            let commit =
                until_final(&instance, &token, wallet_call("commit", with(hold.clone(), "actual_cost_usd", 0.005)));
            let (commit, release) = join(commit, until_final(&instance, &token, wallet_call("release", hold))).await;
            assert_eq!(commit.status + release.status, 200 + 409);
            until_final(&instance, OPERATOR_KEY, wallet_call("update", json!({"budget_id": id, "limit_usd": 1 + at})))
                .await;
            let usd = until_final(&instance, &token, wallet_call("get", json!({}))).await.json["result"]["usd"].take();
            let [limit, spent, reserved, remaining] = ["limit", "spent", "reserved", "remaining"]
                .map(|part| usd[part].as_str().unwrap().parse::<Amount>().unwrap());
            assert_eq!(spent + reserved + remaining, limit);
            u64::from(commit.status == 200)
        };
        let commits: u64 = join_all((0..15).map(agent)).await.into_iter().sum();
        world.break_calls([]);
        assert_eq!(
            instance.balance(&token, "usd").await[..2],
            [Amount::from_nanos(5_000_000).times(commits).to_string(), "0".into()]
        );
        wait(10).await;
        instance.assert_books_agree(&id).await;
    }
}

/// Nobody retries here, so requests end at any step, and some writes land after their caller has gone.
#[tokio::test(start_paused = true)]
async fn the_log_adds_up_to_the_meters_whatever_is_cut_short() {
    for seed in 0..6 {
        let world = World::free();
        let (token, id) = world.instance().new_budget(json!({"limit_usd": 1, "limit_credits": 1})).await;
        let mut random = fastrand::Rng::with_seed(seed);
        world.inject(move |call| match random.u8(..24) {
            0..=2 => Some(Fault::conflict(call)),
            3 => Some(Fault::LoseReply),
            4 => Some(Fault::LandLate(random.u64(1..20))),
            5 => Some(Fault::DieBefore),
            6 => Some(Fault::DieAfter),
            _ => None,
        });
        let send = async |token: &str, call: Value| {
            let answer = timeout(Duration::from_secs(29), world.instance().invoke(token, &call)).await;
            answer.map(|answer| answer.json).unwrap_or_default()
        };
        let agent = async |at: u32| {
            send(&token, upload(&format!("charge {at}"))).await;
            let call = reserve(&at.to_string(), json!({"amount_usd": 0.07, "label": "model"}));
            let hold = json!({"budget_id": id, "reservation_id": send(&token, call).await["reservation_id"]});
            let commit = wallet_call("commit", with(hold.clone(), "actual_cost_usd", f64::from(at) / 200.0));
            join(send(&token, commit), send(OPERATOR_KEY, wallet_call("release", hold))).await;
            send(OPERATOR_KEY, wallet_call("update", json!({"budget_id": id, "limit_usd": 1 + at % 3}))).await;
        };
        join_all((0..24).map(agent)).await;
        world.break_calls([]);
        wait(20).await;
        let instance = world.instance();
        instance.assert_books_agree(&id).await;
        let kinds = column(&instance.log(&id).await, "kind").to_string();
        assert!(["charge", "hold", "commit", "release", "update"].iter().all(|kind| kinds.contains(kind)), "{kinds}");
    }
}

#[tokio::test(start_paused = true)]
async fn more_calls_than_the_store_can_take_are_turned_away_with_nothing_taken() {
    let instance = World::free().instance();
    let (token, id) = instance.new_budget(json!({"limit_usd": 100})).await;
    let calls = Vec::from_iter((0..2_000).map(|key| search(&key.to_string())));
    let answers = join_all(calls.iter().map(|call| instance.invoke(&token, call))).await;
    let (cleared, refused): (Vec<_>, Vec<_>) = answers.iter().partition(|answer| answer.status == 200);
    assert!(!refused.is_empty());
    assert!(refused.iter().all(|it| it.brief() == "503 overloaded" && it.header("retry-after").is_some()));
    wait(60).await;
    let budget = instance.wallet(OPERATOR_KEY, "get", json!({"budget_id": id})).await.json;
    assert_eq!(budget["result"]["calls"]["used"], cleared.len());
}
