//! Signs payments and buys decisions.

use std::sync::Arc;

use base64::prelude::*;
use preflight_outside::Clock;
use serde_json::{Value, json};

use super::chain::USDC;
use super::client::{Answer, Instance};
use super::wire::Fault;
use super::{PAY_TO, World};

pub const PAID_ROUTE: &str = "POST /v0.2/preflight/tool-call";
pub const PAYER: &str = "0xabcdefabcdefabcdefabcdefabcdefabcdefabcd";
pub const PENDING: &str = "503 settlement_pending";
pub const ID: &str = "purchase-0123456789";

pub fn proposal(query: &str) -> Value {
    let tool = json!({"provider": "search", "operation": "web_search", "request": {"query": query}, "estimatedExternalCostUsd": 0.01});
    json!({"runId": "run", "stepId": "step", "tool": tool, "budget": {"remainingUsd": 1}})
}

pub fn authorization(payment: &Value) -> &Value {
    &payment["payload"]["authorization"]
}

/// The payment with the value at a pointer replaced.
pub fn edited(mut payment: Value, pointer: &str, value: impl Into<Value>) -> Value {
    *payment.pointer_mut(pointer).expect(pointer) = value.into();
    payment
}

/// A `/settle` that fails for a reason, and names no transaction.
pub fn settle_says(reason: &str) -> (&'static str, Fault) {
    ("settle", Fault::Answer(400, json!({"success": false, "errorReason": reason})))
}

impl World {
    /// Submits a payment straight to the chain, as anyone who has seen it can.
    pub fn submit(&self, payment: &Value) {
        self.chain.lock().unwrap().submit(authorization(payment), self.now());
    }

    /// Sends a payment whose `/settle` meets this fault while the chain is out of reach.
    pub async fn leave_unknown(self: &Arc<Self>, payment: &Value, fault: Fault) {
        self.break_calls([("settle", fault), ("chain", Fault::FailBefore)]);
        let answer = self.instance().pay(payment).await;
        assert_eq!((answer.brief().as_str(), answer.header("payment-required")), (PENDING, None));
        assert!(answer.header("retry-after").is_some() && self.log_text().contains("\"UnresolvedSettlements\":1"));
        self.break_calls([]);
        self.take_calls();
    }

    /// Sends a payment that passes `/verify` and that `/settle` refuses.
    pub async fn leave_refused(self: &Arc<Self>, payment: &Value) {
        self.break_calls([settle_says("insufficient_funds")]);
        assert_eq!(self.instance().pay(payment).await.status, 402);
        self.break_calls([]);
        self.take_calls();
    }

    /// The newest line of the log.
    pub fn last_line(&self) -> Value {
        serde_json::from_str(self.log_text().lines().last().unwrap()).unwrap()
    }

    /// A payment with a new nonce, good for five minutes.
    pub fn sign(&self, id: Option<&str>) -> Value {
        let nonce = self.random.lock().unwrap().u128(..);
        let valid_before = (self.now().as_secs() + 300).to_string();
        json!({
            "x402Version": 2,
            "resource": {"url": "http://localhost/v0.2/preflight/tool-call"},
            "accepted": {"scheme": "exact", "network": "eip155:8453", "asset": USDC, "amount": "2000", "payTo": PAY_TO},
            "extensions": {"payment-identifier": {"info": {"required": false, "id": id}}},
            "payload": {
                "signature": format!("0x5191{nonce:0126x}"),
                "authorization": {
                    "from": PAYER, "to": PAY_TO, "value": "2000", "validAfter": "0", "validBefore": valid_before,
                    "nonce": format!("0x{:064x}", !nonce),
                },
            },
        })
    }
}

impl Instance {
    pub async fn pay(&self, payment: &Value) -> Answer {
        self.pay_for(&proposal("rust"), payment).await
    }

    pub async fn pay_for(&self, request: &Value, payment: &Value) -> Answer {
        self.send(
            PAID_ROUTE,
            &[("payment-signature", &BASE64_STANDARD.encode(payment.to_string()))],
            request.to_string(),
        )
        .await
    }
}
