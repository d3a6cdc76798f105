//! Payments when nothing outside goes wrong, and when a buyer or a setting does.

use base64::prelude::*;
use futures_util::future::join_all;
use preflight_outside::Clock;
use serde_json::{Value, json};

use crate::world::buyer::*;
use crate::world::chain::FORGED;
use crate::world::client::with;
use crate::world::wire::Fault;
use crate::world::{PAY_TO, World, wait};

const OTHER_ADDRESS: &str = "0x2222222222222222222222222222222222222222";

#[tokio::test(start_paused = true)]
async fn the_challenge_names_the_terms_whatever_the_body_and_makes_no_call() {
    let world = World::new(&[]);
    let answer = world.instance().send(PAID_ROUTE, &[("host", "localhost:8402")], "not json").await;
    let challenge = answer.decoded("payment-required");
    assert_eq!((answer.brief().as_str(), answer.header("cache-control")), ("402 payment_required", Some("no-store")));
    assert_eq!(challenge["resource"]["url"], "http://localhost:8402/v0.2/preflight/tool-call");
    let terms = json!({
        "scheme": "exact", "network": "eip155:8453", "amount": "2000", "payTo": PAY_TO, "maxTimeoutSeconds": 300,
        "asset": "0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913", "extra": {"name": "USD Coin", "version": "2"},
    });
    assert_eq!(challenge["accepts"], json!([terms]));
    assert!(answer.header("payment-required").unwrap().len() < 2_500);
    assert!(world.take_calls().is_empty());
    let example = &challenge["extensions"]["bazaar"]["info"]["input"]["body"];
    assert_eq!(world.instance().pay_for(example, &world.sign(None)).await.json["decision"], "allow");
}

#[tokio::test(start_paused = true)]
async fn the_test_network_has_its_own_token_and_a_version_1_client_is_told_so() {
    let world = World::new(&[("PAYMENT_NETWORK", "eip155:84532"), ("PRICE_USD", " $0.01 ")]);
    let answer = world.instance().send(PAID_ROUTE, &[("x-payment", "e30=")], "{}").await;
    let terms = &answer.decoded("payment-required")["accepts"][0];
    assert_eq!(
        [&terms["asset"], &terms["amount"], &terms["extra"]["name"]],
        ["0x036CbD53842c5426634e7929541eC2318f3dCF7e", "10000", "USDC"]
    );
    assert!(answer.status == 402 && answer.text.contains("version 1"));
}

#[tokio::test(start_paused = true)]
async fn incomplete_settings_close_the_route_and_the_log_names_the_setting() {
    for (name, value, blamed) in [
        ("PAY_TO", "", "PAY_TO"),
        ("PAY_TO", "0x036CbD53842c5426634e7929541eC2318f3dCF7f", "PAY_TO"),
        ("PAY_TO", "0x0000000000000000000000000000000000000000", "PAY_TO"),
        ("FACILITATOR_URL", "facilitator.test", "FACILITATOR_URL"),
        ("FACILITATOR_URL", "https://api.cdp.coinbase.com/platform/v2/x402", "CDP_SECRET_ARN"),
        ("SETTLEMENT_TABLE", "", "SETTLEMENT_TABLE"),
        ("PAYMENT_MODE", "of", "PAYMENT_MODE"),
        ("PAYMENT_NETWORK", "eip155:1", "PAYMENT_NETWORK"),
        ("PRICE_USD", "0", "PRICE_USD"),
        ("PRICE_USD", "0.0000015", "PRICE_USD"),
    ] {
        let world = World::new(&[(name, value)]);
        assert_eq!(world.instance().pay(&world.sign(None)).await.brief(), "503 payment_unavailable", "{name}={value}");
        assert!(world.log_text().contains(blamed) && world.take_calls().is_empty(), "{name}={value}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_fresh_payment_makes_three_table_calls_and_its_replay_one() {
    let world = World::new(&[]);
    for _ in 0..2 {
        let payment = world.sign(None);
        let first = world.instance().pay(&payment).await;
        assert_eq!(
            world.take_calls(),
            ["table BatchGetItem", "verify", "table TransactWriteItems", "settle", "table TransactWriteItems"]
        );
        assert_eq!((first.json["decision"].as_str(), first.header("idempotent-replayed")), (Some("allow"), None));
        assert_eq!(first.decoded("payment-response")["network"], "eip155:8453");
        wait(86_000).await;
        let replay = world.instance().pay(&payment).await;
        assert_eq!(world.take_calls(), ["table BatchGetItem"]);
        assert_eq!((&replay.text, replay.header("payment-response")), (&first.text, first.header("payment-response")));
        assert_eq!(replay.header("idempotent-replayed"), Some("true"));
    }
    assert_eq!(world.transfers(), 2, "without an id, a new signature for a paid request is a new purchase");
}

#[tokio::test(start_paused = true)]
async fn a_paid_record_ends_after_a_day_though_the_table_still_has_it() {
    let world = World::new(&[]);
    let payment = world.sign(Some(ID));
    world.instance().pay(&payment).await;
    wait(86_402).await;
    assert_eq!(world.instance().pay(&payment).await.status, 402);
    assert_eq!(world.instance().pay_for(&proposal("other"), &world.sign(Some(ID))).await.status, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn sixty_four_copies_on_several_instances_settle_once() {
    let world = World::over_http().await;
    let (instances, payment) = ([(); 4].map(|()| world.instance()), world.sign(None));
    let answers = join_all(instances.iter().cycle().take(64).map(|instance| instance.pay(&payment))).await;
    let seen = |at: usize| (answers[at].status, &answers[at].text, answers[at].header("payment-response"));
    assert!(answers[0].status == 200 && (0..64).all(|at| seen(at) == seen(0)), "{answers:?}");
    assert_eq!((world.count("settle"), world.transfers()), (1, 1));
}

#[tokio::test(flavor = "multi_thread")]
async fn sixty_four_payments_for_as_many_requests_all_settle() {
    let world = World::over_http().await;
    let instances = [(); 4].map(|()| world.instance());
    let buy = async |at: usize| instances[at % 4].pay_for(&proposal(&at.to_string()), &world.sign(None)).await.status;
    assert_eq!(join_all((0..64).map(buy)).await, [200; 64]);
    assert_eq!((world.count("settle"), world.transfers()), (64, 64));
}

#[tokio::test(start_paused = true)]
async fn signatures_that_race_for_one_purchase_pay_once_and_replay_for_free() {
    for id in [None, Some(ID)] {
        let world = World::new(&[]);
        let (instance, payments) = (world.instance(), [(); 8].map(|()| world.sign(id)));
        for _ in 0..2 {
            world.take_calls();
            assert!(
                join_all(payments.iter().map(|payment| instance.pay(payment)))
                    .await
                    .iter()
                    .all(|answer| answer.status == 200)
            );
        }
        assert_eq!((world.transfers(), world.take_calls()), (1, vec!["table BatchGetItem".to_owned(); 8]));
    }
}

#[tokio::test(start_paused = true)]
async fn another_spelling_is_the_same_payment_and_the_same_request() {
    let world = World::new(&[]);
    let payment = edited(world.sign(None), "/resource/url", "???>>>???>>>");
    let first = world.instance().pay(&payment).await;
    let mut respelt = edited(payment.clone(), "/payload/authorization/value", 2000);
    for pointer in
        ["/payload/signature", "/payload/authorization/nonce", "/payload/authorization/from", "/accepted/asset"]
    {
        let upper = format!("0x{}", payment.pointer(pointer).unwrap().as_str().unwrap()[2..].to_uppercase());
        respelt = edited(respelt, pointer, upper);
    }
    let header = BASE64_URL_SAFE_NO_PAD.encode(format!("{respelt:#}"));
    let again = world
        .instance()
        .send(PAID_ROUTE, &[("payment-signature", &header)], format!("\u{feff}{:#}", proposal("rust")))
        .await;
    assert_eq!((again.status, again.text, world.count("verify")), (200, first.text, 1));
}

#[tokio::test(start_paused = true)]
async fn a_used_payment_or_id_buys_nothing_else_and_reveals_nothing() {
    let world = World::new(&[]);
    let (instance, payment) = (world.instance(), world.sign(Some(ID)));
    instance.pay(&payment).await;
    for answer in [
        instance.pay_for(&proposal("other"), &payment).await,
        instance.pay(&edited(payment.clone(), "/payload/signature", "0x00")).await,
        instance.pay_for(&proposal("other"), &world.sign(Some(ID))).await,
    ] {
        assert_eq!(answer.brief(), "409 payment_already_used");
        assert_eq!([answer.header("payment-required"), answer.header("payment-response")], [None, None]);
    }
    assert_eq!(world.transfers(), 1);
}

#[tokio::test(start_paused = true)]
async fn an_id_is_paid_once_and_belongs_to_its_verified_payer() {
    let world = World::new(&[]);
    let first = world.instance().pay(&world.sign(Some(ID))).await;
    let second = world.instance().pay(&world.sign(Some(ID))).await;
    assert_eq!((second.header("payment-response"), world.transfers()), (first.header("payment-response"), 1));
    assert_eq!(world.instance().pay(&edited(world.sign(Some(ID)), "/payload/signature", FORGED)).await.status, 402);
    world.instance().pay(&edited(world.sign(Some(ID)), "/payload/authorization/from", OTHER_ADDRESS)).await;
    assert_eq!(world.transfers(), 2);
}

#[tokio::test(start_paused = true)]
async fn a_request_that_is_refused_costs_nothing() {
    let world = World::new(&[]);
    let (instance, payment) = (world.instance(), world.sign(None));
    let header = BASE64_STANDARD.encode(payment.to_string());
    let mut permit2 = payment.clone();
    permit2["payload"]["permit2Authorization"] = json!({});
    let answers = [
        (instance.send(PAID_ROUTE, &[("payment-signature", &header)], "{").await, "400 invalid_json"),
        (
            instance.send(PAID_ROUTE, &[("payment-signature", &header)], " ".repeat(65_537)).await,
            "413 payload_too_large",
        ),
        (instance.send(PAID_ROUTE, &[], " ".repeat(65_537)).await, "413 payload_too_large"),
        (instance.send(PAID_ROUTE, &[("payment-signature", "%%")], "{}").await, "400 invalid_payment"),
        (instance.pay_for(&with(proposal("rust"), "runId", ""), &payment).await, "400 validation_error"),
        (instance.pay(&permit2).await, "400 invalid_payment"),
        (instance.pay(&edited(payment.clone(), "/x402Version", 1)).await, "400 invalid_payment"),
        (instance.pay(&world.sign(Some("short"))).await, "400 invalid_payment"),
        (instance.send("GET /v0.2/preflight/tool-call", &[], "").await, "405 method_not_allowed"),
    ];
    for (answer, expected) in answers {
        assert_eq!((answer.brief().as_str(), answer.header("cache-control")), (expected, Some("no-store")));
    }
    assert_eq!(world.take_calls(), ["table BatchGetItem"]);
    assert_eq!(instance.pay(&payment).await.status, 200, "the payment is still good");
}

#[tokio::test(start_paused = true)]
async fn other_terms_never_reach_the_facilitator() {
    let world = World::new(&[]);
    let too_late = (world.now().as_secs() + 86_500).to_string();
    for (pointer, value) in [
        ("/accepted/scheme", "upto"),
        ("/accepted/network", "eip155:84532"),
        ("/accepted/asset", OTHER_ADDRESS),
        ("/accepted/amount", "1"),
        ("/accepted/payTo", OTHER_ADDRESS),
        ("/payload/authorization/value", "1999"),
        ("/payload/authorization/value", "2001"),
        ("/payload/authorization/to", OTHER_ADDRESS),
        ("/payload/authorization/validBefore", &too_late),
        ("/payload/authorization/validAfter", &too_late),
        ("/payload/authorization/validBefore", &"9".repeat(77)),
    ] {
        let answer = world.instance().pay(&edited(world.sign(None), pointer, value)).await;
        assert!(answer.status == 402 && answer.header("payment-required").is_some(), "{pointer}");
    }
    assert!(world.take_calls().iter().all(|call| call == "table BatchGetItem"));
}

fn sent_to_facilitator(world: &World) -> Vec<Value> {
    let calls = world.calls.lock().unwrap();
    let calls = calls.iter().filter(|(name, _)| name == "verify" || name == "settle");
    calls.map(|(_, request)| serde_json::from_slice(request.body()).unwrap()).collect()
}

#[tokio::test(start_paused = true)]
async fn the_facilitator_gets_our_terms_and_our_listing_whatever_the_buyer_says() {
    let world = World::new(&[("PUBLIC_URL", "https://preflight.example")]);
    let challenge = world.instance().send(PAID_ROUTE, &[], "").await.decoded("payment-required");
    let mut payment = world.sign(Some(ID));
    payment["accepted"]["extra"] = json!({"name": "Forged Coin"});
    payment["resource"] = json!({"url": "https://forged.example", "description": "Forged. ".repeat(100)});
    payment["extensions"]["bazaar"] = json!({"info": {"input": {"method": "Forged"}}});
    assert_eq!(world.instance().pay(&payment).await.status, 200);
    let sent = sent_to_facilitator(&world);
    assert_eq!(sent.len(), 2);
    for request in sent {
        let payload = &request["paymentPayload"];
        assert_eq!([&payload["accepted"], &request["paymentRequirements"]], [&challenge["accepts"][0]; 2]);
        assert_eq!(payload["resource"], challenge["resource"]);
        assert_eq!(payload["extensions"], json!({"bazaar": challenge["extensions"]["bazaar"]}));
        assert!(!request.to_string().to_lowercase().contains("forged"));
    }
}

#[tokio::test(start_paused = true)]
async fn a_host_header_that_a_buyer_chose_lists_nothing() {
    let local = json!("http://localhost:8402/v0.2/preflight/tool-call");
    for (host, url) in [("forged.example", Value::Null), ("localhost:8402", local)] {
        let world = World::new(&[]);
        let header = BASE64_STANDARD.encode(world.sign(None).to_string());
        let headers = [("host", host), ("payment-signature", &header)];
        assert_eq!(world.instance().send(PAID_ROUTE, &headers, proposal("rust").to_string()).await.status, 200);
        assert_eq!(sent_to_facilitator(&world)[1]["paymentPayload"]["resource"]["url"], url);
    }
}

#[tokio::test(start_paused = true)]
async fn a_paid_body_is_judged_as_a_free_one_is() {
    let (paid, free) = (World::new(&[]), World::free());
    let body = proposal("rust").to_string();
    let definition = r#""definition": {"inputSchema": {"properties": {"query": {"maximum": 1e30}}}}"#;
    let wide = |count: usize| edited(proposal("rust"), "/tool/request/query", vec![0; count]).to_string();
    for (body, status) in [
        (body.replace("\"rust\"", "[1e-2, -0.0, 18446744073709551615, -5, 1e300, null, true, \"\\u00e9\"]"), 200),
        (body.replace("\"query\"", "\"query\": 1, \"query\""), 200),
        (body.replace("\"remainingUsd\"", "\"remainingUsd\": 0, \"remainingUsd\""), 400),
        (body.replace("remainingUsd", "remainingUds"), 400),
        (body.replace("{\"remainingUsd\":1}", "[1]"), 400),
        (format!("{}{}", "[".repeat(200), "]".repeat(200)), 400),
        (body.replace("\"request\"", &format!("{definition}, \"request\"")).replace("\"rust\"", &"9".repeat(30)), 200),
        (wide(9_980), 200),
        (wide(10_000), 400),
    ] {
        let header = BASE64_STANDARD.encode(paid.sign(None).to_string());
        let answer = paid.instance().send(PAID_ROUTE, &[("payment-signature", &header)], body.clone()).await;
        let expected = free.instance().send(PAID_ROUTE, &[], body).await;
        assert_eq!((answer.status, answer.text), (status, expected.text));
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_a_503_and_never_a_free_decision() {
    for call in ["verify", "table", "table TransactWriteItems"] {
        for fault in [Fault::FailBefore, Fault::Hang] {
            let world = World::new(&[]);
            world.break_calls([(call, fault)]);
            let answer = world.instance().pay(&world.sign(None)).await;
            assert_eq!((answer.brief().as_str(), answer.header("retry-after")), ("503 payment_unavailable", Some("2")));
            assert_eq!(world.count("settle"), 0);
        }
    }
}

#[tokio::test(start_paused = true)]
async fn neither_the_log_nor_the_table_holds_a_signature_or_a_request() {
    let world = World::new(&[]);
    let payment = world.sign(Some(ID));
    let signature = &payment["payload"]["signature"].as_str().unwrap()[2..];
    let talkative = json!({"success": false, "errorReason": format!("0x{signature}"), "errorMessage": signature});
    world.break_calls([("settle", Fault::Answer(500, talkative))]);
    let pending = world.instance().pay_for(&proposal("private query"), &payment).await;
    world.break_calls([]);
    assert_eq!(world.instance().pay_for(&proposal("private query"), &payment).await.status, 200);
    let items = world.items("settlements");
    let everything = format!("{}{}{}", world.log_text(), json!(items), pending.text);
    assert!(![&signature[..40], "private query", ID].iter().any(|secret| everything.contains(secret)));
    let mut attributes: Vec<_> =
        items.iter().map(|item| item.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")).collect();
    attributes.sort();
    attributes.dedup();
    assert_eq!(
        attributes,
        [
            "amount expires_at format_version is_owed_back network nonce pay_to payer pk scheme sk time transaction",
            "claimed_at expires_at format_version money nonce owner_token payer pk purchase receipt request_hash \
             requirements response settlement signature_hash sk valid_before",
            "expires_at format_version owner_token payment pk request_hash sk standing",
            "expires_at format_version pk sale sk",
        ]
    );
}

#[tokio::test(start_paused = true)]
async fn a_record_of_a_later_format_is_not_taken_for_none() {
    let world = World::new(&[]);
    let payment = world.sign(None);
    world.instance().pay(&payment).await;
    for item in world.items("settlements") {
        world.table_call(
            "PutItem",
            json!({"TableName": "settlements", "Item": with(item, "format_version", json!({"N": "2"}))}),
        );
    }
    assert_eq!(world.instance().pay(&payment).await.brief(), "503 payment_unavailable");
}
