//! Clears one call: its key, its approval, its hold and its debit are one transaction.

use preflight_catalog::{CallDigest, Capability, Currency, Decimal, DryRunSupport, InvokeRequest, Invoked, Plan};
use preflight_catalog::{PreflightLevel, Taken};
use preflight_engine::canonical::sha256_hex;
use preflight_engine::{Amount, Problem};
use preflight_outside::random_hex;
use preflight_store::{AttributeValue, Item, Key, StoreError, Write, decode, number};
use serde::{Deserialize, Serialize};

use crate::budget::{self, Budget, ONE_CALL, Unit, nanos};
use crate::declined::{Declined, Reason};
use crate::token::AgentToken;
use crate::wallet::{ROUNDS, authenticate};
use crate::{Invocation, Wallet};
use crate::{approval, reservation};

pub(crate) const REMEMBERED_SECONDS: u64 = 86_400;

/// One call that an agent wants to make.
pub(crate) struct Call<'a> {
    pub budget_id: &'a str,
    pub capability: &'a Capability,
    pub request: &'a InvokeRequest,
    pub digest: CallDigest,
    /// Where the answer to its idempotency key is kept.
    pub key: Key,
}

/// The answer to an idempotency key.
#[derive(Serialize, Deserialize)]
struct Clearance {
    call_digest: String,
    answer: Invoked,
    expires_at: u64,
}

impl Wallet {
    pub(crate) async fn clear(
        &self,
        token: &AgentToken,
        capability: &Capability,
        request: &InvokeRequest,
    ) -> Result<Invocation, Declined> {
        let idempotency_key = request.idempotency_key.as_ref().map_or("", |key| key.as_str());
        let call = Call {
            budget_id: &token.budget_id,
            capability,
            request,
            digest: CallDigest::new(capability, &request.params),
            key: Key::new(format!("key#{}", token.budget_id), sha256_hex(idempotency_key.as_bytes())),
        };
        let (budget_key, approval_key) = (budget::key(call.budget_id), approval::named_key(request));
        for _ in 0..ROUNDS {
            let keys = [Some(&budget_key), Some(&call.key), approval_key.as_ref()];
            let [budget, clearance, approval] = self.table.read(keys).await?;
            let budget = authenticate(token, budget)?;
            if let Some(answer) = self.first_answer(&call, clearance).await? {
                return Ok(answer);
            }
            let plan = self.plan(&call)?;
            let (answer, writes) = match self.prepare(&call, &plan, &budget, approval).await {
                Ok(prepared) => prepared,
                // A batch read is no snapshot: what looks spent may have been spent by a copy of this very call.
                Err(refusal) => {
                    return self.read_first_answer(&call).await?.ok_or(refusal);
                }
            };
            match self.table.write(&writes).await {
                Ok(()) => return Ok(Invocation { answer, is_replay: false }),
                Err(StoreError::ConditionFailed) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Err(StoreError::Contended.into())
    }

    pub(crate) async fn read_first_answer(&self, call: &Call<'_>) -> Result<Option<Invocation>, Declined> {
        self.first_answer(call, self.table.read_one(&call.key).await?).await
    }

    async fn first_answer(&self, call: &Call<'_>, stored: Option<Item>) -> Result<Option<Invocation>, Declined> {
        let clearance: Option<Clearance> = stored.map(decode).transpose()?;
        let Some(clearance) = clearance.filter(|clearance| self.now() <= clearance.expires_at) else { return Ok(None) };
        if clearance.call_digest != call.digest.as_str() {
            return Err(key_conflict("This idempotency_key cleared another capability, version or params.").into());
        }
        if let Invoked::Cleared { reservation_id: Some(id), .. } = &clearance.answer
            && self.is_released(call.budget_id, id).await?
        {
            return Err(key_conflict("The hold that this idempotency_key took has been released.").into());
        }
        Ok(Some(Invocation { answer: clearance.answer, is_replay: true }))
    }

    fn plan(&self, call: &Call<'_>) -> Result<Plan, Declined> {
        let plan = call.capability.plan(&call.request.params)?;
        let proof = call.request.dry_run_audit_id.as_deref();
        let is_proven = proof.is_some_and(|audit_id| call.digest.is_proven_by(audit_id, self.now()));
        if call.capability.dry_run == DryRunSupport::Required && !is_proven {
            let message = "This capability needs a valid dry run of these same params, from the last 15 minutes.";
            let hint = "POST the call to /v1/dry_run, and send its audit_id as dry_run_audit_id.";
            return Err(Problem::new(Reason::DryRunRequired, message, hint).at("/dry_run_audit_id").into());
        }
        if call.request.idempotency_key.is_none() {
            let hint = "Send a new one for each call, and the same one when you retry it.";
            return Err(Problem::invalid("/idempotency_key", "Clearing a call needs an idempotency_key.", hint).into());
        }
        Ok(plan)
    }

    /// The answer, and the transaction that makes it true.
    async fn prepare(
        &self,
        call: &Call<'_>,
        plan: &Plan,
        budget: &Budget,
        approval: Option<Item>,
    ) -> Result<(Invoked, Vec<Write>), Declined> {
        let mut writes = Vec::new();
        if plan.needs_approval {
            writes.push(self.use_approval(call, plan, approval).await?);
        }
        let cost = plan.cost.map(|cost| (cost.currency, cost.amount_max.0));
        budget.covers(cost)?;
        let taken = cost.map(|(currency, amount)| Taken { amount: Decimal(amount), currency });
        let held = taken.filter(|_| call.capability.billing.preflight == PreflightLevel::Reserve);
        let mut reservation_id = None;
        if let Some(held) = held {
            let id = reservation_id.insert(format!("hold_{}", random_hex(12)?));
            writes.push(reservation::hold(call.budget_id, id, held, self.now())?);
        }
        let answer = Invoked::Cleared {
            capability_id: call.capability.capability_id.clone(),
            resolved_version: call.capability.version.clone(),
            charged: taken.filter(|_| held.is_none()),
            held,
            reservation_id,
        };
        let call_digest = call.digest.as_str().to_owned();
        let clearance = Clearance { call_digest, answer, expires_at: self.now() + REMEMBERED_SECONDS };
        let key_is_new = "attribute_not_exists(pk) OR expires_at < :now";
        writes.push(Write::put(&call.key, &clearance, key_is_new)?.bind(":now", number(self.now())));
        writes.push(debit(call.budget_id, cost, if held.is_some() { "reserved" } else { "spent" }));
        Ok((clearance.answer, writes))
    }
}

/// Takes one call, and moves its cost from what remains to what is `spent` or `reserved`.
fn debit(budget_id: &str, cost: Option<(Currency, Amount)>, destination: &str) -> Write {
    let mut update = "SET calls_remaining = calls_remaining - :one, calls_spent = calls_spent + :one".to_owned();
    let mut condition = "revoked = :no AND (attribute_not_exists(calls_limit) OR calls_remaining >= :one)".to_owned();
    if let Some((currency, _)) = cost {
        let p = Unit::from(currency).prefix();
        update += &format!(", {p}_remaining = {p}_remaining - :cost, {p}_{destination} = {p}_{destination} + :cost");
        condition += &format!(" AND {p}_remaining >= :cost");
    }
    let write = Write::update(&budget::key(budget_id), update, condition);
    let write = write.bind(":one", nanos(ONE_CALL)).bind(":no", AttributeValue::Bool(false));
    cost.into_iter().fold(write, |write, (_, amount)| write.bind(":cost", nanos(amount)))
}

pub(crate) fn key_conflict(message: &str) -> Problem<Reason> {
    Problem::new(Reason::IdempotencyConflict, message, "Send a new idempotency_key.").at("/idempotency_key")
}
