//! What facilitators really answer, and who is told that it is their fault.

use base64::prelude::*;
use futures_util::future::join_all;
use ring::signature::{Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

use crate::world::buyer::*;
use crate::world::wire::Fault;
use crate::world::{World, wait};

const BUYERS: &str = "402 payment_required";
const OURS: &str = "503 payment_unavailable";
const OUR_REASONS: [&str; 6] = [
    "amount_too_low",
    "invalid_bazaar_extension",
    "invalid_exact_evm_failed_to_check_nonce",
    "invalid_exact_evm_failed_to_get_balance",
    "invalid_exact_evm_failed_to_verify_signature",
    "invalid_exact_evm_payload_authorization_to_address_kyt",
];

fn invalid(reason: &str) -> Value {
    json!({"isValid": false, "invalidReason": reason})
}

fn cdp_error(status: u16, kind: &str) -> Fault {
    Fault::Answer(status, json!({"errorType": kind, "errorMessage": "See the documentation."}))
}

#[tokio::test(start_paused = true)]
async fn a_failed_verify_is_blamed_on_whoever_caused_it() {
    let our_reasons = OUR_REASONS.into_iter().chain(["unknown_error", "unexpected_verify_error", "invalid_network"]);
    let cases = [
        (Fault::Answer(200, invalid("invalid_exact_evm_signature")), BUYERS),
        (Fault::Answer(400, invalid("insufficient_funds")), BUYERS),
        (Fault::Answer(400, invalid("invalid_exact_evm_payload_authorization_from_address_kyt")), BUYERS),
        (cdp_error(403, "kyt_risk_detected"), BUYERS),
        (Fault::Answer(200, invalid("invalid_exact_evm_nonce_already_used")), "409 payment_already_used"),
        (Fault::Answer(402, invalid("insufficient_funds")), OURS),
        (cdp_error(400, "invalid_request"), OURS),
        (cdp_error(401, "unauthorized"), OURS),
        (cdp_error(403, "forbidden"), OURS),
        (Fault::Answer(500, json!({"isValid": true})), OURS),
        (Fault::Answer(200, json!({"isValid": "true"})), OURS),
        (Fault::Answer(200, json!({"isValid": true, "payer": format!("0x{}", "2".repeat(40))})), OURS),
    ];
    for (fault, expected) in cases.into_iter().chain(our_reasons.map(|it| (Fault::Answer(400, invalid(it)), OURS))) {
        let world = World::new(&[]);
        world.break_calls([("verify", fault.clone())]);
        let answer = world.instance().pay(&world.sign(None)).await;
        assert_eq!(answer.brief(), expected, "{fault:?}");
        assert_eq!(answer.header("payment-required").is_some(), answer.status == 402);
        assert_eq!(world.last_line()["fault"].is_string(), expected == OURS);
        assert!(world.count("settle") == 0 && world.items("settlements").is_empty());
    }
}

#[tokio::test(start_paused = true)]
async fn a_signature_of_a_length_that_coinbase_will_not_read_is_the_buyers_fault() {
    for signature in ["0x".to_owned(), format!("0x{}", "ab".repeat(64)), format!("0x{}", "ab".repeat(3_000))] {
        let world = World::new(&[]);
        world.break_calls([("verify", cdp_error(400, "invalid_request"))]);
        let answer = world.instance().pay(&edited(world.sign(None), "/payload/signature", signature)).await;
        assert_eq!(answer.decoded("payment-required")["error"], "invalid_exact_evm_payload_signature");
    }
}

#[tokio::test(start_paused = true)]
async fn so_is_a_smart_wallets_wrapper_that_cannot_be_opened() {
    let words = |words: &[u64]| String::from_iter(words.iter().map(|word| format!("{word:064x}")));
    let (whole, torn) = (words(&[0xfac, 96, 160, 1, 0, 1, 0]), words(&[0xfac, 96, 999, 1, 0]));
    for (wrapper, status, verifications) in [(whole, 200, 1), (torn, 402, 0)] {
        let world = World::new(&[]);
        let payment = edited(world.sign(None), "/payload/signature", format!("0x{wrapper}{}", "6492".repeat(16)));
        assert_eq!((world.instance().pay(&payment).await.status, world.count("verify")), (status, verifications));
    }
}

#[tokio::test(start_paused = true)]
async fn a_buyer_whom_settle_declines_is_told_so_and_raises_no_alarm() {
    for (fault, reason) in [
        (cdp_error(403, "kyt_risk_detected"), "kyt_risk_detected"),
        (settle_says("invalid_exact_evm_insufficient_funds").1, "invalid_exact_evm_insufficient_funds"),
    ] {
        let world = World::new(&[]);
        world.break_calls([("settle", fault)]);
        assert_eq!(world.instance().pay(&world.sign(None)).await.decoded("payment-required")["error"], reason);
        assert!(world.last_line()["refusal"] == reason && !world.log_text().contains("Unresolved"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_settle_that_submitted_nothing_is_our_outage_and_the_next_try_goes_through_at_once() {
    let faults = [
        cdp_error(402, "payment_method_required"),
        cdp_error(401, "unauthorized"),
        cdp_error(429, "rate_limit_exceeded"),
        Fault::FailBefore,
        Fault::Redirect(308, "https://elsewhere.test/settle"),
    ];
    for fault in faults.into_iter().chain(OUR_REASONS.map(|reason| settle_says(reason).1)) {
        for signs_afresh in [false, true] {
            let world = World::new(&[]);
            let (instance, payment) = (world.instance(), world.sign(None));
            world.break_calls([("settle", fault.clone())]);
            for answer in join_all((0..3).map(|_| instance.pay(&payment))).await {
                assert_eq!((answer.brief().as_str(), answer.header("payment-required")), (OURS, None), "{fault:?}");
            }
            assert!(!world.log_text().contains("Unresolved"));
            world.break_calls([]);
            let retry = if signs_afresh { world.sign(None) } else { payment };
            assert_eq!((instance.pay(&retry).await.status, world.transfers()), (200, 1), "{fault:?}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn nor_does_a_key_that_lapses_between_verify_and_settle_make_the_buyer_wait() {
    let pair = Ed25519KeyPair::from_seed_unchecked(&[7; 32]).unwrap();
    let key =
        json!({"id": "id", "privateKey": BASE64_STANDARD.encode([&[7; 32], pair.public_key().as_ref()].concat())});
    let secret = ("secret", Fault::Answer(200, json!({"SecretString": key.to_string()})));
    let world = World::new(&[("CDP_SECRET_ARN", "arn:cdp")]);
    let instance = world.instance();
    world.break_calls([secret.clone()]);
    instance.pay_for(&proposal("warm"), &world.sign(None)).await;
    wait(299).await;
    let mut slow_claim = Some(Fault::Hang);
    world.inject(move |call| slow_claim.take_if(|_| call == "table TransactWriteItems"));
    assert_eq!(instance.pay(&world.sign(None)).await.brief(), OURS);
    assert!(world.last_line()["fault"].as_str().unwrap().starts_with("/settle: Secrets Manager"));
    world.break_calls([secret]);
    assert_eq!(instance.pay(&world.sign(None)).await.status, 200);
}

#[tokio::test(start_paused = true)]
async fn nor_does_a_claim_that_landed_without_its_worker_hearing_of_it() {
    let (world, mut lost) = (World::new(&[]), vec![Fault::LoseReply; 3]);
    world.inject(move |call| lost.pop_if(|_| call == "table TransactWriteItems"));
    assert_eq!(world.instance().pay(&world.sign(None)).await.brief(), OURS);
    assert_eq!((world.instance().pay(&world.sign(None)).await.status, world.transfers()), (200, 1));
}

#[tokio::test(start_paused = true)]
async fn a_status_about_our_account_proves_nothing_once_a_transaction_may_be_out() {
    let hash = format!("0x{}", "a".repeat(64));
    for reply in [json!({"errorReason": "settlement_pending"}), json!({"errorType": "forbidden", "transaction": hash})]
    {
        let world = World::new(&[]);
        world.break_calls([("settle", Fault::Answer(429, reply))]);
        assert_eq!(world.instance().pay(&world.sign(None)).await.brief(), PENDING);
    }
    let world = World::new(&[]);
    let payment = world.sign(None);
    world.leave_unknown(&payment, Fault::LandLate(60)).await;
    world.break_calls([("settle", cdp_error(402, "payment_method_required"))]);
    assert_eq!(world.instance().pay(&payment).await.brief(), PENDING);
}

#[tokio::test(start_paused = true)]
async fn each_refusal_is_logged_with_its_reason_and_counted_and_a_challenge_is_not() {
    let world = World::new(&[]);
    let (instance, used) = (world.instance(), world.sign(None));
    instance.send(PAID_ROUTE, &[], "").await;
    instance.pay_for(&proposal("other"), &used).await;
    assert!(!world.log_text().to_lowercase().contains("refus"));
    world.break_calls([("verify", Fault::Answer(400, invalid("insufficient_funds: 0x5191 has 3")))]);
    for (payment, reason) in [
        (world.sign(None), "insufficient_funds"),
        (edited(world.sign(None), "/accepted/amount", "1"), "invalid_amount"),
        (edited(world.sign(None), "/x402Version", 1), "invalid_payload"),
        (used, "payment_already_used"),
    ] {
        instance.pay(&payment).await;
        let line = world.last_line();
        assert_eq!((&line["refusal"], &line["RefusedPayments"]), (&json!(reason), &json!(1)));
        assert!(line["_aws"].to_string().contains("RefusedPayments"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_redirect_within_the_facilitators_site_is_followed_with_the_same_body() {
    for (status, location, expected) in [
        (308, "https://www.facilitator.test/x402/settle", "https://www.facilitator.test/x402/settle"),
        (307, "/v2/settle", "http://facilitator.test/v2/settle"),
    ] {
        let (world, mut redirect) = (World::new(&[]), Some(Fault::Redirect(status, location)));
        world.inject(move |call| redirect.take_if(|_| call == "settle"));
        assert_eq!((world.instance().pay(&world.sign(None)).await.status, world.transfers()), (200, 1));
        let calls = world.calls.lock().unwrap();
        let sent = Vec::from_iter(calls.iter().filter(|(name, _)| name == "settle").map(|(_, request)| request));
        assert_eq!((sent[1].uri().to_string().as_str(), sent[1].body()), (expected, sent[0].body()));
    }
}

#[tokio::test(start_paused = true)]
async fn a_payment_is_not_sent_off_that_site_or_without_tls_or_in_circles() {
    for (status, location, calls) in [
        (308, "https://otherfacilitator.test/verify", 1),
        (308, "https://facilitator.test.example/verify", 1),
        (308, "https://facilitator.test@other.test/verify", 1),
        (307, "http://facilitator.test/verify", 1),
        (302, "/v2/verify", 1),
        (307, "/verify", 4),
    ] {
        let world = World::new(&[("FACILITATOR_URL", "https://facilitator.test")]);
        world.break_calls([("verify", Fault::Redirect(status, location))]);
        assert_eq!(world.instance().pay(&world.sign(None)).await.brief(), OURS);
        assert_eq!(world.count("verify"), calls, "{location}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_authorization_that_runs_out_between_verify_and_settle_is_refused_and_raises_no_alarm() {
    for lag in [0, 2] {
        let (world, mut slow_claim) = (World::new(&[]), Some(Fault::Hang));
        world.chain.lock().unwrap().lag = lag;
        world.inject(move |call| slow_claim.take_if(|_| call == "table TransactWriteItems"));
        let payment = edited(world.sign(None), "/payload/authorization/validBefore", "1800000006");
        let answer = world.instance().pay(&payment).await;
        assert_eq!((answer.brief().as_str(), world.count("settle")), (BUYERS, 1));
        assert!(world.last_line()["refusal"] == "authorization_expired" && !world.log_text().contains("Unresolved"));
    }
}
