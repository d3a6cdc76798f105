//! Finding a payment on a chain with five blocks a second, behind an endpoint with limits.

use std::sync::Arc;
use std::time::Duration;

use preflight_outside::Clock;
use serde_json::{Value, json};

use crate::world::buyer::*;
use crate::world::chain::{number, transaction_of};
use crate::world::wire::Fault;
use crate::world::{World, wait};

const HOUR: u64 = 3_600;
const DAY: u64 = 86_400;
const AGES: [u64; 7] = [0, 90, HOUR, 23 * HOUR, 3 * DAY, 17 * DAY, 30 * DAY - 60];

/// A payment that is good for `lifetime` seconds, and lands `delay` seconds after its claim without our knowing.
async fn landed_unseen(world: &Arc<World>, lifetime: u64, delay: u64) -> Value {
    let valid_before = (world.now().as_secs() + lifetime).to_string();
    let payment = edited(world.sign(None), "/payload/authorization/validBefore", valid_before);
    world.leave_unknown(&payment, Fault::LoseRequest).await;
    wait(delay).await;
    world.submit(&payment);
    payment
}

/// Collects the decision in one request, and says how many calls the chain answered for that.
async fn calls_to_collect(world: &Arc<World>, payment: &Value) -> usize {
    let answer = world.instance().pay(payment).await;
    assert_eq!(answer.status, 200, "{}", world.last_line());
    assert_eq!(answer.decoded("payment-response")["transaction"], transaction_of(authorization(payment)));
    world.chain.lock().unwrap().answered_calls
}

#[tokio::test(start_paused = true)]
async fn recovery_takes_under_twenty_calls_at_any_age_however_late_the_transfer_landed() {
    for (lifetime, delay) in [(300, 0), (300, 150), (300, 290), (DAY, 2), (DAY, 7 * HOUR + 11), (DAY, DAY - 10)] {
        for age in AGES {
            let world = World::new(&[]);
            let payment = landed_unseen(&world, lifetime, delay).await;
            wait(age.saturating_sub(delay)).await;
            let calls = calls_to_collect(&world, &payment).await;
            assert!(calls < 20, "{calls} calls, {age} s after a claim whose transfer took {delay} s");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn and_whatever_the_pace_of_blocks_was_or_became() {
    for fast_after in [2, HOUR, 10 * DAY, 100 * DAY] {
        for (age, delay) in AGES.into_iter().flat_map(|age| [(age, 0), (age, 290)]) {
            let world = World::new(&[]);
            world.chain.lock().unwrap().fast_since = world.now().as_secs() + fast_after;
            let payment = landed_unseen(&world, 300, delay).await;
            wait(age.saturating_sub(delay)).await;
            let calls = calls_to_collect(&world, &payment).await;
            assert!(calls < 20, "{calls} calls at the age of {age} s, with fast blocks after {fast_after} s");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn the_hash_of_a_pending_settlement_is_kept_and_spares_the_search() {
    let world = World::new(&[]);
    let payment = world.sign(None);
    world.break_calls([("settle", Fault::Pending(30))]);
    assert_eq!(world.instance().pay(&payment).await.brief(), PENDING);
    assert_eq!(world.instance().payments("").await[0]["transaction"], transaction_of(authorization(&payment)));
    wait(23 * HOUR).await;
    world.take_calls();
    calls_to_collect(&world, &payment).await;
    let calls = world.take_calls().into_iter().filter(|call| call.starts_with("chain"));
    assert_eq!(Vec::from_iter(calls), ["chain eth_chainId", "chain eth_getTransactionReceipt"]);
}

#[tokio::test(start_paused = true)]
async fn a_hash_is_only_a_hint() {
    let world = World::new(&[]);
    let (other, payment) = (world.sign(None), world.sign(None));
    world.submit(&other);
    let reply = json!({"errorReason": "settlement_pending", "transaction": transaction_of(authorization(&other))});
    world.break_calls([("settle", Fault::Answer(500, reply))]);
    assert_eq!(world.instance().pay(&payment).await.brief(), PENDING);
    world.submit(&payment);
    calls_to_collect(&world, &payment).await;
}

#[tokio::test(start_paused = true)]
async fn a_rate_limit_is_waited_out_and_does_not_narrow_the_query() {
    let over_limit = json!({"error": {"code": -32016, "message": "over rate limit"}});
    for fault in [Fault::Answer(429, Value::Null), Fault::Answer(200, over_limit)] {
        let (world, mut faults) = (World::new(&[]), vec![fault; 3]);
        let payment = landed_unseen(&world, 300, 60).await;
        wait(23 * HOUR).await;
        world.inject(move |call| faults.pop_if(|_| call == "chain eth_getLogs"));
        calls_to_collect(&world, &payment).await;
        let calls = world.calls.lock().unwrap();
        let widths = calls.iter().filter(|(name, _)| name == "chain eth_getLogs").map(|(_, request)| {
            let filter = &serde_json::from_slice::<Value>(request.body()).unwrap()["params"][0];
            number(&filter["toBlock"]) - number(&filter["fromBlock"]) + 1
        });
        assert_eq!(Vec::from_iter(widths), [500; 4]);
    }
}

#[tokio::test(start_paused = true)]
async fn an_endpoint_with_narrow_log_queries_or_without_old_state_will_do() {
    for (blocks_a_log_query, blocks_of_state) in [(10, u64::MAX), (500, 128)] {
        let world = World::new(&[]);
        let payment = landed_unseen(&world, 300, 290).await;
        wait(23 * HOUR).await;
        world.chain.lock().unwrap().blocks_a_log_query = blocks_a_log_query;
        world.chain.lock().unwrap().blocks_of_state = blocks_of_state;
        calls_to_collect(&world, &payment).await;
    }
}

#[tokio::test(start_paused = true)]
async fn a_search_that_runs_out_of_time_goes_on_where_it_stopped() {
    for (calls_a_second, blocks_of_state) in [(2, u64::MAX), (10, 128)] {
        let world = World::new(&[]);
        let payment = landed_unseen(&world, DAY, 5 * HOUR).await;
        wait(2 * DAY).await;
        world.chain.lock().unwrap().calls_a_second = calls_a_second;
        world.chain.lock().unwrap().blocks_of_state = blocks_of_state;
        let mut statuses = Vec::new();
        while statuses.len() < 10 && statuses.last() != Some(&200) {
            statuses.push(world.instance().pay(&payment).await.status);
        }
        assert_eq!((statuses[0], statuses.last()), (503, Some(&200)), "{statuses:?}");
        assert!(world.chain.lock().unwrap().throttled_calls > 0);
    }
}

#[tokio::test(start_paused = true)]
async fn a_transfer_in_a_block_dated_long_before_its_claim_is_found() {
    let world = World::new(&[]);
    let payment = world.sign(None);
    world.leave_unknown(&payment, Fault::LoseRequest).await;
    // After an outage, a sequencer fills in the blocks that it missed, under their old timestamps.
    world.chain.lock().unwrap().submit(authorization(&payment), world.now() - Duration::from_secs(2 * HOUR));
    wait(HOUR).await;
    calls_to_collect(&world, &payment).await;
}
