//! Brings a recorded payment to its end: by settling it, by waiting for its owner, or by asking the chain.

use std::time::Duration;

use preflight_store::StoreError;
use preflight_x402::{SignedPayment, encode_header};
use serde_json::json;

use crate::chain::Finding;
use crate::deadline::{self, Deadline};
use crate::facilitator::SettleReply;
use crate::ledger::Seen;
use crate::order::pending;
use crate::record::{Payment, Settlement};
use crate::till::Till;
use crate::{NoSale, Sold};

pub(crate) enum Conclusion {
    Paid(Sold),
    Refused(String),
}

/// Only the first `/settle` can refuse a payment. After it, that first one may still land.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attempt {
    First,
    Again,
}

/// `None` means that another worker changed the record, which has to be read again.
type Step = Result<Option<Conclusion>, NoSale>;

/// One request's hold on the table, the facilitator and the chain, within its deadline.
pub(crate) struct Settler<'a> {
    till: &'a Till,
    signed: &'a SignedPayment,
    /// The key of the signed payment's own record.
    pub key: String,
    pub deadline: Deadline,
}

impl<'a> Settler<'a> {
    pub fn new(till: &'a Till, signed: &'a SignedPayment) -> Self {
        Self { till, signed, key: signed.identity(), deadline: Deadline::start() }
    }

    /// How a recorded payment, or the one that it follows, ends.
    pub async fn conclude(&self, start: &Seen<Payment>) -> Result<Conclusion, NoSale> {
        let (mut seen, mut pause, mut has_waited) = (start.clone(), deadline::FIRST_PAUSE, false);
        while let Some(payment) = &seen.record {
            let mut next = &payment.key;
            let step = match &payment.settlement {
                Settlement::Paid { receipt } => Some(Conclusion::Paid(replay(payment, receipt))),
                Settlement::Refused { reason } => Some(Conclusion::Refused(reason.clone())),
                Settlement::Following { leader } => {
                    next = leader;
                    None
                }
                Settlement::InFlight { .. } if self.is_leased(payment) => {
                    tokio::time::sleep(pause).await;
                    (pause, has_waited) = (deadline::next_pause(pause), true);
                    None
                }
                // The owner has just tried everything, and a crowd of copies should not each try it again.
                Settlement::Unknown if has_waited => return Err(NoSale::Pending("its owner could not tell".into())),
                Settlement::InFlight { .. } | Settlement::Unknown => self.recover(payment, &seen.token).await?,
            };
            if let Some(conclusion) = step {
                return Ok(conclusion);
            }
            if self.deadline.is_past(deadline::LAST_POLL) {
                return Err(NoSale::Pending("still in flight".into()));
            }
            seen = self.table(self.till.ledger.read(next)).await.map_err(pending)?;
        }
        Ok(Conclusion::Refused("authorization_expired".into()))
    }

    /// Settles a payment that this worker holds under `token`.
    pub async fn settle(&self, payment: &Payment, token: &str, attempt: Attempt) -> Step {
        let settling = self.till.facilitator.settle(self.signed, &payment.requirements);
        let is_replay = attempt == Attempt::Again;
        let fault = match self.deadline.limit(deadline::SETTLE, settling).await {
            Some(SettleReply::Paid { transaction }) => return self.paid(payment, &transaction, is_replay).await,
            Some(SettleReply::Refused(reason)) if attempt == Attempt::First && self.is_leased(payment) => {
                return self.refuse(payment, token, reason).await;
            }
            Some(SettleReply::Refused(reason) | SettleReply::Unknown(reason)) => format!("/settle: {reason}"),
            None => "/settle: timed out".into(),
        };
        let fault = match self.ask_chain(payment).await {
            Finding::Paid { transaction } => return self.paid(payment, &transaction, is_replay).await,
            Finding::Refused(reason) => return self.refuse(payment, token, reason.into()).await,
            Finding::Unused => fault,
            Finding::Unclear(reason) => format!("{fault}; {reason}"),
        };
        match self.table(self.till.ledger.replace(&payment.moved_to(Settlement::Unknown, self.now()), token)).await {
            Err(StoreError::ConditionFailed) => Ok(None),
            _ => Err(NoSale::Pending(fault)),
        }
    }

    /// Resolves a payment whose outcome is unknown or whose owner is gone.
    async fn recover(&self, payment: &Payment, token: &str) -> Step {
        let has_authorization = payment.key == self.key;
        match self.ask_chain(payment).await {
            Finding::Paid { transaction } => self.paid(payment, &transaction, true).await,
            Finding::Refused(reason) => self.refuse(payment, token, reason.into()).await,
            Finding::Unused if has_authorization && !self.deadline.is_past(deadline::LAST_START) => {
                let taken_over = payment.moved_to(self.new_lease(), self.now());
                match self.table(self.till.ledger.replace(&taken_over, token)).await {
                    Ok(token) => self.settle(&taken_over, &token, Attempt::Again).await,
                    Err(StoreError::ConditionFailed) => Ok(None),
                    Err(error) => Err(pending(error)),
                }
            }
            Finding::Unused => Err(NoSale::Pending("the authorization is unused and has not expired".into())),
            Finding::Unclear(fault) => Err(NoSale::Pending(fault)),
        }
    }

    /// A refusal invites a new payment, so it is only told once the table has it.
    async fn refuse(&self, payment: &Payment, token: &str, reason: String) -> Step {
        let refused = payment.moved_to(Settlement::Refused { reason: reason.clone() }, self.now());
        match self.table(self.till.ledger.record_refused(&refused, token)).await {
            Ok(()) => Ok(Some(Conclusion::Refused(reason))),
            Err(StoreError::ConditionFailed) => Ok(None),
            Err(error) => Err(pending(error)),
        }
    }

    async fn paid(&self, payment: &Payment, transaction: &str, is_replay: bool) -> Step {
        Ok(Some(Conclusion::Paid(self.record_paid(payment, transaction, is_replay).await)))
    }

    /// The money has moved, so the buyer gets the answer whether or not the table takes the news.
    pub async fn record_paid(&self, payment: &Payment, transaction: &str, is_replay: bool) -> Sold {
        let network = payment.requirements.network;
        let receipt = json!({"success": true, "payer": payment.payer, "transaction": transaction, "network": network});
        let receipt = encode_header(&receipt);
        let paid = payment.moved_to(Settlement::Paid { receipt: receipt.clone() }, self.now());
        let unrecorded = self.table(self.till.ledger.record_paid(&paid)).await.err();
        if unrecorded == Some(StoreError::ConditionFailed) {
            return match self.table(self.till.ledger.read(&payment.key)).await.map(|seen| seen.record) {
                Ok(Some(ref first @ Payment { settlement: Settlement::Paid { ref receipt }, .. })) => {
                    replay(first, receipt)
                }
                _ => replay(payment, &receipt),
            };
        }
        Sold { answer: paid.response, receipt, is_replay, is_new_settlement: true, unrecorded }
    }

    pub async fn ask_chain(&self, payment: &Payment) -> Finding {
        let finding = self.deadline.limit(deadline::CHAIN, self.till.chain.look_up(payment)).await;
        finding.unwrap_or_else(|| Finding::Unclear("chain: timed out".into()))
    }

    pub fn new_lease(&self) -> Settlement {
        Settlement::InFlight { lease_until_ms: (self.till.clock.now() + deadline::LEASE).as_millis() as u64 }
    }

    fn is_leased(&self, payment: &Payment) -> bool {
        let now = self.till.clock.now();
        matches!(payment.settlement, Settlement::InFlight { lease_until_ms } if now < Duration::from_millis(lease_until_ms))
    }

    pub async fn table<T>(&self, call: impl Future<Output = Result<T, StoreError>>) -> Result<T, StoreError> {
        let result = self.deadline.limit(deadline::TABLE, call).await;
        result.unwrap_or_else(|| Err(StoreError::Unavailable("table: timed out".into())))
    }

    pub fn now(&self) -> u64 {
        self.till.clock.now().as_secs()
    }
}

fn replay(payment: &Payment, receipt: &str) -> Sold {
    let (answer, receipt) = (payment.response.clone(), receipt.to_owned());
    Sold { answer, receipt, is_replay: true, is_new_settlement: false, unrecorded: None }
}
