//! A person's approval of one call. It is bound to a budget and a call, works once, and expires.

use preflight_catalog::{InvokeRequest, Plan};
use preflight_engine::canonical::sha256_hex;
use preflight_engine::{ErrorCode, Problem};
use preflight_store::{Item, Key, StoreError, Write, decode, number};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Wallet;
use crate::clearing::{Call, key_conflict};
use crate::declined::{Declined, Reason};
use crate::params::Params;

const PARTITION: &str = "approval";
const PREFIX: &str = "approval_";
const ID_DIGITS: usize = 24;
const MAX_GENERATIONS: u8 = 10;
const SECONDS_TO_DECIDE: u64 = 86_400;
const SECONDS_TO_USE: u64 = 3_600;

const PENDING: &str = "pending";
const APPROVED: &str = "approved";
const DENIED: &str = "denied";
const USED: &str = "used";

#[derive(Serialize, Deserialize)]
struct Approval {
    #[serde(rename = "sk")]
    id: String,
    budget_id: String,
    call_digest: String,
    decision: String,
    /// What the person is shown, as JSON text, because DynamoDB limits nesting and the range of numbers.
    shown: String,
    created_at: u64,
    expires_at: u64,
}

fn key(approval_id: &str) -> Key {
    Key::new(PARTITION, approval_id)
}

/// The key of the approval that a request names, if it can be one.
pub(crate) fn named_key(request: &InvokeRequest) -> Option<Key> {
    request.approval_id.as_deref().filter(|id| id.len() == PREFIX.len() + ID_DIGITS).map(key)
}

impl Approval {
    fn is_open_for(&self, call: &Call<'_>, now: u64) -> bool {
        self.budget_id == call.budget_id
            && self.call_digest == call.digest.as_str()
            && self.decision != USED
            && now <= self.expires_at
    }

    fn refusal(self) -> Problem<Reason> {
        let (code, message, hint) = match self.decision.as_str() {
            DENIED => (Reason::ApprovalDenied, "A person denied this call.", "Do not make it."),
            APPROVED => {
                (Reason::ApprovalRequired, "A person approved this call.", "Send it again with this approval_id.")
            }
            _ => (
                Reason::ApprovalRequired,
                "A person has to approve this call.",
                "Ask the operator to decide this approval_id, then send the same call again with it.",
            ),
        };
        Problem { approval_id: Some(self.id.into()), ..Problem::new(code, message, hint) }
    }

    fn to_json(&self) -> Value {
        let mut view = json!({
            "approval_id": self.id,
            "budget_id": self.budget_id,
            "status": self.decision,
            "created_at": self.created_at,
            "expires_at": self.expires_at,
        });
        if let (Some(view), Ok(Value::Object(shown))) = (view.as_object_mut(), serde_json::from_str(&self.shown)) {
            view.extend(shown);
        }
        view
    }
}

impl Wallet {
    /// The write that uses up the call's approval, or the refusal that names the approval to wait for.
    pub(crate) async fn use_approval(
        &self,
        call: &Call<'_>,
        plan: &Plan,
        named: Option<Item>,
    ) -> Result<Write, Declined> {
        let named: Option<Approval> = named.map(decode).transpose()?;
        match named.filter(|approval| approval.is_open_for(call, self.now())) {
            Some(approval) if approval.decision == APPROVED => {
                Ok(self.change(&approval.id, APPROVED, USED, approval.expires_at))
            }
            Some(approval) => Err(approval.refusal().into()),
            None => Err(self.ask(call, plan).await?.refusal().into()),
        }
    }

    /// Retries of one call arrive at one id, so that the person is asked once. A spent id leads on to the next.
    async fn ask(&self, call: &Call<'_>, plan: &Plan) -> Result<Approval, Declined> {
        let now = self.now();
        let shown = json!({
            "capability_id": call.capability.capability_id,
            "version": call.capability.version,
            "params": call.request.params,
            "effects": plan.effects,
            "estimated_cost": plan.cost,
        });
        for generation in 0..MAX_GENERATIONS {
            let seed = format!("{generation} {} {} {}", call.budget_id, call.key.sort, call.digest.as_str());
            let approval = Approval {
                id: format!("{PREFIX}{:.ID_DIGITS$}", sha256_hex(seed.as_bytes())),
                budget_id: call.budget_id.to_owned(),
                call_digest: call.digest.as_str().to_owned(),
                decision: PENDING.to_owned(),
                shown: shown.to_string(),
                created_at: now,
                expires_at: now + SECONDS_TO_DECIDE,
            };
            match self.table.write(&[Write::put(&key(&approval.id), &approval, "attribute_not_exists(pk)")?]).await {
                Err(StoreError::ConditionFailed) => {}
                result => return Ok(result.map(|()| approval)?),
            }
            let Some(existing) = self.approval(&approval.id).await? else { continue };
            // If a copy of this call has just used it, the caller gets that copy's answer and nobody is asked.
            if existing.is_open_for(call, now) || self.read_first_answer(call).await?.is_some() {
                return Ok(existing);
            }
        }
        Err(key_conflict("Too many approvals have lapsed under this idempotency_key.").into())
    }

    pub(crate) async fn list_approvals(&self, params: Params<'_>) -> Result<Value, Declined> {
        let page = self.table.page(PARTITION, params.text("cursor"), params.page_size()).await?;
        let approvals = page.items.into_iter().map(decode).collect::<Result<Vec<Approval>, _>>()?;
        let status = params.text("status").unwrap_or(PENDING);
        let listed =
            approvals.iter().filter(|approval| approval.decision == status && self.now() <= approval.expires_at);
        Ok(json!({"approvals": listed.map(Approval::to_json).collect::<Vec<_>>(), "next_cursor": page.next}))
    }

    pub(crate) async fn decide(&self, params: Params<'_>) -> Result<Value, Declined> {
        let id = params.text("approval_id").unwrap_or_default();
        let (wanted, lifetime) =
            if params.0["approve"] == true { (APPROVED, SECONDS_TO_USE) } else { (DENIED, SECONDS_TO_DECIDE) };
        match self.table.write(&[self.change(id, PENDING, wanted, self.now() + lifetime)]).await {
            Err(StoreError::ConditionFailed) => {}
            result => result?,
        }
        match self.approval(id).await?.filter(|approval| self.now() <= approval.expires_at) {
            Some(approval) if approval.decision == wanted || (approval.decision == USED && wanted == APPROVED) => {
                Ok(approval.to_json())
            }
            Some(approval) => {
                let message = format!("The approval is already {}.", approval.decision);
                Err(Problem::new(Reason::AlreadySettled, message, "An approval is decided once.").into())
            }
            None => {
                let (message, hint) =
                    ("There is no such approval, or it has expired.", "handover.approval.list shows those that wait.");
                Err(Problem::new(ErrorCode::NotFound, message, hint).at("/params/approval_id").into())
            }
        }
    }

    fn change(&self, id: &str, from: &str, to: &str, expires_at: u64) -> Write {
        Write::update(&key(id), "SET decision = :to, expires_at = :expiry", "decision = :from AND expires_at >= :now")
            .bind_text(":from", from)
            .bind_text(":to", to)
            .bind(":expiry", number(expires_at))
            .bind(":now", number(self.now()))
    }

    async fn approval(&self, id: &str) -> Result<Option<Approval>, StoreError> {
        self.table.read_one(&key(id)).await?.map(decode).transpose()
    }
}
