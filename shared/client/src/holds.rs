//! An agent's side of a budget: hold an amount, then commit what the call cost or give it back.

use preflight_catalog::{Currency, Taken};
use preflight_outside::{NoRandomness, random_hex};
use serde_json::{Value, json};

use crate::{Client, ClientError};

/// A request to hold an amount for one call. However often it is sent, it takes one hold.
#[derive(Clone, Debug)]
pub struct Reserve {
    params: Value,
    idempotency_key: String,
    approval_id: Option<String>,
}

impl Reserve {
    /// A new call. The label says what it is for, such as the tool's name.
    pub fn new(amount: Taken, label: &str) -> Result<Self, NoRandomness> {
        let params = json!({field("amount", amount): amount.amount.0, "label": label});
        Ok(Self { params, idempotency_key: random_hex(16)?, approval_id: None })
    }

    /// Makes the call wait for a person, who is shown the details.
    pub fn needing_approval(mut self, details: Value) -> Self {
        self.params["needs_approval"] = true.into();
        self.params["details"] = details;
        self
    }

    /// The same call under a key of the caller's own. Calls with one key and equal params share their approval.
    pub fn with_key(self, idempotency_key: String) -> Self {
        Self { idempotency_key, ..self }
    }

    /// The same call, with the id that its `approval_required` refusal gave.
    pub fn with_approval(self, approval_id: &str) -> Self {
        Self { approval_id: Some(approval_id.to_owned()), ..self }
    }
}

impl Client {
    /// Takes a hold, and returns its id.
    pub async fn reserve(&self, reserve: &Reserve) -> Result<String, ClientError> {
        let request = json!({
            "capability_id": "wallet.agent_budget.reserve",
            "params": reserve.params,
            "idempotency_key": reserve.idempotency_key,
            "approval_id": reserve.approval_id,
        });
        let answer = self.invoke(&request).await?;
        answer["reservation_id"].as_str().map(str::to_owned).ok_or_else(|| self.foreign(200))
    }

    /// Settles a hold at what its call cost.
    pub async fn commit(&self, reservation_id: &str, cost: Taken) -> Result<(), ClientError> {
        let params = json!({"reservation_id": reservation_id, field("actual_cost", cost): cost.amount.0});
        self.operate("wallet.agent_budget.commit", &params).await.map(drop)
    }

    /// Gives a hold back.
    pub async fn release(&self, reservation_id: &str) -> Result<(), ClientError> {
        self.operate("wallet.agent_budget.release", &json!({"reservation_id": reservation_id})).await.map(drop)
    }
}

fn field(prefix: &str, amount: Taken) -> String {
    match amount.currency {
        Currency::Usd => format!("{prefix}_usd"),
        Currency::Credits => format!("{prefix}_credits"),
    }
}
