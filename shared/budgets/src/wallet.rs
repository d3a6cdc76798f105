//! `invoke`: finds out who is calling, and what they may do.

use std::sync::Arc;

use preflight_catalog::{CallDigest, Capability, Catalog, InvokeRequest, Invoked};
use preflight_engine::canonical::sha256_hex;
use preflight_engine::{Problem, envelope};
use preflight_outside::{BadSetting, Clock, Outside, Settings};
use preflight_store::{Item, Secret, Table};
use serde_json::Value;

use crate::budget::{self, Budget};
use crate::declined::{Declined, Reason};
use crate::guard;
use crate::params::Params;
use crate::token::{AgentToken, unauthorized};

/// A write that loses a race is worked out again from a fresh read, this many times.
pub(crate) const ROUNDS: usize = 5;

/// Every budget of a deployment. Building one makes no call and no client.
pub struct Wallet {
    pub(crate) table: Table,
    pub(crate) operator_key: Secret,
    clock: Arc<dyn Clock>,
}

/// An answer of `invoke`.
pub struct Invocation {
    /// The response body.
    pub answer: Invoked,
    /// Whether an earlier request cleared the call, so that this one took nothing.
    pub is_replay: bool,
}

enum Caller {
    Operator,
    Agent(Box<Budget>),
}

#[derive(Clone, Copy)]
enum Operation {
    Create,
    List,
    Update,
    Revoke,
    Get,
    Check,
    Commit,
    Release,
    ListApprovals,
    Decide,
}

impl Operation {
    fn of(capability: &Capability) -> Option<Self> {
        Some(match capability.capability_id.as_str() {
            "wallet.agent_budget.create" => Self::Create,
            "wallet.agent_budget.list" => Self::List,
            "wallet.agent_budget.update" => Self::Update,
            "wallet.agent_budget.revoke" => Self::Revoke,
            "wallet.agent_budget.get" => Self::Get,
            "wallet.agent_budget.guard.check" => Self::Check,
            "wallet.agent_budget.commit" => Self::Commit,
            "wallet.agent_budget.release" => Self::Release,
            "handover.approval.list" => Self::ListApprovals,
            "handover.approval.decide" => Self::Decide,
            _ => return None,
        })
    }
}

impl Wallet {
    /// Reads `BUDGET_TABLE`, and `OPERATOR_KEY` or `OPERATOR_KEY_SECRET_ARN`.
    pub fn new(settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        let operator_key = match settings.get("OPERATOR_KEY") {
            Some(key) => Secret::given(key),
            None => Secret::stored(settings, "OPERATOR_KEY_SECRET_ARN", outside)?
                .ok_or_else(|| BadSetting::new("OPERATOR_KEY", "not set"))?,
        };
        Ok(Self { table: Table::new(settings, "BUDGET_TABLE", outside)?, operator_key, clock: outside.clock.clone() })
    }

    /// Runs an operation or clears a call, for whoever holds the bearer token.
    pub async fn invoke(&self, bearer: Option<&str>, body: &[u8], catalog: &Catalog) -> Result<Invocation, Declined> {
        let bearer = bearer.ok_or_else(unauthorized)?;
        let token = AgentToken::parse(bearer);
        let call = envelope::read(body).and_then(|request: InvokeRequest| {
            Ok((catalog.describe(request.capability_id.as_str(), request.version.as_deref())?, request))
        });
        // Clearing authenticates with the same read that it needs anyway.
        if let (Some(token), Ok((capability, request))) = (&token, &call)
            && !capability.runs_here()
        {
            return self.clear(token, capability, request).await;
        }
        let caller = match token {
            Some(token) => {
                Caller::Agent(authenticate(&token, self.table.read_one(&budget::key(&token.budget_id)).await?)?.into())
            }
            None if self.is_operator_key(bearer).await? => Caller::Operator,
            None => return Err(unauthorized()),
        };
        let (capability, request) = call?;
        let result = self.operate(&caller, capability, &request).await?;
        Ok(Invocation { answer: Invoked::Completed { result }, is_replay: false })
    }

    /// Who may do what. Params are checked only once the caller is allowed.
    async fn operate(
        &self,
        caller: &Caller,
        capability: &Capability,
        request: &InvokeRequest,
    ) -> Result<Value, Declined> {
        use Caller::{Agent, Operator};
        let params = || Params::checked(capability, &request.params);
        match (caller, Operation::of(capability)) {
            (Operator, Some(Operation::Create)) => {
                let digest = CallDigest::new(capability, &request.params);
                self.create(params()?, &digest, request.idempotency_key.as_ref()).await
            }
            (Operator, Some(Operation::List)) => self.list(params()?).await,
            (Operator, Some(Operation::Update)) => self.update(params()?).await,
            (Operator, Some(Operation::Revoke)) => self.revoke(params()?).await,
            (Operator, Some(Operation::Get)) => Ok(self.named_budget(params()?).await?.to_json()),
            (Operator, Some(Operation::ListApprovals)) => self.list_approvals(params()?).await,
            (Operator, Some(Operation::Decide)) => self.decide(params()?).await,
            (Agent(own), Some(Operation::Get)) => match params()?.text("budget_id") {
                Some(id) if id != own.id => {
                    Err(forbidden("A token reads only its own budget.", "Leave budget_id out."))
                }
                _ => Ok(own.to_json()),
            },
            (Agent(own), Some(Operation::Check)) => Ok(guard::check(own, params()?)?),
            (Agent(own), Some(Operation::Commit)) => {
                let params = params()?;
                self.settle_hold(own, params, Some(params.cost("actual_cost")?)).await
            }
            (Agent(own), Some(Operation::Release)) => self.settle_hold(own, params()?, None).await,
            (Agent(_), _) => Err(forbidden("Only the operator may do this.", "Ask the person who runs the service.")),
            (Operator, _) => Err(forbidden("The operator key has no budget.", "Create a budget, and send its token.")),
        }
    }

    async fn is_operator_key(&self, bearer: &str) -> Result<bool, Declined> {
        Ok(sha256_hex(self.operator_key.reveal().await?.as_bytes()) == sha256_hex(bearer.as_bytes()))
    }

    pub(crate) fn now(&self) -> u64 {
        self.clock.now().as_secs()
    }
}

pub(crate) fn authenticate(token: &AgentToken, stored: Option<Item>) -> Result<Budget, Declined> {
    let budget = stored.map(Budget::from_item).transpose()?;
    budget.filter(|budget| budget.token_hash == token.hash && !budget.revoked).ok_or_else(unauthorized)
}

fn forbidden(message: &str, hint: &str) -> Declined {
    Problem::new(Reason::Forbidden, message, hint).into()
}
