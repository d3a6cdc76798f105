//! Settlements that are refused, or whose outcome has to be found on the chain.

use std::sync::Arc;

use futures_util::future::join_all;
use preflight_outside::Clock;
use serde_json::{Value, json};

use crate::world::buyer::*;
use crate::world::chain::transaction_of;
use crate::world::wire::Fault;
use crate::world::{World, wait};

async fn unknown_after(fault: Fault) -> (Arc<World>, Value) {
    let world = World::new(&[]);
    let payment = world.sign(None);
    world.leave_unknown(&payment, fault).await;
    (world, payment)
}

#[tokio::test(start_paused = true)]
async fn a_certain_refusal_invites_a_new_payment_or_the_same_one() {
    for signs_afresh in [false, true] {
        let world = World::new(&[]);
        let (instance, payment) = (world.instance(), world.sign(Some(ID)));
        world.break_calls([settle_says("insufficient_funds")]);
        for answer in join_all((0..8).map(|_| instance.pay(&payment))).await {
            assert_eq!(answer.decoded("payment-required")["error"], "insufficient_funds");
            let receipt = answer.decoded("payment-response");
            assert_eq!((&receipt["success"], &receipt["errorReason"]), (&json!(false), &json!("insufficient_funds")));
        }
        assert_eq!(world.count("settle"), 1);
        world.break_calls([]);
        let retry = if signs_afresh { world.sign(Some(ID)) } else { payment };
        assert_eq!((instance.pay(&retry).await.status, world.transfers()), (200, 1));
    }
}

#[tokio::test(start_paused = true)]
async fn any_other_failure_to_settle_is_unknown() {
    for reason in [
        "settlement_pending",
        "invalid_exact_evm_nonce_already_used",
        "invalid_exact_evm_payload_authorization_valid_before",
        "unknown_error",
        "new_reason",
    ] {
        let world = World::new(&[]);
        world.break_calls([settle_says(reason)]);
        assert_eq!(world.instance().pay(&world.sign(None)).await.brief(), PENDING, "{reason}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_lost_reply_is_resolved_from_the_chain_in_the_same_request() {
    let world = World::new(&[]);
    world.break_calls([("settle", Fault::LoseReply)]);
    let payment = world.sign(None);
    let answer = world.instance().pay(&payment).await;
    assert_eq!(answer.decoded("payment-response")["transaction"], transaction_of(authorization(&payment)));
}

#[tokio::test(start_paused = true)]
async fn a_paid_buyer_is_answered_even_if_the_last_write_fails() {
    let world = World::new(&[]);
    let (payment, mut has_settled) = (world.sign(None), false);
    world.inject(move |call| {
        has_settled |= call == "settle";
        (has_settled && call.starts_with("table")).then_some(Fault::Hang)
    });
    let first = world.instance().pay(&payment).await;
    assert!(first.status == 200 && world.log_text().contains("\"UnresolvedSettlements\":1"));
    world.break_calls([]);
    assert_eq!(world.instance().pay(&payment).await.header("payment-response"), first.header("payment-response"));
}

#[tokio::test(start_paused = true)]
async fn recovery_uses_the_stored_terms_weeks_later() {
    let (world, payment) = unknown_after(Fault::LoseReply).await;
    wait(29 * 86_400).await;
    let repriced = world.settings.clone().with("PRICE_USD", "1").with("PAY_TO", PAYER);
    assert_eq!(world.instance_with(&repriced).pay(&payment).await.status, 200);
    assert_eq!(world.count("verify") + world.count("settle"), 0);
    wait(86_000).await;
    assert_eq!(world.instance().pay(&payment).await.status, 200, "the day runs from when it is recorded as paid");
}

#[tokio::test(start_paused = true)]
async fn a_new_signature_follows_an_unknown_payment_and_is_never_settled() {
    let (world, _) = unknown_after(Fault::LoseReply).await;
    let follower = world.sign(None);
    for _ in 0..2 {
        assert_eq!(world.instance().pay(&follower).await.status, 200);
    }
    assert_eq!((world.count("settle"), world.transfers()), (0, 1));
}

#[tokio::test(start_paused = true)]
async fn a_new_signature_takes_over_only_when_the_chain_itself_is_past_the_old_ones_expiry() {
    let (world, _) = unknown_after(Fault::LoseRequest).await;
    world.chain.lock().unwrap().lag = 100;
    wait(350).await;
    let follower = world.sign(None);
    assert_eq!((world.instance().pay(&follower).await.brief().as_str(), world.count("settle")), (PENDING, 0));
    wait(52).await;
    assert_eq!((world.instance().pay(&follower).await.status, world.transfers()), (200, 1));
}

#[tokio::test(start_paused = true)]
async fn missing_logs_prove_nothing() {
    let (world, payment) = unknown_after(Fault::LoseReply).await;
    world.chain.lock().unwrap().log_lag = 1_000;
    wait(900).await;
    assert_eq!(world.instance().pay(&payment).await.brief(), PENDING);
    wait(102).await;
    assert_eq!(world.instance().pay(&payment).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn a_node_of_another_chain_proves_nothing() {
    let (world, payment) = unknown_after(Fault::LoseRequest).await;
    world.break_calls([("chain eth_chainId", Fault::Answer(200, json!({"result": "0x1"})))]);
    wait(400).await;
    assert_eq!(world.instance().pay(&payment).await.brief(), PENDING);
}

#[tokio::test(start_paused = true)]
async fn a_second_settle_cannot_refuse_what_the_first_may_still_pay() {
    let (world, payment) = unknown_after(Fault::LandLate(60)).await;
    world.break_calls([settle_says("insufficient_funds")]);
    assert_eq!(world.instance().pay(&payment).await.brief(), PENDING);
    wait(60).await;
    assert_eq!((world.instance().pay(&payment).await.status, world.transfers()), (200, 1));
}

#[tokio::test(start_paused = true)]
async fn a_nonce_that_was_cancelled_or_spent_on_something_else_is_refused() {
    for other_use in [None, Some(("to", PAYER)), Some(("value", "1"))] {
        let (world, payment) = unknown_after(Fault::LoseRequest).await;
        let reason = match other_use {
            Some((field, value)) => {
                world.submit(&edited(payment.clone(), &format!("/payload/authorization/{field}"), value));
                "authorization_spent_elsewhere"
            }
            None => {
                world.chain.lock().unwrap().cancel(authorization(&payment), world.now());
                "authorization_canceled"
            }
        };
        assert_eq!(world.instance().pay(&payment).await.decoded("payment-required")["error"], reason);
    }
}

#[tokio::test(start_paused = true)]
async fn a_payment_that_an_onlooker_submits_counts_only_if_we_had_claimed_it() {
    for (is_claimed, expected) in [(true, 200), (false, 409)] {
        let world = World::new(&[]);
        let payment = world.sign(None);
        if is_claimed {
            world.break_calls([settle_says("insufficient_funds")]);
            assert_eq!(world.instance().pay(&payment).await.status, 402);
        }
        world.submit(&payment);
        assert_eq!(world.instance().pay(&payment).await.status, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn a_cancellation_long_after_expiry_is_resolved_without_reading_every_log() {
    let (world, payment) = unknown_after(Fault::LoseRequest).await;
    wait(10 * 86_400).await;
    world.chain.lock().unwrap().cancel(authorization(&payment), world.now());
    assert_eq!(world.instance().pay(&payment).await.status, 402);
    assert!(world.count("chain eth_getLogs") < 5);
}

#[tokio::test(start_paused = true)]
async fn a_purchase_that_shows_before_its_payment_does_is_not_taken_over() {
    let (world, _) = unknown_after(Fault::LoseRequest).await;
    // While a transaction commits, DynamoDB can show one of its items and not yet the other.
    let mut reads = 0;
    world.inject(move |call| {
        reads += usize::from(call == "table BatchGetItem");
        (call == "table BatchGetItem" && reads == 3).then(|| Fault::Answer(200, json!({"Responses": {}})))
    });
    assert_eq!((world.instance().pay(&world.sign(None)).await.brief().as_str(), world.count("settle")), (PENDING, 0));
}

#[tokio::test(start_paused = true)]
async fn a_refusal_frees_its_id_for_another_request() {
    let world = World::new(&[]);
    world.break_calls([settle_says("insufficient_funds")]);
    world.instance().pay(&world.sign(Some(ID))).await;
    world.break_calls([]);
    assert_eq!(world.instance().pay_for(&proposal("other"), &world.sign(Some(ID))).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn a_refused_payment_that_lands_after_all_pays_for_its_id() {
    let world = World::new(&[]);
    let first = world.sign(Some(ID));
    world.break_calls([settle_says("insufficient_funds")]);
    for payment in [&first, &world.sign(Some(ID))] {
        assert_eq!(world.instance().pay(payment).await.status, 402);
    }
    let expiries =
        world.items("settlements").into_iter().map(|item| item["expires_at"]["N"].as_str().unwrap().parse::<u64>());
    assert!(expiries.into_iter().all(|expiry| expiry.unwrap() > world.now().as_secs()), "TTL ignores times long past");
    world.break_calls([]);
    world.submit(&first);
    for payment in [&first, &world.sign(Some(ID))] {
        assert_eq!((world.instance().pay(payment).await.status, world.transfers()), (200, 1));
    }
}
