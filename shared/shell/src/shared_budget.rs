//! A budget on a running service: a call is reserved before it runs, and settled after.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use preflight_catalog::{Currency, Decimal, Taken};
use preflight_client::{Client, ClientError, Reserve};
use preflight_engine::schema::Document;
use preflight_engine::{Amount, ReasonCode, canonical};
use preflight_guard::{Refusal, Ticket};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tokio_util::task::TaskTracker;

/// The service's limit on a label and on an agent's name.
const MAX_LABEL_CHARS: usize = 200;
/// Even with every byte escaped, this leaves a request within the service's limit.
const MAX_DETAILS_BYTES: usize = 30_000;
const MAX_REMEMBERED_APPROVALS: usize = 1_000;

/// Calls the service from a thread of its own, so that no call waits for another's request.
pub struct SharedBudget {
    service: Arc<Service>,
    runtime: Runtime,
    tasks: TaskTracker,
}

/// What the service is asked to hold for one call.
#[derive(Debug)]
pub struct Reservation {
    tool: String,
    amount: Amount,
    details: Option<Value>,
}

/// Money that the service holds for one call.
#[derive(Debug)]
#[must_use]
pub struct Hold(String);

struct Service {
    client: Client,
    /// Held while settlements are sent, so that a reservation can wait for them.
    sending: tokio::sync::Mutex<()>,
    /// Settlements that the service did not get. Until it does, their holds stay taken.
    unsent: Mutex<Vec<Settlement>>,
    /// For a call that was asked about, the approval to name when it comes again.
    approvals: Mutex<HashMap<String, String>>,
}

struct Settlement {
    hold: Hold,
    cost: Option<Amount>,
}

impl Reservation {
    /// For a call with these `arguments`, in JSON. They leave the process only if a person has to approve them.
    pub fn new(ticket: &Ticket, arguments: &str) -> Self {
        let details = ticket.needs_approval().then(|| details(arguments));
        Self { tool: label(ticket.tool().name()), amount: ticket.held(), details }
    }
}

impl SharedBudget {
    pub(crate) fn new(url: &str, token: &str, agent: Option<&str>) -> Result<Self, String> {
        let client = Client::new(url.parse().map_err(|error| format!("PREFLIGHT_URL: {error}"))?, token);
        let service = Service {
            client: if let Some(agent) = agent { client.as_agent(label(agent)) } else { client },
            sending: Default::default(),
            unsent: Mutex::default(),
            approvals: Mutex::default(),
        };
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build();
        let tasks = TaskTracker::new();
        // It goes on tracking, and only a closed one can be waited for.
        tasks.close();
        Ok(Self { service: service.into(), tasks, runtime: runtime.map_err(|error| error.to_string())? })
    }

    /// Asks for a hold, and calls `then` on another thread.
    pub fn reserve(&self, reservation: Reservation, then: impl FnOnce(Result<Hold, Refusal>) + Send + 'static) {
        let service = self.service.clone();
        self.tasks
            .spawn_on(async move { then(service.reserve(reservation).await.map_err(refusal)) }, self.runtime.handle());
    }

    /// Charges a hold at its call's cost, or gives it back if there is none. It does not wait for the service.
    pub fn settle(&self, hold: Hold, cost: Option<Amount>) {
        lock(&self.service.unsent).push(Settlement { hold, cost });
        let service = self.service.clone();
        self.tasks.spawn_on(async move { service.send_settlements().await }, self.runtime.handle());
    }

    /// Waits until the service has answered everything. The warning names the holds that are left open.
    pub fn flush(&self) -> Option<String> {
        self.runtime.block_on(async {
            self.tasks.wait().await;
            self.service.send_settlements().await;
        });
        let open: Vec<_> = lock(&self.service.unsent).iter().map(|settlement| settlement.hold.0.clone()).collect();
        let advice = "`preflight budget holds` lists them, to commit or release";
        (!open.is_empty())
            .then(|| format!("the service did not answer, so holds stay open: {}. {advice}", open.join(", ")))
    }
}

impl Service {
    async fn reserve(&self, Reservation { tool, amount, details }: Reservation) -> Result<Hold, ClientError> {
        let mut request = Reserve::new(usd(amount), &tool)?;
        let call = details.as_ref().map(|details| canonical::hash(&json!([tool, details])));
        if let Some((details, call)) = details.zip(call.as_ref()) {
            request = request.needing_approval(details);
            if let Some(approval) = lock(&self.approvals).get(call) {
                request = request.with_approval(approval);
            }
        }
        let mut answer = self.client.reserve(&request).await;
        if matches!(&answer, Err(ClientError::Refused(problem)) if problem.code == "budget_exceeded") {
            // This guard's own earlier calls may be about to give money back.
            self.send_settlements().await;
            answer = self.client.reserve(&request).await;
        }
        if let Some(call) = call {
            self.remember_approval(call, &answer);
        }
        answer.map(Hold)
    }

    fn remember_approval(&self, call: String, answer: &Result<String, ClientError>) {
        let mut approvals = lock(&self.approvals);
        match answer {
            Ok(_) => _ = approvals.remove(&call),
            Err(ClientError::Refused(problem)) if let Some(id) = &problem.approval_id => {
                if approvals.len() >= MAX_REMEMBERED_APPROVALS {
                    approvals.clear();
                }
                approvals.insert(call, id.to_string());
            }
            Err(_) => {}
        }
    }

    async fn send_settlements(&self) {
        let _alone = self.sending.lock().await;
        loop {
            let Some(settlement) = lock(&self.unsent).pop() else { return };
            let answer = match settlement.cost {
                Some(cost) => self.client.commit(&settlement.hold.0, usd(cost)).await,
                None => self.client.release(&settlement.hold.0).await,
            };
            // A lasting refusal means that the operator has settled the hold, or has taken this token's rights.
            if answer.is_err_and(|error| error.is_transient()) {
                return lock(&self.unsent).push(settlement);
            }
        }
    }
}

fn refusal(error: ClientError) -> Refusal {
    let ClientError::Refused(problem) = error else {
        let advice = "The shared budget cannot be reached, and this call needs it. Try again later, or tell the user.";
        return Refusal::new(ReasonCode::BudgetExceeded, advice);
    };
    let (reason, advice) = match (problem.code.as_str(), &problem.approval_id) {
        ("approval_required", Some(id)) => (
            ReasonCode::ApprovalRequired,
            format!("Ask the user to run `preflight approval approve {id}`, and then make the same call again."),
        ),
        ("approval_denied", _) => (ReasonCode::ApprovalRequired, problem.hint.to_string()),
        ("too_many_approvals", _) => (ReasonCode::ApprovalRequired, "Tell the user.".into()),
        ("budget_exceeded", _) => {
            (ReasonCode::BudgetExceeded, "Use a cheaper call, or answer with what you have.".into())
        }
        _ => (ReasonCode::BudgetExceeded, "The shared budget did not clear it. Tell the user.".into()),
    };
    Refusal::new(reason, format!("{} {advice}", problem.message))
}

/// The arguments as an approver sees them. An approval is bound to this, so it stands for every digit and byte.
fn details(arguments: &str) -> Value {
    if arguments.len() > MAX_DETAILS_BYTES {
        let start = &arguments[..arguments.floor_char_boundary(MAX_DETAILS_BYTES)];
        return json!({"start": start, "bytes": arguments.len(), "sha256": canonical::sha256_hex(arguments.as_bytes())});
    }
    let parsed = serde_json::from_str(arguments).ok();
    let exact = parsed.filter(|value| !Document::parsed_from(Some(arguments), value, "").may_be_rounded());
    exact.unwrap_or_else(|| arguments.into())
}

fn label(text: &str) -> String {
    if text.is_empty() { "?".into() } else { text.chars().take(MAX_LABEL_CHARS).collect() }
}

fn usd(amount: Amount) -> Taken {
    Taken { amount: Decimal(amount), currency: Currency::Usd }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
