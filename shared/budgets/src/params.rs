//! The params of wallet and handover operations, which their capability's schema has already checked.

use preflight_catalog::{Capability, Currency, Decimal, Taken};
use preflight_engine::{Amount, Problem};
use serde_json::Value;

/// For budgets and approvals, which are large.
pub(crate) const SHORT_PAGE: u16 = 50;
/// For holds and entries, which are small and get added up.
pub(crate) const LONG_PAGE: u16 = 1_000;

#[derive(Clone, Copy)]
pub(crate) struct Params<'a>(pub &'a Value);

impl<'a> Params<'a> {
    pub fn checked(operation: &Capability, params: &'a Value) -> Result<Self, Problem> {
        let Err(mut problem) = operation.plan(params) else { return Ok(Self(params)) };
        let mut fields = params.as_object().into_iter().flatten();
        if fields.any(|(name, value)| (name.contains("_cost_") || name.starts_with("amount_")) && value.is_string()) {
            problem.hint = "dry_run gives amount_max as a decimal string, but this field takes a JSON number: \
                            send 0.09, not \"0.09\"."
                .into();
        }
        Err(problem)
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        self.0[name].as_str()
    }

    pub fn is_true(self, name: &str) -> bool {
        self.0[name] == true
    }

    pub fn number(self, name: &str) -> Option<f64> {
        self.0[name].as_f64()
    }

    pub fn amount(self, name: &str) -> Option<Amount> {
        self.number(name)?.try_into().ok()
    }

    pub fn page_size(self, default: u16) -> u16 {
        self.number("limit").map_or(default, |limit| limit as u16)
    }

    /// The one of `{prefix}_credits` and `{prefix}_usd` that is present.
    pub fn cost(self, prefix: &str) -> Result<Taken, Problem> {
        let (credits, usd) = (format!("{prefix}_credits"), format!("{prefix}_usd"));
        match (self.amount(&credits), self.amount(&usd)) {
            (Some(amount), None) => Ok(Taken { amount: Decimal(amount), currency: Currency::Credits }),
            (None, Some(amount)) => Ok(Taken { amount: Decimal(amount), currency: Currency::Usd }),
            _ => {
                let message = format!("Expected exactly one of {credits} and {usd}.");
                Err(Problem::invalid("/params", message, "Send the one in the currency of the cost, as a JSON number."))
            }
        }
    }
}
