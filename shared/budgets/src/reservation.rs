//! Holds. One that is never settled stays taken, because its call probably ran.

use preflight_catalog::{Currency, Decimal, Taken};
use preflight_engine::{Amount, ErrorCode, Problem};
use preflight_store::{Key, StoreError, Write, decode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Wallet;
use crate::budget::{self, Budget, Unit, nanos};
use crate::declined::{Declined, Reason};
use crate::params::Params;
use crate::wallet::ROUNDS;

const SETTLED_SECONDS: u64 = 30 * 86_400;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Reservation {
    held: Taken,
    #[serde(flatten)]
    state: State,
    created_at: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "hold_state", rename_all = "snake_case")]
enum State {
    Held,
    Committed { actual: Decimal },
    Released,
}

/// The key holds the budget's id, so no token can reach another budget's holds.
fn key(budget_id: &str, reservation_id: &str) -> Key {
    Key::new(format!("hold#{budget_id}"), reservation_id)
}

pub(crate) fn hold(budget_id: &str, reservation_id: &str, held: Taken, now: u64) -> Result<Write, StoreError> {
    let reservation = Reservation { held, state: State::Held, created_at: now, expires_at: None };
    Write::put(&key(budget_id, reservation_id), &reservation, "attribute_not_exists(pk)")
}

impl Wallet {
    pub(crate) async fn is_released(&self, budget_id: &str, reservation_id: &str) -> Result<bool, StoreError> {
        Ok(self.reservation(&key(budget_id, reservation_id)).await?.is_some_and(|it| it.state == State::Released))
    }

    /// Commits the hold at an actual cost, or releases it when there is none.
    pub(crate) async fn settle_hold(
        &self,
        budget: &Budget,
        params: Params<'_>,
        cost: Option<(Currency, Amount)>,
    ) -> Result<Value, Declined> {
        let id = params.text("reservation_id").unwrap_or_default();
        let (key, actual) = (key(&budget.id, id), cost.map_or(Amount::ZERO, |(_, amount)| amount));
        let wanted = if cost.is_some() { State::Committed { actual: Decimal(actual) } } else { State::Released };
        for _ in 0..ROUNDS {
            let reservation = self.reservation(&key).await?.ok_or_else(unknown)?;
            let Taken { amount: Decimal(held), currency } = reservation.held;
            if cost.is_some_and(|(given, _)| given != currency) {
                let hint = format!("Send actual_cost_{}.", Unit::from(currency).prefix());
                return Err(Problem::new(Reason::CurrencyMismatch, format!("The hold is in {currency}."), hint).into());
            }
            if reservation.state == State::Held {
                let settled =
                    Reservation { state: wanted, expires_at: Some(self.now() + SETTLED_SECONDS), ..reservation };
                let close = Write::put(&key, &settled, "hold_state = :held")?.bind_text(":held", "held");
                match self.table.write(&[close, rebalance(&budget.id, currency, held, actual)]).await {
                    Err(StoreError::ConditionFailed) => continue,
                    result => result?,
                }
            } else if reservation.state != wanted {
                return Err(already_settled(reservation).into());
            }
            let state = if cost.is_some() { "committed" } else { "released" };
            let charged = Taken { amount: Decimal(actual), currency };
            return Ok(json!({"reservation_id": id, "state": state, "held": reservation.held, "charged": charged}));
        }
        Err(StoreError::Contended.into())
    }

    async fn reservation(&self, key: &Key) -> Result<Option<Reservation>, StoreError> {
        self.table.read_one(key).await?.map(decode).transpose()
    }
}

/// A cost above the hold is recorded in full, even if that leaves less than nothing.
fn rebalance(budget_id: &str, currency: Currency, held: Amount, actual: Amount) -> Write {
    let p = Unit::from(currency).prefix();
    let update = format!(
        "SET {p}_reserved = {p}_reserved - :held, {p}_spent = {p}_spent + :actual, {p}_remaining = {p}_remaining + :unused"
    );
    Write::update(&budget::key(budget_id), update, "attribute_exists(pk)")
        .bind(":held", nanos(held))
        .bind(":actual", nanos(actual))
        .bind(":unused", nanos(held - actual))
}

fn unknown() -> Problem {
    Problem::new(ErrorCode::NotFound, "This budget has no such hold.", "Send the reservation_id that invoke returned.")
        .at("/params/reservation_id")
}

fn already_settled(reservation: Reservation) -> Problem<Reason> {
    let message = match reservation.state {
        State::Committed { actual } => format!("The hold was committed at {} {}.", actual.0, reservation.held.currency),
        _ => "The hold was released.".to_owned(),
    };
    Problem::new(Reason::AlreadySettled, message, "A hold is settled once. There is nothing more to do.")
}
