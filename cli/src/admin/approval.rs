//! `preflight approval`.

use anyhow::Result;
use clap::{Args, Subcommand};
use serde_json::{Value, json};

use super::cells::cell;
use super::service::{Service, ServiceArgs};
use super::times::timestamp;
use crate::terminal;

#[derive(Args)]
pub struct ApprovalArgs {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    service: ServiceArgs,
}

#[derive(Subcommand)]
enum Command {
    /// List the calls that wait, oldest first, with their effects and their cost.
    List {
        /// List those with this status instead.
        #[arg(long, value_parser = ["pending", "approved", "denied", "used"])]
        status: Option<String>,
    },
    /// Let one call go ahead, once, within the next hour.
    Approve(Decision),
    /// Refuse one call.
    Deny(Decision),
}

#[derive(Args)]
struct Decision {
    /// The id that `approval list` shows.
    approval_id: String,
    /// Who decides, for the budget's log. A denied agent is told.
    #[arg(long, value_name = "NAME")]
    approver: Option<String>,
    /// Why, for the budget's log. A denied agent is told.
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
}

impl ApprovalArgs {
    #[tokio::main(flavor = "current_thread")]
    pub async fn run(self) -> Result<()> {
        let service = self.service.connect()?;
        match self.command {
            Command::List { status } => list(&service, status).await,
            Command::Approve(decision) => decision.send(&service, true).await,
            Command::Deny(decision) => decision.send(&service, false).await,
        }
    }
}

async fn list(service: &Service, status: Option<String>) -> Result<()> {
    let approvals =
        service.client.pages("handover.approval.list", "approvals", json!({"status": status})).all().await?;
    service.print(&json!({"approvals": approvals}), || match approvals.as_slice() {
        [] => terminal::print("There are none."),
        approvals => approvals.iter().try_for_each(show),
    })
}

impl Decision {
    async fn send(self, service: &Service, approve: bool) -> Result<()> {
        let approval = service.client.operate("handover.approval.decide", &self.params(approve)).await?;
        service.print(&approval, || show(&approval))
    }

    /// What was not given is left out, since a service of release 0.1.0 refuses even a null for it.
    fn params(self, approve: bool) -> Value {
        let mut params = json!({"approval_id": self.approval_id, "approve": approve});
        for (name, text) in [("approver", self.approver), ("reason", self.reason)] {
            if let Some(text) = text {
                params[name] = text.into();
            }
        }
        params
    }
}

/// The params are shown whole, since they are what the person is approving.
fn show(approval: &Value) -> Result<()> {
    let field = |name: &str| Some(&approval[name]).filter(|value| !value.is_null());
    let text = |name| field(name).map(cell);
    let cost = field("estimated_cost").map(|it| format!("up to {} {}", cell(&it["amount_max"]), cell(&it["currency"])));
    let facts = [
        ("status", text("status")),
        ("asked at", approval["created_at"].as_u64().map(timestamp)),
        ("budget", text("budget_id")),
        ("budget name", text("budget_name")),
        ("agent", text("agent")),
        ("tool", text("label").or(text("capability_id"))),
        ("params", text("params")),
        ("cost", cost.or(Some("free".to_owned()))),
    ];
    let effects = approval["effects"].as_array().into_iter().flatten();
    let effects = effects.map(|effect| ("effect", Some(cell(&effect["description"]))));
    let decision = [("approver", text("approver")), ("reason", text("reason"))];
    let lines = facts.into_iter().chain(effects).chain(decision);
    let lines = lines.filter_map(|(label, text)| Some([label.to_owned(), text?]));
    terminal::print_table(["approval", &terminal::printable(&cell(&approval["approval_id"]))], lines)?;
    terminal::print("")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_plain_decision_has_only_the_params_that_an_older_service_knows() {
        let decision = Decision { approval_id: "a".to_owned(), approver: None, reason: None };
        assert_eq!(decision.params(true), json!({"approval_id": "a", "approve": true}));
    }
}
