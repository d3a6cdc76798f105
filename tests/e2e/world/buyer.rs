//! Signs payments and buys decisions.

use base64::prelude::*;
use preflight_outside::Clock;
use serde_json::{Value, json};

use super::chain::USDC;
use super::client::{Answer, Instance};
use super::{PAY_TO, World};

pub const PAID_ROUTE: &str = "POST /v0.2/preflight/tool-call";
pub const PAYER: &str = "0xabcdefabcdefabcdefabcdefabcdefabcdefabcd";
pub const ID: &str = "purchase-0123456789";

pub fn proposal(query: &str) -> Value {
    let tool = json!({"provider": "search", "operation": "web_search", "request": {"query": query}, "estimatedExternalCostUsd": 0.01});
    json!({"runId": "run", "stepId": "step", "tool": tool, "budget": {"remainingUsd": 1}})
}

pub fn authorization(payment: &Value) -> &Value {
    &payment["payload"]["authorization"]
}

impl World {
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
