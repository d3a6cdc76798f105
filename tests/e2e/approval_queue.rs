//! What the person who approves is shown and told, and how many calls may wait for them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use axum::http::{Request, Response};
use bytes::Bytes;
use futures_util::future::{BoxFuture, join_all};
use preflight_outside::{Reply, Transport, Unreachable};
use serde_json::{Value, json};

use crate::world::books::*;
use crate::world::client::*;
use crate::world::wire::Wire;
use crate::world::{OPERATOR_KEY, World, wait};

const TOPIC_ARN: &str = "arn:aws:sns:us-east-1:000000000000:approvals";

fn wire_transfer(key: impl ToString) -> Value {
    let params = json!({"amount_usd": 2, "label": "wire", "needs_approval": true, "details": {"iban": "DE02"}});
    with(reserve(&key.to_string(), params), "agent", format!("agent {}", key.to_string()))
}

/// Notes what is published to SNS, once it has failed a number of times.
#[derive(Debug)]
struct Subscriber {
    others: Arc<Wire>,
    failures_left: Mutex<u8>,
    published: Mutex<Vec<HashMap<String, String>>>,
}

impl Transport for Subscriber {
    fn send(&self, request: Request<Bytes>) -> BoxFuture<'_, Reply> {
        if !request.body().starts_with(b"Action=Publish") {
            return self.others.send(request);
        }
        Box::pin(async move {
            let mut failures_left = self.failures_left.lock().unwrap();
            if *failures_left > 0 {
                *failures_left -= 1;
                return Err(Unreachable("cannot connect"));
            }
            self.published.lock().unwrap().push(url::form_urlencoded::parse(request.body()).into_owned().collect());
            let receipt = "<PublishResponse><PublishResult><MessageId>1</MessageId></PublishResult></PublishResponse>";
            Ok(Response::new(receipt.into()))
        })
    }
}

#[tokio::test(start_paused = true)]
async fn a_new_approval_is_published_once_without_its_params_even_after_an_outage() {
    let world = World::new(&[("APPROVAL_TOPIC_ARN", TOPIC_ARN)]);
    let others = Arc::new(Wire::new(world.clone()));
    let sns = Arc::new(Subscriber { others: others.clone(), failures_left: 3.into(), published: Mutex::default() });
    let instance = world.instance_behind(&world.settings, sns.clone(), others);
    let (token, budget_id) = instance.new_budget(json!({"limit_usd": 5, "name": "team"})).await;
    for published in [0, 1, 1] {
        assert_eq!(instance.invoke(&token, &wire_transfer("a")).await.brief(), "409 approval_required");
        assert_eq!(sns.published.lock().unwrap().len(), published);
    }
    assert_eq!(world.log_text().matches("SNS: cannot connect").count(), 1);
    let approval = instance.approvals("pending").await.remove(0);
    let published = sns.published.lock().unwrap().remove(0);
    let expected = json!({
        "approval_id": approval["approval_id"], "budget_id": budget_id, "budget_name": "team",
        "capability_id": "wallet.agent_budget.reserve", "version": "1.0.0", "label": "wire", "agent": "agent a",
        "estimated_cost": {"amount_min": "0", "amount_max": "2", "currency": "USD"},
        "created_at": 1_800_000_000, "expires_at": 1_800_086_400,
    });
    assert_eq!(serde_json::from_str::<Value>(&published["Message"]).unwrap(), expected);
    assert_eq!(published["TopicArn"], TOPIC_ARN);
}

#[tokio::test(start_paused = true)]
async fn a_denied_agent_is_told_who_and_why_and_the_log_keeps_both() {
    let instance = World::free().instance();
    let (token, id) = instance.new_budget(json!({"limit_usd": 5})).await;
    let approval_id = instance.invoke(&token, &wire_transfer("a")).await.json["error"]["approval_id"].take();
    let mut denial = decision(&approval_id, false);
    denial["params"] = with(with(denial["params"].take(), "approver", "Grace"), "reason", "Wrong account.");
    instance.invoke(OPERATOR_KEY, &denial).await;
    for call in [wire_transfer("a"), with(wire_transfer("a"), "approval_id", approval_id)] {
        let error = instance.invoke(&token, &call).await.json["error"].take();
        assert_eq!([&error["code"], &error["message"]], ["approval_denied", "Grace denied this call: Wrong account."]);
    }
    for record in [instance.log(&id).await.remove(0), instance.approvals("denied").await.remove(0)] {
        assert_eq!([&record["approver"], &record["reason"], &record["agent"]], ["Grace", "Wrong account.", "agent a"]);
    }
}

#[tokio::test(start_paused = true)]
async fn approvals_are_listed_oldest_first_until_they_expire() {
    let instance = World::free().instance();
    let (token, _) = instance.new_budget(json!({"limit_usd": 5})).await;
    for key in 0..5 {
        instance.invoke(&token, &wire_transfer(key)).await;
        wait(20_000).await;
    }
    let pending = instance.all("handover.approval.list", "approvals", json!({"limit": 3})).await;
    assert_eq!(column(&pending, "agent"), json!(["agent 1", "agent 2", "agent 3", "agent 4"]));
}

#[tokio::test(start_paused = true)]
async fn a_budget_has_at_most_100_pending_and_a_decision_or_an_expiry_makes_room() {
    let instance = World::free().instance();
    let (token, _) = instance.new_budget(json!({"limit_usd": 5})).await;
    let ask = async |token: &str, key: u16| instance.invoke(token, &wire_transfer(key)).await.brief();
    let answers = join_all((0..120).map(|key| ask(&token, key))).await;
    let count = |brief: &str| answers.iter().filter(|answer| *answer == brief).count();
    assert_eq!((count("409 approval_required"), count("409 too_many_approvals")), (100, 20));
    assert_eq!(join_all((0..120).map(|key| ask(&token, key))).await, answers, "a retry takes no second place");

    let pending = instance.approvals("pending").await;
    assert_eq!(pending.len(), 100);
    assert_eq!(ask(&instance.new_budget(json!({})).await.0, 0).await, "409 approval_required");
    instance.invoke(OPERATOR_KEY, &decision(&pending[0]["approval_id"], true)).await;
    assert_eq!([ask(&token, 200).await, ask(&token, 201).await], ["409 approval_required", "409 too_many_approvals"]);
    wait(86_402).await;
    assert_eq!(ask(&token, 201).await, "409 approval_required");
}
