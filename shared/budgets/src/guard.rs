//! The budget guard: a look at whether a cost would fit, which holds nothing.

use preflight_engine::Problem;
use serde_json::{Value, json};

use crate::activity::Activity;
use crate::budget::Budget;
use crate::meter::Unit;
use crate::params::Params;

pub(crate) fn check(budget: &Budget, params: Params<'_>, activity: &mut Activity) -> Result<Value, Problem> {
    let cost = params.cost("estimated_cost")?;
    activity.amount = Some(cost);
    let refusal = budget.covers(Some(cost)).err();
    let left = |unit| budget.meter(unit).limit.and(Some(budget.meter(unit).remaining));
    Ok(json!({
        "allowed": refusal.is_none(),
        "reason": refusal.map(|problem| problem.code),
        "currency": cost.currency,
        "remaining": left(cost.currency.into()).map(|amount| amount.to_string()),
        "calls_remaining": left(Unit::Calls),
    }))
}
