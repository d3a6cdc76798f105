//! One request's way from a signed payment to an answer: read, verify, claim or follow.

use preflight_engine::canonical::sha256_hex;
use preflight_store::StoreError;

use crate::chain::Finding;
use crate::deadline;
use crate::facilitator::Verification;
use crate::ledger::Seen;
use crate::order::pending;
use crate::record::{Payment, Purchase, Settlement, Standing, UNRESOLVED_SECONDS};
use crate::settle::{Attempt, Conclusion, Settler};
use crate::till::Till;
use crate::{NoSale, Order, Sold};

pub(crate) struct Sale<'a> {
    till: &'a Till,
    order: &'a Order,
    settler: Settler<'a>,
    purchase_key: String,
    signature_hash: String,
}

/// The payment's record and its purchase, from one read.
struct View {
    payment: Seen<Payment>,
    purchase: Seen<Purchase>,
}

/// What a request remembers from one round to the next.
struct Progress {
    first_payment_token: String,
    first_purchase_token: String,
    is_verified: bool,
}

impl<'a> Sale<'a> {
    pub fn new(till: &'a Till, order: &'a Order) -> Self {
        let payer = order.payment.authorization.from;
        let purchase_key = match &order.payment.id {
            Some(id) => format!("{payer}#id#{}", sha256_hex(id.as_bytes())),
            None => format!("{payer}#request#{}", order.request_hash),
        };
        let settler = Settler::new(till, &order.payment);
        Self { till, order, settler, purchase_key, signature_hash: order.payment.signature_hash() }
    }

    /// Goes round again whenever another worker changed the table first.
    pub async fn run(&self) -> Result<Sold, NoSale> {
        let mut view = self.read().await?;
        let mut progress = Progress {
            first_payment_token: view.payment.token.clone(),
            first_purchase_token: view.purchase.token.clone(),
            is_verified: false,
        };
        let mut pause = deadline::FIRST_PAUSE;
        loop {
            if let Some(sold) = self.round(&view, &mut progress).await? {
                return Ok(sold);
            }
            if self.settler.deadline.is_past(deadline::LAST_POLL) {
                return Err(NoSale::Pending("other workers kept changing the record".into()));
            }
            tokio::time::sleep(pause).await;
            pause = deadline::next_pause(pause);
            view = self.read().await.map_err(pending)?;
        }
    }

    async fn round(&self, view: &View, progress: &mut Progress) -> Result<Option<Sold>, NoSale> {
        if let Some(own) = &view.payment.record {
            if own.request_hash != self.order.request_hash || own.signature_hash != self.signature_hash {
                return Err(NoSale::AlreadyUsed);
            }
            let may_claim_again = match own.settlement {
                Settlement::Following { .. } => true,
                // A refusal that came during this request is the answer to it.
                Settlement::Refused { .. } => view.payment.token == progress.first_payment_token,
                _ => false,
            };
            match self.settler.conclude(&view.payment).await? {
                Conclusion::Paid(sold) => return Ok(Some(self.adopt(own, &view.payment.token, sold).await)),
                Conclusion::Refused(reason) if !may_claim_again => return Err(NoSale::Refused(reason)),
                Conclusion::Refused(_) => {}
            }
        }
        let answer = self.order.answer.as_ref().map_err(|problem| NoSale::BadRequest(Box::new(problem.clone())))?;
        if !progress.is_verified {
            if let Some(reason) = self.order.payment.mismatch(&self.till.requirements, self.settler.now()) {
                return Err(NoSale::Refused(reason.into()));
            }
            match self.verify().await {
                Verification::Valid => progress.is_verified = true,
                Verification::NonceUsed => return self.not_verified(view, NoSale::AlreadyUsed).await,
                Verification::Invalid(reason) => return self.not_verified(view, NoSale::Refused(reason)).await,
                Verification::Fault(fault) => return self.not_verified(view, NoSale::Unavailable(fault)).await,
            }
        }
        match self.leader(view, progress)? {
            Some(leader) => self.follow(leader, answer, view).await,
            None => self.claim(answer, view).await,
        }
    }

    async fn verify(&self) -> Verification {
        let verifying = self.till.facilitator.verify(&self.order.payment, &self.till.requirements);
        let verification = self.settler.deadline.limit(deadline::VERIFY, verifying).await;
        verification.unwrap_or_else(|| Verification::Fault("/verify: timed out".into()))
    }

    /// A payment also fails `/verify` when it has just been settled, so look before refusing it.
    async fn not_verified(&self, view: &View, refusal: NoSale) -> Result<Option<Sold>, NoSale> {
        let now = self.read().await?;
        if now.payment.token != view.payment.token {
            return Ok(None);
        }
        // A refused authorization stays good, and whoever holds it may have submitted it since.
        if let Some(own @ Payment { settlement: Settlement::Refused { .. }, .. }) = &view.payment.record {
            match (self.settler.ask_chain(own).await, &refusal) {
                (Finding::Paid { transaction }, _) => {
                    return Ok(Some(self.settler.record_paid(own, &transaction, true).await));
                }
                (Finding::Unclear(fault), NoSale::AlreadyUsed) => return Err(NoSale::Pending(fault)),
                (Finding::Unused, NoSale::AlreadyUsed) => return Err(NoSale::Pending("chain: behind".into())),
                _ => {}
            }
        }
        Err(refusal)
    }

    /// The earlier payment whose answer this one has to share, if there is one.
    fn leader(&self, view: &View, progress: &Progress) -> Result<Option<String>, NoSale> {
        let is_anothers =
            |purchase: &&Purchase| purchase.payment != self.settler.key && purchase.standing != Standing::Free;
        let Some(purchase) = view.purchase.record.as_ref().filter(is_anothers) else {
            return Ok(None);
        };
        if purchase.request_hash != self.order.request_hash {
            return Err(NoSale::AlreadyUsed);
        }
        let was_paid_on_arrival =
            purchase.standing == Standing::Paid && view.purchase.token == progress.first_purchase_token;
        let was_following =
            matches!(view.payment.record, Some(Payment { settlement: Settlement::Following { .. }, .. }));
        let is_new_purchase = was_paid_on_arrival && self.order.payment.id.is_none() && !was_following;
        Ok((!is_new_purchase).then(|| purchase.payment.clone()))
    }

    /// The record comes first: without it, a replay of this payment would look like a new purchase.
    async fn follow(&self, leader: String, answer: &str, view: &View) -> Result<Option<Sold>, NoSale> {
        let follower = self.new_record(Settlement::Following { leader }, answer);
        match self.settler.table(self.till.ledger.replace(&follower, &view.payment.token)).await {
            Ok(_) | Err(StoreError::ConditionFailed) => Ok(None),
            Err(error) => Err(pending(error)),
        }
    }

    /// Copies a leader's answer into its follower's record. If that fails, a replay follows the leader again.
    async fn adopt(&self, own: &Payment, token: &str, sold: Sold) -> Sold {
        if let Settlement::Following { .. } = own.settlement {
            let paid = own.moved_to(Settlement::Paid { receipt: sold.receipt.clone() }, self.settler.now());
            let paid = Payment { response: sold.answer.clone(), ..paid };
            _ = self.settler.table(self.till.ledger.replace(&paid, token)).await;
        }
        sold
    }

    async fn claim(&self, answer: &str, view: &View) -> Result<Option<Sold>, NoSale> {
        if self.settler.deadline.is_past(deadline::LAST_START) {
            return Err(NoSale::Unavailable("too little time was left to settle".into()));
        }
        let payment = self.new_record(self.settler.new_lease(), answer);
        match self.settler.table(self.till.ledger.claim(&payment, &view.payment.token, &view.purchase.token)).await {
            Ok(token) => match self.settler.settle(&payment, &token, Attempt::First).await? {
                Some(Conclusion::Paid(sold)) => Ok(Some(sold)),
                Some(Conclusion::Refused(reason)) => Err(NoSale::Refused(reason)),
                None => Ok(None),
            },
            Err(StoreError::ConditionFailed) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn new_record(&self, settlement: Settlement, answer: &str) -> Payment {
        let (authorization, now) = (&self.order.payment.authorization, self.settler.now());
        Payment {
            key: self.settler.key.clone(),
            settlement,
            purchase: self.purchase_key.clone(),
            request_hash: self.order.request_hash.clone(),
            signature_hash: self.signature_hash.clone(),
            requirements: self.till.requirements,
            payer: authorization.from,
            nonce: authorization.nonce.clone(),
            valid_before: authorization.valid_before(),
            claimed_at: now,
            response: answer.to_owned(),
            expires_at: now + UNRESOLVED_SECONDS,
        }
    }

    async fn read(&self) -> Result<View, StoreError> {
        let (payment, purchase) =
            self.settler.table(self.till.ledger.read_both(&self.settler.key, &self.purchase_key)).await?;
        Ok(View { payment, purchase })
    }
}
