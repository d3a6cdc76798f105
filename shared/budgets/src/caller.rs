//! Who may do what.

use preflight_catalog::Capability;
use preflight_engine::Problem;

use crate::access;
use crate::books::Books;
use crate::budget::Budget;
use crate::declined::{Declined, Reason};
use crate::entry::Role;

pub(crate) enum Caller {
    Operator,
    Agent(Box<Budget>),
}

#[derive(Clone, Copy)]
pub(crate) enum Operation {
    Create,
    List,
    ListApprovals,
    Decide,
    On(BudgetOperation),
}

/// An operation on one budget: an agent's own, or the one that the operator names.
#[derive(Clone, Copy)]
pub(crate) enum BudgetOperation {
    Update,
    Revoke,
    Rotate,
    Get,
    Check,
    Holds,
    Log,
    Commit,
    Release,
}

impl Operation {
    fn of(capability: &Capability) -> Option<Self> {
        Some(match capability.capability_id.as_str() {
            "wallet.agent_budget.create" => Self::Create,
            "wallet.agent_budget.list" => Self::List,
            "wallet.agent_budget.update" => Self::On(BudgetOperation::Update),
            "wallet.agent_budget.revoke" => Self::On(BudgetOperation::Revoke),
            "wallet.agent_budget.rotate" => Self::On(BudgetOperation::Rotate),
            "wallet.agent_budget.get" => Self::On(BudgetOperation::Get),
            "wallet.agent_budget.guard.check" => Self::On(BudgetOperation::Check),
            "wallet.agent_budget.holds" => Self::On(BudgetOperation::Holds),
            "wallet.agent_budget.log" => Self::On(BudgetOperation::Log),
            "wallet.agent_budget.commit" => Self::On(BudgetOperation::Commit),
            "wallet.agent_budget.release" => Self::On(BudgetOperation::Release),
            "handover.approval.list" => Self::ListApprovals,
            "handover.approval.decide" => Self::Decide,
            _ => return None,
        })
    }
}

impl Caller {
    /// Clearing a call, which is no operation, is for agents alone.
    pub fn authorize(&self, capability: &Capability) -> Result<Operation, Declined> {
        use BudgetOperation::{Check, Commit, Get, Holds, Log, Release};
        match (self, Operation::of(capability)) {
            (Self::Agent(_), Some(own @ Operation::On(Get | Check | Holds | Log | Commit | Release))) => Ok(own),
            (Self::Agent(_), _) => {
                Err(forbidden("Only the operator may do this.", "Ask the person who runs the service."))
            }
            (Self::Operator, None | Some(Operation::On(Check))) => {
                Err(forbidden("The operator key has no budget.", "Create a budget, and send its token."))
            }
            (Self::Operator, Some(operation)) => Ok(operation),
        }
    }

    pub fn role(&self) -> Role {
        match self {
            Self::Operator => Role::Operator,
            Self::Agent(_) => Role::Agent,
        }
    }

    pub async fn into_budget(self, books: &Books, named: Option<&str>) -> Result<Budget, Declined> {
        match (self, named) {
            (Self::Agent(own), Some(id)) if id != own.id => {
                Err(forbidden("A token reaches only its own budget.", "Leave budget_id out."))
            }
            (Self::Agent(own), _) => Ok(*own),
            (Self::Operator, Some(id)) => access::find(books, id).await,
            (Self::Operator, None) => {
                let message = "The operator has to name a budget.";
                Err(Problem::invalid("/params/budget_id", message, "Send budget_id.").into())
            }
        }
    }
}

fn forbidden(message: &str, hint: &str) -> Declined {
    Problem::new(Reason::Forbidden, message, hint).into()
}
