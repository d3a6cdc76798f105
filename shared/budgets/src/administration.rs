//! The operator's changes to a budget's limits, its name and its life.

use preflight_store::{AttributeValue, StoreError, Write};
use serde_json::Value;

use crate::books::{Books, ROUNDS};
use crate::budget::Budget;
use crate::declined::Declined;
use crate::entry::{Entry, Kind, Limits, Role};
use crate::meter::{Unit, nanos};
use crate::params::Params;
use crate::update::Update;
use crate::{access, journal};

/// Moves each remainder by the change in its limit, so that debits made meanwhile are kept.
pub(crate) async fn update(
    books: &Books,
    budget: Budget,
    params: Params<'_>,
    agent: Option<&str>,
) -> Result<Value, Declined> {
    change(books, budget, |budget| {
        let name = params.text("name").filter(|name| Some(*name) != budget.budget_name.as_deref());
        let new_limit =
            |unit: Unit| params.amount(unit.limit_param()).filter(|new| Some(*new) != budget.meter(unit).limit);
        let limits = Limits::of(new_limit);
        if name.is_none() && limits.is_none() {
            return Ok(Vec::new());
        }
        let (mut update, entry) = (Update::default(), Entry::new(Kind::Update, Role::Operator, agent, books.now())?);
        // It names the update that it follows, so that a write which lands late cannot undo a later one.
        update.require("last_update", budget.last_update.clone().map(AttributeValue::S));
        update.set("last_update", AttributeValue::S(entry.entry_id.clone()));
        if let Some(name) = name {
            update.set("budget_name", AttributeValue::S(name.to_owned()));
        }
        for unit in Unit::ALL {
            let (old, Some(new)) = (budget.meter(unit).limit, new_limit(unit)) else { continue };
            update.set(&unit.attribute("limit"), nanos(new));
            update.add(&unit.attribute("left"), new - old.unwrap_or_default());
        }
        journal::post(&budget.id, &Entry { limits, name: name.map(str::to_owned), ..entry }, update)
    })
    .await
}

pub(crate) async fn revoke(books: &Books, budget: Budget, agent: Option<&str>) -> Result<Value, Declined> {
    change(books, budget, |budget| {
        if budget.revoked {
            return Ok(Vec::new());
        }
        let mut update = Update::default();
        update.require("revoked", Some(AttributeValue::Bool(false)));
        update.set("revoked", AttributeValue::Bool(true));
        journal::post(&budget.id, &Entry::new(Kind::Revoke, Role::Operator, agent, books.now())?, update)
    })
    .await
}

/// Makes the writes that the budget still needs, and returns it as it then is.
async fn change(
    books: &Books,
    mut budget: Budget,
    needed: impl Fn(&Budget) -> Result<Vec<Write>, StoreError>,
) -> Result<Value, Declined> {
    for _ in 0..ROUNDS {
        let writes = needed(&budget)?;
        if writes.is_empty() {
            return Ok(budget.to_json());
        }
        let has_landed = books.try_write(&writes).await?;
        budget = access::find(books, &budget.id).await?;
        if has_landed {
            return Ok(budget.to_json());
        }
    }
    Err(StoreError::Contended.into())
}
