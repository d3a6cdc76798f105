//! `/v1/payments`: what the operator can find out, and for how long.

use futures_util::future::join_all;
use preflight_outside::Clock;
use serde_json::{Value, json};

use crate::world::buyer::*;
use crate::world::chain::transaction_of;
use crate::world::wire::Fault;
use crate::world::{PAY_TO, World, wait};

const DAY: u64 = 86_400;
const OTHER_PAYER: &str = "0x2222222222222222222222222222222222222222";
const ROUTES: [&str; 3] = ["GET /v1/payments", "GET /v1/payments/report", "POST /v1/payments/collect"];

fn nonce_of(payment: &Value) -> &str {
    authorization(payment)["nonce"].as_str().unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_sale_is_found_by_payer_nonce_or_transaction_for_400_days() {
    let world = World::new(&[]);
    let (instance, payment, time) = (world.instance(), world.sign(None), world.now().as_secs());
    instance.pay(&payment).await;
    instance.pay(&edited(world.sign(None), "/payload/authorization/from", OTHER_PAYER)).await;
    let (nonce, transaction) = (nonce_of(&payment), transaction_of(authorization(&payment)));
    let sale = json!({
        "time": time, "status": "paid", "amount_usd": "0.002", "scheme": "exact", "network": "eip155:8453",
        "payer": "0xABcdEFABcdEFabcdEfAbCdefabcdeFABcDEFabCD", "pay_to": PAY_TO,
        "nonce": nonce, "transaction": transaction, "valid_before": null, "reason": null,
    });
    wait(399 * DAY).await;
    let kept = world
        .items("settlements")
        .into_iter()
        .filter(|item| item["expires_at"]["N"].as_str().unwrap().parse::<u64>().unwrap() > world.now().as_secs());
    assert_eq!(kept.count(), 2 * 4, "each sale and its three pointers, and nothing else");
    for query in [format!("payer={PAYER}"), format!("reference={nonce}"), format!("reference={transaction}")] {
        assert_eq!(json!(instance.payments(&query).await), json!([sale]), "{query}");
    }
    assert!(instance.payments(&format!("reference={nonce}&payer={OTHER_PAYER}")).await.is_empty());
    wait(2 * DAY).await;
    assert!(instance.payments("").await.is_empty());
}

#[tokio::test(start_paused = true)]
async fn open_payments_are_listed_with_what_is_known_of_them() {
    let world = World::new(&[]);
    let (instance, refused, unknown) = (world.instance(), world.sign(Some(ID)), world.sign(None));
    instance.pay_for(&proposal("other"), &world.sign(None)).await;
    world.leave_refused(&refused).await;
    world.leave_unknown(&unknown, Fault::LoseRequest).await;
    instance.pay(&world.sign(None)).await;
    assert_eq!(instance.statuses().await, ["following", "paid", "refused", "unknown"]);
    assert_eq!(instance.payments("open=true").await.len(), 3);
    let [found] = &instance.payments(&format!("reference={}", nonce_of(&refused))).await[..] else { panic!() };
    assert_eq!((&found["reason"], &found["valid_before"]), (&json!("insufficient_funds"), &json!(1_800_000_300)));
    let report = instance.as_operator(ROUTES[1], "").await.json;
    assert_eq!(report["unresolved"], json!({"count": 1, "usd": "0.002"}));
    assert_eq!(report["watched"], json!({"count": 2, "usd": "0.004"}));
}

#[tokio::test(start_paused = true)]
async fn the_report_sums_by_day_at_the_price_that_was_paid_and_keeps_test_money_apart() {
    let world = World::new(&[]);
    world.instance().pay(&world.sign(None)).await;
    wait(DAY).await;
    let since = world.now().as_secs();
    let dearer = edited(edited(world.sign(None), "/accepted/amount", "10001"), "/payload/authorization/value", "10001");
    world.instance_with(&world.settings.clone().with("PRICE_USD", "0.010001")).pay(&dearer).await;
    world.instance().pay(&world.sign(None)).await;
    let on_testnet = edited(world.sign(None), "/accepted/network", "eip155:84532");
    let on_testnet = edited(on_testnet, "/accepted/asset", "0x036CbD53842c5426634e7929541eC2318f3dCF7e");
    world.instance_with(&world.settings.clone().with("PAYMENT_NETWORK", "eip155:84532")).pay(&on_testnet).await;
    let day = |day: &str, network: &str, count: u64, usd: &str| {
        let (takings, owed_back) = (json!({"count": count, "usd": usd}), json!({"count": 0, "usd": "0"}));
        json!({"day": day, "network": network, "takings": takings, "owed_back": owed_back})
    };
    let days = [
        day("2027-01-15", "eip155:8453", 1, "0.002"),
        day("2027-01-16", "eip155:8453", 2, "0.012001"),
        day("2027-01-16", "eip155:84532", 1, "0.002"),
    ];
    let instance = world.instance_with(&world.settings.clone().with("PAYMENT_MODE", "off"));
    assert_eq!(instance.as_operator(ROUTES[1], "").await.json["days"], json!(days));
    assert_eq!(instance.as_operator(&format!("{}?since={since}", ROUTES[1]), "").await.json["days"], json!(days[1..]));
}

#[tokio::test(start_paused = true)]
async fn pages_hold_each_payment_once_and_sales_in_order_of_time() {
    let world = World::new(&[]);
    let instance = world.instance();
    for batch in 0..11 {
        let buy = async |at: u32| instance.pay_for(&proposal(&format!("{batch} {at}")), &world.sign(None)).await;
        join_all((0..10).map(buy)).await;
        world.break_calls([settle_says("insufficient_funds")]);
        join_all((10..20).map(buy)).await;
        world.break_calls([]);
        wait(1).await;
    }
    for query in [String::new(), format!("payer={PAYER}")] {
        let payments = instance.payments(&query).await;
        let nonces = std::collections::HashSet::<_>::from_iter(payments.iter().map(|it| it["nonce"].as_str()));
        assert_eq!((payments.len(), nonces.len()), (220, 220));
        assert!(payments[110..].iter().all(|it| it["status"] == "paid"));
        assert!(payments[110..].is_sorted_by_key(|it| it["time"].as_u64()));
    }
    assert_eq!(
        instance.as_operator(ROUTES[1], "").await.json["days"][0]["takings"],
        json!({"count": 110, "usd": "0.22"})
    );
}

#[tokio::test(start_paused = true)]
async fn only_the_operator_key_opens_the_books() {
    let world = World::new(&[]);
    let instance = world.instance();
    let (token, _) = instance.new_budget(json!({"limit_usd": 1})).await;
    world.take_calls();
    for route in ROUTES {
        for key in ["", "Bearer ", "Bearer wrong", &format!("Bearer {token}")] {
            assert_eq!(instance.send(route, &[("authorization", key)], "").await.brief(), "401 unauthorized");
        }
    }
    assert!(world.take_calls().is_empty());
    let closed = World::new(&[("OPERATOR_KEY", "")]).instance();
    for route in ROUTES {
        let answer = instance.as_operator(route, "").await;
        assert_eq!((answer.status, answer.header("cache-control")), (200, Some("no-store")));
        assert_eq!(closed.as_operator(route, "").await.brief(), "503 capability_unavailable");
    }
}

#[tokio::test(start_paused = true)]
async fn a_faulty_request_names_its_field_and_an_outage_is_never_an_empty_list() {
    let world = World::new(&[]);
    let instance = world.instance();
    for (query, pointer) in [
        ("payer=0x12", "/payer"),
        (&format!("reference={PAYER}"), "/reference"),
        ("since=yesterday", "/since"),
        ("since=-1", "/since"),
        ("open=yes", "/open"),
        ("cursor=5", "/cursor"),
        (&format!("cursor=open:{}", "a".repeat(2_000)), "/cursor"),
        ("payers=1", "/payers"),
    ] {
        let answer = instance.as_operator(&format!("GET /v1/payments?{query}"), "").await;
        assert_eq!((answer.status, answer.json["error"]["schema_pointer"].as_str()), (400, Some(pointer)), "{query}");
    }
    assert_eq!(instance.as_operator(ROUTES[2], "{\"rescan\": 1}").await.brief(), "400 validation_error");
    world.break_calls([("table", Fault::FailBefore)]);
    for route in ROUTES {
        assert_eq!(instance.as_operator(route, "").await.brief(), "503 store_unavailable");
    }
}
