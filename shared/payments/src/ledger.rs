//! Reads and writes the settlement table.
//!
//! Each write stamps a random owner token, and happens only if the record still has the token that was read.
//! A stale worker thus cannot overwrite its successor, and a write that lands twice finds its own token.

use std::sync::Arc;

use preflight_outside::{BadSetting, Clock, Outside, Settings, random_hex};
use preflight_store::{Item, Key, StoreError, Table, Write, decode, number};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::record::{Payment, Purchase};

const UNCHANGED: &str = "attribute_not_exists(pk) OR owner_token IN (:seen, :mine)";
const OURS_OR_FREE: &str = "payment = :key OR standing = :free OR owner_token = :mine";
const NOT_PAID_YET: &str =
    "attribute_not_exists(pk) OR settlement <> :paid OR expires_at < :now OR owner_token = :mine";

pub(crate) struct Ledger {
    table: Table,
    clock: Arc<dyn Clock>,
}

/// What was under a key when it was read. An expired record leaves only its token.
#[derive(Clone, Debug)]
pub(crate) struct Seen<T> {
    pub record: Option<T>,
    pub token: String,
}

#[derive(Serialize, Deserialize)]
struct Stamped<T> {
    #[serde(flatten)]
    record: T,
    owner_token: String,
}

impl Ledger {
    pub fn new(settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        Ok(Self { table: Table::new(settings, "SETTLEMENT_TABLE", outside)?, clock: outside.clock.clone() })
    }

    pub async fn read_both(
        &self,
        payment: &str,
        purchase: &str,
    ) -> Result<(Seen<Payment>, Seen<Purchase>), StoreError> {
        let [payment, purchase] = self.table.read([Some(&payment_key(payment)), Some(&purchase_key(purchase))]).await?;
        Ok((self.seen(payment, |it: &Payment| it.expires_at)?, self.seen(purchase, |it: &Purchase| it.expires_at)?))
    }

    pub async fn read(&self, payment: &str) -> Result<Seen<Payment>, StoreError> {
        self.seen(self.table.read_one(&payment_key(payment)).await?, |it: &Payment| it.expires_at)
    }

    /// Takes the payment and its purchase together, and returns the owner token.
    pub async fn claim(&self, payment: &Payment, seen: &str, seen_purchase: &str) -> Result<String, StoreError> {
        let mine = random_hex(16)?;
        let writes = [
            put_if_unchanged(&payment_key(&payment.key), payment, &mine, seen)?,
            put_if_unchanged(&purchase_key(&payment.purchase), &payment.as_purchase(), &mine, seen_purchase)?,
        ];
        self.table.write(&writes).await.map(|()| mine)
    }

    /// Replaces the record that had the token `seen`, and returns the new token.
    pub async fn replace(&self, payment: &Payment, seen: &str) -> Result<String, StoreError> {
        let mine = random_hex(16)?;
        let write = put_if_unchanged(&payment_key(&payment.key), payment, &mine, seen)?;
        self.table.write(&[write]).await.map(|()| mine)
    }

    /// Paid is final, so any worker may write it. The condition fails if another already has.
    pub async fn record_paid(&self, payment: &Payment) -> Result<(), StoreError> {
        let mine = random_hex(16)?;
        let write = put(&payment_key(&payment.key), payment, &mine, NOT_PAID_YET)?.bind_text(":paid", "paid");
        self.write_with_purchase(write.bind(":now", number(self.clock.now().as_secs())), payment, &mine).await
    }

    /// Replaces the record that had the token `seen`, and frees its purchase.
    pub async fn record_refused(&self, payment: &Payment, seen: &str) -> Result<(), StoreError> {
        let mine = random_hex(16)?;
        let write = put_if_unchanged(&payment_key(&payment.key), payment, &mine, seen)?;
        self.write_with_purchase(write, payment, &mine).await
    }

    async fn write_with_purchase(&self, write: Write, payment: &Payment, mine: &str) -> Result<(), StoreError> {
        let purchase = put(&purchase_key(&payment.purchase), &payment.as_purchase(), mine, OURS_OR_FREE)?;
        let writes = [write, purchase.bind_text(":key", &payment.key).bind_text(":free", "free")];
        match self.table.write(&writes).await {
            // The purchase may have passed to another payment, which does not change how this one ended.
            Err(StoreError::ConditionFailed) => self.table.write(&writes[..1]).await,
            result => result,
        }
    }

    fn seen<T: DeserializeOwned>(&self, item: Option<Item>, expiry: fn(&T) -> u64) -> Result<Seen<T>, StoreError> {
        let Some(Stamped { record, owner_token }) = item.map(decode).transpose()? else {
            return Ok(Seen { record: None, token: "none".into() });
        };
        let is_live = self.clock.now().as_secs() <= expiry(&record);
        Ok(Seen { record: is_live.then_some(record), token: owner_token })
    }
}

fn put(key: &Key, record: &impl Serialize, token: &str, condition: &str) -> Result<Write, StoreError> {
    Ok(Write::put(key, &Stamped { record, owner_token: token.to_owned() }, condition)?.bind_text(":mine", token))
}

fn put_if_unchanged(key: &Key, record: &impl Serialize, token: &str, seen: &str) -> Result<Write, StoreError> {
    Ok(put(key, record, token, UNCHANGED)?.bind_text(":seen", seen))
}

fn payment_key(payment: &str) -> Key {
    Key::new(payment, "payment")
}

fn purchase_key(purchase: &str) -> Key {
    Key::new(purchase, "purchase")
}
