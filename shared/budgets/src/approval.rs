//! A person's approval of one call. It is bound to a budget and a call, works once, and expires.
//!
//! Its id says nothing of its time, so each status also has a list in order of time, with a copy of what is shown.

use preflight_catalog::InvokeRequest;
use preflight_engine::canonical::sha256_hex;
use preflight_store::{Key, Range, StoreError, Write, decode, number};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::backfill;
use crate::books::Books;
use crate::moment::{DAY, Moment};
use crate::params::{Params, SHORT_PAGE};

const PARTITION: &str = "approval";
const PREFIX: &str = "approval_";
const ID_DIGITS: usize = 24;
pub(crate) const SECONDS_TO_DECIDE: u64 = DAY;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    Pending,
    Approved,
    Denied,
    Used,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Approval {
    #[serde(rename = "sk")]
    pub id: String,
    pub budget_id: String,
    pub call_digest: String,
    #[serde(rename = "decision")]
    pub status: Status,
    /// What the person is shown, as JSON text, because DynamoDB limits nesting and the range of numbers.
    pub shown: String,
    pub created_at: u64,
    pub expires_at: u64,
    /// Its sort key in the lists. Release 0.1.0 gave it none.
    pub place: Option<String>,
    pub approver: Option<String>,
    pub reason: Option<String>,
    #[serde(default)]
    pub is_announced: bool,
}

#[derive(Serialize, Deserialize)]
struct Listed {
    view: String,
    expires_at: u64,
}

pub(crate) fn key(approval_id: &str) -> Key {
    Key::new(PARTITION, approval_id)
}

pub(crate) fn id_from(seed: &str) -> String {
    format!("{PREFIX}{:.ID_DIGITS$}", sha256_hex(seed.as_bytes()))
}

/// The key of the approval that a request names, if it can be one.
pub(crate) fn named_key(request: &InvokeRequest) -> Option<Key> {
    request.approval_id.as_deref().filter(|id| id.len() == PREFIX.len() + ID_DIGITS).map(key)
}

impl Status {
    pub fn as_str(self) -> &'static str {
        ["pending", "approved", "denied", "used"][self as usize]
    }
}

fn list_partition(status: &str) -> String {
    format!("approvals#{status}")
}

impl Approval {
    pub fn insert(&self) -> Result<[Write; 2], StoreError> {
        Ok([Write::put(&key(&self.id), self, "attribute_not_exists(pk)")?, self.enlist()?])
    }

    /// The writes that turn this approval into `next`, unless it has changed or expired meanwhile.
    pub fn replace_with(&self, next: &Self, now: Moment) -> Result<[Write; 3], StoreError> {
        let write = Write::put(&key(&self.id), next, "decision = :from AND expires_at >= :now")?;
        let write = write.bind_text(":from", self.status.as_str()).bind(":now", number(now.seconds()));
        Ok([write, Write::delete(&self.list_key()), next.enlist()?])
    }

    pub fn use_up(&self, now: Moment) -> Result<[Write; 3], StoreError> {
        self.replace_with(&Self { status: Status::Used, ..self.clone() }, now)
    }

    /// The writes that list one from release 0.1.0. A later one needs none.
    pub fn enlist_if_old(&self) -> Result<Vec<Write>, StoreError> {
        if self.place.is_some() {
            return Ok(Vec::new());
        }
        let unchanged = Write::check(&key(&self.id), "decision = :seen").bind_text(":seen", self.status.as_str());
        Ok(vec![self.enlist()?, unchanged])
    }

    pub fn to_json(&self) -> Result<Value, StoreError> {
        let mut view: Map<_, _> = serde_json::from_str(&self.shown).map_err(|_| StoreError::Unreadable)?;
        let own = [
            ("approval_id", json!(self.id)),
            ("budget_id", json!(self.budget_id)),
            ("status", json!(self.status)),
            ("created_at", json!(self.created_at)),
            ("expires_at", json!(self.expires_at)),
            ("approver", json!(self.approver)),
            ("reason", json!(self.reason)),
        ];
        view.extend(own.map(|(name, value)| (name.to_owned(), value)));
        Ok(view.into())
    }

    fn list_key(&self) -> Key {
        let place = self.place.clone().unwrap_or_else(|| Moment::at_second(self.created_at).position(&self.id));
        Key::new(list_partition(self.status.as_str()), place)
    }

    fn enlist(&self) -> Result<Write, StoreError> {
        Write::overwrite(&self.list_key(), &Listed { view: self.to_json()?.to_string(), expires_at: self.expires_at })
    }
}

/// One page of the approvals that have a status, oldest first.
pub(crate) async fn list(books: &Books, params: Params<'_>) -> Result<Value, StoreError> {
    if !backfill::is_complete(books, PARTITION, |item| decode::<Approval>(item)?.enlist_if_old()).await? {
        return Ok(backfill::empty_page("approvals"));
    }
    let (pending, now) = (Status::Pending.as_str(), books.now().seconds());
    let status = params.text("status").unwrap_or(pending);
    // DynamoDB deletes late, so the oldest records would fill the first pages with ones that have expired.
    let longest_life = if status == pending { SECONDS_TO_DECIDE } else { 2 * SECONDS_TO_DECIDE };
    let floor = Moment::at_second(now.saturating_sub(longest_life)).position("");
    let range = Range { floor: Some(&floor), after: params.text("cursor"), ..Range::default() };
    let page = books.table.page(&list_partition(status), range, params.page_size(SHORT_PAGE)).await?;
    let mut approvals = Vec::new();
    for item in page.items {
        let Listed { view, expires_at } = decode(item)?;
        if now <= expires_at {
            approvals.push(serde_json::from_str::<Value>(&view).map_err(|_| StoreError::Unreadable)?);
        }
    }
    Ok(json!({"approvals": approvals, "next_cursor": page.next}))
}
