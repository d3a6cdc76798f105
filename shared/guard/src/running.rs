//! The calls that have not ended, and what all the writes so far mean for other calls.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;
use preflight_engine::Effects;
use preflight_engine::history::{Activity, LAPSE_SECONDS, Others};

use crate::step::{CallId, Ticket};
use crate::tool::{Call, Key};

/// Stands for every call without an identity. No real call is ever held against its writes.
const UNKNOWN_CALL: Key = [0; 32];

/// The running attempts at one call.
#[derive(Debug)]
pub(crate) struct Running {
    count: u32,
    /// The attempt that began last, while it runs.
    pub latest: Option<CallId>,
    pub began: f64,
    /// It has run for so long that the model was told to check on it.
    pub was_questioned: bool,
}

#[derive(Default)]
pub(crate) struct Traffic {
    running: HashMap<Key, Running>,
    running_writes: usize,
    /// Writes that were given up, each with the moment after which it is taken not to land any more.
    unanswered: BTreeMap<CallId, f64>,
    /// The latest such moment. It is worked out again only when a reply comes.
    lands_by: Option<f64>,
    activity: Activity<Key>,
}

impl Traffic {
    pub fn running(&mut self, key: &Key) -> Option<&mut Running> {
        self.running.get_mut(key)
    }

    /// What all other calls have done that bears on this one.
    pub fn others(&self, call: &Call) -> Others {
        let others = self.activity.apart_from(call.key.unwrap_or(UNKNOWN_CALL));
        match self.lands_by {
            _ if call.tool.0.effects == Effects::None => others.without_writes(),
            _ if self.running_writes > 0 => others.with_pending_write(),
            Some(moment) => others.with_write_until(moment),
            None => others,
        }
    }

    pub fn begin(&mut self, ticket: &Ticket) {
        self.running_writes += usize::from(ticket.call.is_write());
        let Some(key) = ticket.call.key else { return };
        let only = Running { count: 1, latest: Some(ticket.id), began: ticket.began, was_questioned: false };
        match self.running.entry(key) {
            Entry::Vacant(entry) => _ = entry.insert(only),
            Entry::Occupied(mut entry) => _ = entry.insert(Running { count: entry.get().count + 1, ..only }),
        }
    }

    pub fn end(&mut self, ticket: &Ticket) {
        self.running_writes = self.running_writes.saturating_sub(usize::from(ticket.call.is_write()));
        let Some(Entry::Occupied(mut entry)) = ticket.call.key.map(|key| self.running.entry(key)) else { return };
        let running = entry.get_mut();
        running.count -= 1;
        running.latest = running.latest.filter(|latest| *latest != ticket.id);
        if running.count == 0 {
            entry.remove();
        }
    }

    /// Notes what an ended call may have done. Even a write that failed may have done part of its work.
    pub fn add_effects(&mut self, call: &Call, now: f64, succeeded: bool, repeats_its_result: bool) {
        let key = call.key.unwrap_or(UNKNOWN_CALL);
        if call.is_write() {
            self.activity.add_write(key, now, repeats_its_result);
        }
        if succeeded && !repeats_its_result {
            self.activity.add_success(key, now);
        }
    }

    /// Notes a write whose own reply says that nobody knows whether it will land.
    pub fn add_lost_write(&mut self, key: Option<Key>, now: f64) {
        self.activity.add_write(key.unwrap_or(UNKNOWN_CALL), now + LAPSE_SECONDS, true);
    }

    pub fn add_unseen_write(&mut self, now: f64) {
        self.activity.add_write(UNKNOWN_CALL, now, false);
    }

    /// Notes a write that may land until its reply comes.
    pub fn await_reply(&mut self, id: CallId, now: f64) {
        while let Some(oldest) = self.unanswered.first_entry().filter(|oldest| *oldest.get() < now) {
            self.activity.add_write(UNKNOWN_CALL, oldest.remove(), true);
        }
        self.unanswered.insert(id, now + LAPSE_SECONDS);
        self.lands_by = Some(now + LAPSE_SECONDS);
    }

    /// Notes the reply to such a write, however late it is.
    pub fn hear_reply(&mut self, id: CallId, now: f64) {
        self.add_unseen_write(now);
        if self.unanswered.remove(&id) == self.lands_by {
            self.lands_by = self.unanswered.values().copied().reduce(f64::max);
        }
    }
}
