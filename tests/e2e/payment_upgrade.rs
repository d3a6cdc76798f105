//! Payments that release 0.1.0 left, in every state.

use std::sync::Arc;
use std::time::Duration;

use agent_preflight::serve::store::Embedded;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::world::buyer::*;
use crate::world::client::Answer;
use crate::world::{World, wait};

const LANDED: [&str; 5] = ["paid", "paid_again", "paid_with_id", "unknown_landed", "in_flight_landed"];

/// A copy of its data folder, and a chain on which the same authorizations have landed.
struct Released {
    world: Arc<World>,
    payments: Value,
    _folder: TempDir,
}

impl Released {
    fn open(age: u64) -> Self {
        let mut answers: Value = serde_json::from_str(include_str!("../fixtures/0.1.0-payments/answers.json")).unwrap();
        let (folder, written_at) = (TempDir::new().unwrap(), answers["written_at"].as_u64().unwrap());
        let path = folder.path().join("store.sqlite");
        std::fs::write(&path, include_bytes!("../fixtures/0.1.0-payments/store.sqlite")).unwrap();
        let (world, payments) =
            (World::at(written_at + age, Embedded::open(&path).unwrap(), &[]), answers["payments"].take());
        for old in LANDED.map(|name| &payments[name]) {
            let (transaction, time) = (old["transaction"].as_str().unwrap(), Duration::from_secs(written_at));
            world.chain.lock().unwrap().submit_in(transaction, authorization(&old["payment"]), time);
        }
        assert_eq!(answers["balance"], world.chain.lock().unwrap().balance());
        Self { world, payments, _folder: folder }
    }

    async fn resend(&self, name: &str) -> Answer {
        self.world.instance().pay_for(&self.payments[name]["request"], &self.payments[name]["payment"]).await
    }
}

#[tokio::test(start_paused = true)]
async fn its_buyers_collect_before_or_after_the_collector_has_run() {
    for collects_first in [false, true] {
        let old = Released::open(23 * 3_600);
        if collects_first {
            old.world.instance().collect().await;
        }
        for name in ["paid", "paid_again", "paid_with_id", "shares_answer"] {
            let (answer, first) = (old.resend(name).await, &old.payments[name]);
            assert_eq!(
                json!([answer.text, answer.header("payment-response")]),
                json!([first["text"], first["receipt"]])
            );
        }
        for (name, payer) in [
            ("following", "unknown_landed"),
            ("unknown_landed", "unknown_landed"),
            ("in_flight_landed", "in_flight_landed"),
        ] {
            let receipt = old.resend(name).await.decoded("payment-response");
            assert_eq!(receipt["transaction"], old.payments[payer]["transaction"], "{name}");
        }
        for name in ["unknown_unused", "refused"] {
            assert_eq!(old.resend(name).await.status, 402, "{name}");
        }
        assert_eq!((old.world.audit().await.unwrap(), old.world.count("settle")), (vec!["paid".to_owned(); 5], 0));
    }
}

#[tokio::test(start_paused = true)]
async fn one_run_books_what_moved_and_nothing_else_without_prolonging_an_answer() {
    let old = Released::open(600);
    assert_eq!(old.world.audit().await.unwrap(), ["paid"; 5]);
    for name in LANDED {
        let query = format!("reference={}", old.payments[name]["transaction"].as_str().unwrap());
        let sales = old.world.instance().payments(&query).await;
        assert_eq!(sales[0]["nonce"], authorization(&old.payments[name]["payment"])["nonce"]);
    }
    wait(86_000).await;
    assert_eq!([old.resend("paid").await.status, old.resend("shares_answer").await.status], [402; 2]);
}

#[tokio::test(start_paused = true)]
async fn its_authorizations_that_are_still_good_are_settled_or_watched() {
    let old = Released::open(60);
    old.world.instance().collect().await;
    assert_eq!([old.resend("unknown_unused").await.status, old.resend("refused").await.status], [200; 2]);
    old.world.submit(&old.payments["shares_answer"]["payment"]);
    wait(600).await;
    assert_eq!(old.world.audit().await.unwrap(), [vec!["owed_back"], vec!["paid"; 7]].concat());
}

#[tokio::test(start_paused = true)]
async fn the_table_is_scanned_until_old_instances_have_stopped_and_then_only_on_request() {
    let (world, old) = (World::new(&[]), Released::open(0).world.items("settlements"));
    let write_as_old_instance = |state: &str| {
        let item = old.iter().find(|item| item["settlement"]["S"] == state).unwrap();
        world.table_call("PutItem", json!({"TableName": "settlements", "Item": item}));
    };
    let instance = world.instance();
    instance.collect().await;
    write_as_old_instance("refused");
    wait(300).await;
    assert_eq!(instance.collect().await["closed"], 1);
    write_as_old_instance("following");
    world.take_calls();
    assert_eq!((instance.collect().await["closed"].as_u64(), world.count("table Scan")), (Some(0), 0));
    assert_eq!(instance.as_operator("POST /v1/payments/collect", r#"{"rescan": true}"#).await.json["closed"], 1);
}
