//! Ends every open payment from the chain, without waiting for its buyer.
//!
//! It takes no lock, and each of its writes is conditional, so it can run twice at once or be killed anywhere.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use preflight_outside::{BadSetting, Outside, Settings};
use preflight_store::{Range, StoreError};
use preflight_x402::statement::{CollectRequest, Collection};
use tokio::time::{Instant, timeout, timeout_at};

use crate::chain::Finding;
use crate::clerk::{Addition, Clerk, Office, receipt_for};
use crate::ledger::{Replacing, Stamped};
use crate::record::{Delivery, Money, Payment};
use crate::sale::{OWED_BACK, position_at};
use crate::schedule::LastRun;
use crate::{deadline, upgrade};

/// Within API Gateway's limit, and within the five minutes between two scheduled runs.
const STEP_TIME: Duration = Duration::from_secs(24);
const ROUND_TIME: Duration = Duration::from_secs(210);
/// Few enough for a public endpoint's rate limit.
const PAYMENTS_AT_ONCE: usize = 4;
/// A node that has not seen an authorization expire this long afterwards is stuck.
const OVERDUE_SECONDS: u64 = 600;
/// How long money that is owed back keeps the alarm raised, and how many such payments are counted.
const ALARM_SECONDS: u64 = 86_400;
const MAX_OWED_BACK: u16 = 1_000;
/// The cursor before the first payment.
const START: &str = "";

/// Resolves open payments. Building one makes no call and no client.
pub struct Collector(Office);

/// What a scheduled run did and found.
#[derive(Debug)]
pub struct Round {
    /// What it did.
    pub collection: Collection,
    /// How many payments anyone has booked as owed back in the last day.
    pub recently_owed_back: u64,
}

impl Collector {
    /// Reads `SETTLEMENT_TABLE` and `CHAIN_RPC_URL`. Each payment's own stored terms say what to look for.
    pub fn new(settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        Office::new(settings, outside).map(Self)
    }

    /// One scheduled run, which goes on from where the last one ran out of time.
    pub async fn round(&self) -> Result<Round, StoreError> {
        let table = &self.0.ledger.table;
        let collection = self.work(LastRun::read(table).await?.and_then(|run| run.cursor), ROUND_TIME).await?;
        let floor = position_at(self.0.now().saturating_sub(ALARM_SECONDS));
        let owed_back = table.page(OWED_BACK, Range { floor: Some(&floor), ..Range::default() }, MAX_OWED_BACK).await?;
        LastRun { ended_at: self.0.now(), cursor: collection.next_cursor.clone() }.write(table).await?;
        Ok(Round { collection, recently_owed_back: owed_back.items.len() as u64 })
    }

    /// As much of a run as fits into one request.
    pub async fn step(&self, request: CollectRequest) -> Result<Collection, StoreError> {
        if request.rescan == Some(true) {
            upgrade::start_over(&self.0).await?;
        }
        self.work(request.cursor, STEP_TIME).await
    }

    async fn work(&self, cursor: Option<String>, time: Duration) -> Result<Collection, StoreError> {
        let end = Instant::now() + time;
        let has_enlisted_all =
            timeout(time / 4, upgrade::enlist_old_payments(&self.0)).await.ok().transpose()?.is_some();
        let mut collection = Collection { next_cursor: cursor.or(Some(START.into())), ..Collection::default() };
        timeout_at(end, self.sweep(&mut collection)).await.unwrap_or(Ok(()))?;
        if !has_enlisted_all {
            collection.next_cursor = Some(START.into());
        }
        Ok(collection)
    }

    /// Moves the collection's cursor past each payment as it is done, and clears it at the end.
    async fn sweep(&self, collection: &mut Collection) -> Result<(), StoreError> {
        while let Some(cursor) = &collection.next_cursor {
            let page = self.0.ledger.open_page(Some(cursor.as_str()).filter(|cursor| *cursor != START)).await?;
            let mut tallies = stream::iter(page.payments).map(|payment| self.tally(payment)).buffered(PAYMENTS_AT_ONCE);
            while let Some(mut tally) = tallies.next().await {
                tally.next_cursor = tally.next_cursor.or(collection.next_cursor.take());
                collection.append(tally);
            }
            collection.next_cursor = page.next;
        }
        Ok(())
    }

    /// What became of one payment, with its key as the cursor.
    async fn tally(&self, payment: Result<Stamped<Payment>, StoreError>) -> Collection {
        let mut tally = Collection::default();
        let resolved = match payment {
            Ok(Stamped { record, owner_token }) => {
                tally.next_cursor = Some(record.key.clone());
                Box::pin(self.resolve(&record, &owner_token)).await
            }
            Err(error) => Err(error.to_string()),
        };
        match resolved {
            Ok(Resolution::Booked(Addition::Sale)) => tally.sold = 1,
            Ok(Resolution::Booked(Addition::OwedBack)) => tally.owed_back = 1,
            Ok(Resolution::Booked(Addition::Nothing) | Resolution::EndedByAnother) => {}
            Ok(Resolution::Closed) => tally.closed = 1,
            Ok(Resolution::Waiting) => tally.waiting = 1,
            Err(fault) => (tally.unresolved, tally.fault) = (1, Some(fault)),
        }
        tally
    }

    async fn resolve(&self, payment: &Payment, token: &str) -> Result<Resolution, String> {
        if payment.money != Money::Watched {
            return Ok(Resolution::EndedByAnother);
        }
        if payment.is_leased(self.0.clock.now()) {
            return Ok(Resolution::Waiting);
        }
        let (clerk, mut searched) = (Clerk::new(&self.0, deadline::COLLECTORS_CHAIN), payment.clone());
        match clerk.ask_chain(&mut searched).await {
            Finding::Paid(transaction) => {
                let booking = clerk.book(payment, &receipt_for(payment, transaction), Delivery::Later).await;
                booking.map(|booking| Resolution::Booked(booking.addition)).map_err(|error| error.to_string())
            }
            Finding::Refused(reason) => match clerk.void(Replacing(payment, token), reason).await {
                Ok(()) => Ok(Resolution::Closed),
                Err(StoreError::ConditionFailed) => Ok(Resolution::Waiting),
                Err(error) => Err(error.to_string()),
            },
            Finding::Unused if self.0.now() < payment.valid_before.saturating_add(OVERDUE_SECONDS) => {
                Ok(Resolution::Waiting)
            }
            Finding::Unused => Err("chain: its newest block is over ten minutes old".into()),
            Finding::Unclear(fault) => {
                clerk.keep_trail(&searched, Replacing(payment, token)).await;
                Err(fault)
            }
        }
    }
}

enum Resolution {
    Booked(Addition),
    Closed,
    Waiting,
    EndedByAnother,
}
