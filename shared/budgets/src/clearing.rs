//! Clears one call: its key, its approval, its hold, its debit and its entry in the log are one transaction.

use preflight_catalog::{Invoked, Taken};
use preflight_engine::Amount;
use preflight_store::{Item, StoreError, Topic, Write};

use crate::activity::Activity;
use crate::asking::Asking;
use crate::books::{Books, ROUNDS};
use crate::budget::{self, Budget};
use crate::call::{Call, Terms};
use crate::declined::Declined;
use crate::entry::{Entry, Kind, Movement, Role};
use crate::hold::{self, Hold};
use crate::meter::{ONE_CALL, Unit};
use crate::token::AgentToken;
use crate::update::Update;
use crate::{access, approval, clearance, journal};

pub(crate) struct Clearing<'a> {
    pub books: &'a Books,
    pub topic: Option<&'a Topic>,
    pub token: &'a AgentToken,
    pub call: Call<'a>,
}

impl Clearing<'_> {
    pub async fn carry_out(&self, activity: &mut Activity) -> Result<Invoked, Declined> {
        let Self { books, token, call, .. } = self;
        let (budget_key, approval_key) = (budget::key(call.budget_id), approval::named_key(call.request));
        for _ in 0..ROUNDS {
            let keys = [Some(&budget_key), Some(&call.key), approval_key.as_ref()];
            let [budget, clearance, approval] = books.table.read(keys).await?;
            let budget = access::authenticate(books, token, budget).await?;
            activity.budget_id = Some(budget.id.clone());
            if let Some(answer) = clearance::first_answer(books, call, clearance).await? {
                return Ok(replayed(answer, activity));
            }
            let terms = call.terms(books.now())?;
            activity.amount = terms.cost();
            match self.prepare(&terms, &budget, approval, activity).await {
                Ok((answer, writes)) => {
                    if books.try_write(&writes).await? {
                        return Ok(answer);
                    }
                }
                // A batch read is no snapshot: what looks spent may have been spent by a copy of this very call.
                Err(refusal) => {
                    let answer = clearance::read_first_answer(books, call).await?.ok_or(refusal)?;
                    return Ok(replayed(answer, activity));
                }
            }
        }
        Err(StoreError::Contended.into())
    }

    /// The answer, and the transaction that makes it true.
    async fn prepare(
        &self,
        terms: &Terms<'_>,
        budget: &Budget,
        named_approval: Option<Item>,
        activity: &mut Activity,
    ) -> Result<(Invoked, Vec<Write>), Declined> {
        let Self { books, topic, call, .. } = self;
        let (mut writes, now) = (Vec::new(), books.now());
        let mut entry = Entry::new(Kind::Charge, Role::Agent, call.request.agent.as_deref(), now)?;
        entry.label = Some(terms.label.to_owned());
        entry.changes.calls = 1;
        if terms.plan.needs_approval {
            let asking = Asking { books, topic: *topic, budget, call, terms };
            let approval = Box::pin(asking.approval(named_approval, activity)).await?;
            writes.extend(approval.use_up(now)?);
            entry.approval_id = Some(approval.id);
        }
        let to_cover = call.cost_to_cover(terms, budget);
        budget.covers(to_cover)?;

        let (held, charged) = if terms.is_held { (terms.cost(), None) } else { (None, terms.cost()) };
        if let Some(charged) = charged {
            entry.set_amount(charged);
            *entry.changes.of(charged.currency) = Movement::new(charged.amount.0, Amount::ZERO);
        }
        if let Some(held @ Taken { amount, currency }) = held {
            let (reservation_id, label, agent) = (hold::new_id(now)?, entry.label.clone(), entry.agent.clone());
            let hold = Hold { reservation_id, amount, currency, label, agent, created_at: now.seconds() };
            writes.push(hold.insert(&budget.id)?);
            entry.kind = Kind::Hold;
            entry.reservation_id = Some(hold.reservation_id);
            entry.set_amount(held);
            *entry.changes.of(currency) = Movement::new(Amount::ZERO, amount.0);
        }
        writes.extend(journal::post(&budget.id, &entry, still_covered(budget, to_cover))?);
        let answer = Invoked::Cleared {
            capability_id: call.capability.capability_id.clone(),
            resolved_version: call.capability.version.clone(),
            charged,
            held,
            reservation_id: entry.reservation_id,
        };
        writes.push(clearance::keep(call, answer.clone(), now)?);
        Ok((answer, writes))
    }
}

/// The conditions under which what [`Budget::covers`] found is still true when the write lands.
fn still_covered(budget: &Budget, cost: Option<Taken>) -> Update {
    let mut update = Update::for_token_of(budget);
    match budget.meter(Unit::Calls).limit {
        Some(_) => update.require_at_least(&Unit::Calls.attribute("left"), ONE_CALL),
        None => update.require(&Unit::Calls.attribute("limit"), None),
    }
    if let Some(Taken { amount, currency }) = cost {
        update.require_at_least(&Unit::from(currency).attribute("left"), amount.0);
    }
    update
}

fn replayed(answer: Invoked, activity: &mut Activity) -> Invoked {
    activity.is_replay = true;
    if let Invoked::Cleared { charged, held, .. } = answer {
        activity.amount = charged.or(held);
    }
    answer
}
