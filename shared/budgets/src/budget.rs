//! A budget's record. A condition cannot add, so each meter stores what remains beside what is spent and reserved.

use preflight_catalog::Currency;
use preflight_engine::{Amount, Problem};
use preflight_store::{AttributeValue, Item, Key, StoreError, decode, number};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::declined::Reason;

pub(crate) const PARTITION: &str = "budget";
/// Calls are counted like money, in billionths.
pub(crate) const ONE_CALL: Amount = Amount::from_nanos(1_000_000_000);

/// Something that a budget can limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Unit {
    Credits,
    Usd,
    Calls,
}

/// `spent + reserved + remaining` always equals the limit, or 0 without one.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Meter {
    pub limit: Option<Amount>,
    pub spent: Amount,
    pub reserved: Amount,
    pub remaining: Amount,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Budget {
    #[serde(rename = "sk")]
    pub id: String,
    pub budget_name: Option<String>,
    pub token_hash: String,
    pub token_salt: String,
    /// The digest of the call that made it, by which a repeat of that call is known.
    pub created_by: String,
    pub created_at: u64,
    pub revoked: bool,
    /// In the order of [`Unit::ALL`]. Kept apart from serde, because sums can outgrow 64 bits.
    #[serde(skip)]
    pub meters: [Meter; 3],
}

pub(crate) fn key(budget_id: &str) -> Key {
    Key::new(PARTITION, budget_id)
}

pub(crate) fn nanos(amount: Amount) -> AttributeValue {
    number(amount.nanos())
}

impl Unit {
    pub const ALL: [Self; 3] = [Self::Credits, Self::Usd, Self::Calls];

    /// The start of this meter's attribute names.
    pub fn prefix(self) -> &'static str {
        ["credits", "usd", "calls"][self as usize]
    }

    /// The param that sets this limit.
    pub fn limit_param(self) -> &'static str {
        ["limit_credits", "limit_usd", "max_calls"][self as usize]
    }
}

impl From<Currency> for Unit {
    fn from(currency: Currency) -> Self {
        match currency {
            Currency::Credits => Self::Credits,
            Currency::Usd => Self::Usd,
        }
    }
}

impl Budget {
    pub fn from_item(item: Item) -> Result<Self, StoreError> {
        let meter = |unit: Unit| {
            let attribute = |part: &str| item.get(&format!("{}_{part}", unit.prefix()));
            let amount = |part: &str| attribute(part)?.as_n().ok()?.parse().ok().map(Amount::from_nanos);
            let limit = if attribute("limit").is_some() { Some(amount("limit")?) } else { None };
            Some(Meter {
                limit,
                spent: amount("spent")?,
                reserved: amount("reserved")?,
                remaining: amount("remaining")?,
            })
        };
        match Unit::ALL.map(meter) {
            [Some(credits), Some(usd), Some(calls)] => Ok(Self { meters: [credits, usd, calls], ..decode(item)? }),
            _ => Err(StoreError::Unreadable),
        }
    }

    pub fn meter_attributes(&self) -> impl Iterator<Item = (String, AttributeValue)> {
        Unit::ALL.into_iter().zip(self.meters).flat_map(|(unit, Meter { limit, spent, reserved, remaining })| {
            let parts = [
                ("limit", limit),
                ("spent", Some(spent)),
                ("reserved", Some(reserved)),
                ("remaining", Some(remaining)),
            ];
            parts
                .into_iter()
                .filter_map(move |(part, amount)| Some((format!("{}_{part}", unit.prefix()), nanos(amount?))))
        })
    }

    pub fn meter(&self, unit: Unit) -> Meter {
        self.meters[unit as usize]
    }

    /// Whether the budget covers one more call at this cost.
    pub fn covers(&self, cost: Option<(Currency, Amount)>) -> Result<(), Problem<Reason>> {
        let hint = "Make a cheaper call, settle an open hold, or ask the operator to raise the limit.";
        let exceeded = |message: String| Err(Problem::new(Reason::BudgetExceeded, message, hint));
        if let Some((currency, amount)) = cost {
            let Meter { limit, remaining, .. } = self.meter(currency.into());
            if limit.is_none() {
                let message = format!("The call is priced in {currency}, and the budget has no limit in {currency}.");
                let hint = "Currencies are never converted. Ask the operator to add a limit in this one.";
                return Err(Problem::new(Reason::CurrencyMismatch, message, hint));
            }
            if remaining < amount {
                return exceeded(format!(
                    "The call may cost {amount} {currency}, and the budget has {remaining} left."
                ));
            }
        }
        match self.meter(Unit::Calls) {
            Meter { limit: Some(limit), remaining, .. } if remaining < ONE_CALL => {
                exceeded(format!("The budget's {limit} calls are used up."))
            }
            _ => Ok(()),
        }
    }

    /// The budget as callers see it. A currency without a limit is `null`.
    pub fn to_json(&self) -> Value {
        let money = |unit| {
            let Meter { limit, spent, reserved, remaining } = self.meter(unit);
            let [limit, spent, reserved, remaining] =
                [limit?, spent, reserved, remaining].map(|amount| amount.to_string());
            Some(json!({"limit": limit, "spent": spent, "reserved": reserved, "remaining": remaining}))
        };
        let calls = self.meter(Unit::Calls);
        json!({
            "budget_id": self.id,
            "name": self.budget_name,
            "revoked": self.revoked,
            "created_at": self.created_at,
            "credits": money(Unit::Credits),
            "usd": money(Unit::Usd),
            "calls": {"limit": calls.limit, "used": calls.spent, "remaining": calls.limit.and(Some(calls.remaining))},
        })
    }
}
