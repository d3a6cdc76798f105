//! The client's requests that the server has yet to answer.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use preflight_guard::Abandoned;

use super::calls::{Calls, Running};
use crate::wrap::frame::{Frame, Id};
use crate::wrap::result::Answer;

/// A server need not answer a cancelled request. After this long the guard has stopped waiting too.
const WAIT_FOR_CANCELLED: Duration = Duration::from_secs(300);

/// What an answer will tell.
pub enum Awaited {
    Call(Running),
    Description,
    Task { task: String, is_result: bool },
    Other,
}

#[derive(Default)]
pub struct Requests {
    open: HashMap<Id, Open>,
    cancelled: VecDeque<(Duration, Id)>,
}

/// The requests with one id. There should be one, but some clients use an id twice.
#[derive(Default)]
struct Open {
    written_id: String,
    /// Absent when an answer cannot be matched to its request, or is no longer wanted.
    awaited: Option<Awaited>,
    /// The answers that the server owes, and those that the client wants.
    due: usize,
    wanted: usize,
    abandoned: Vec<Abandoned>,
}

impl Requests {
    pub fn any_wanted(&self) -> bool {
        self.open.values().any(|open| open.wanted > 0)
    }

    pub fn open(&mut self, id: Id, written_id: &str, awaited: Awaited, calls: &mut Calls, now: Duration) {
        let open = self.open.entry(id).or_insert_with(|| Open { written_id: written_id.into(), ..Open::default() });
        (open.due, open.wanted) = (open.due + 1, open.wanted + 1);
        open.give_up(calls, now);
        open.awaited = Some(awaited);
        if open.due > 1 {
            open.give_up(calls, now);
        }
    }

    /// Says whether the server has the request.
    pub fn cancel(&mut self, id: &Id, calls: &mut Calls, now: Duration) -> bool {
        while let Some((_, old)) = self.cancelled.pop_front_if(|(since, _)| now > *since + WAIT_FOR_CANCELLED) {
            if self.open.get(&old).is_some_and(|open| open.wanted == 0) {
                self.open.remove(&old);
            }
        }
        let Some(open) = self.open.get_mut(id) else { return false };
        open.give_up(calls, now);
        open.wanted = open.wanted.saturating_sub(1);
        self.cancelled.push_back((now, id.clone()));
        true
    }

    /// What an answer was awaited for, if that is certain.
    pub fn answer(&mut self, id: &Id, frame: &Frame<'_>, calls: &mut Calls, now: Duration) -> Option<Awaited> {
        let Some(mut open) = self.open.remove(id) else {
            // It may be that of a write which was given up long ago.
            calls.guard.void_reads(now);
            return None;
        };
        (open.due, open.wanted) = (open.due - 1, open.wanted.saturating_sub(1));
        if open.due > 0 {
            self.open.insert(id.clone(), open);
            return None;
        }
        // A server that answers a cancellation with an error may still be at work.
        if !open.abandoned.is_empty()
            && frame.result.is_some()
            && let Answer::Final(outcome) = Answer::of(frame)
        {
            open.abandoned.into_iter().for_each(|call| calls.guard.finish_late(call, &outcome.reply(), now));
        }
        open.awaited
    }

    /// Gives up every request, and returns the id of each answer that the client wants.
    pub fn close(&mut self, calls: &mut Calls, now: Duration) -> Vec<String> {
        let ids = self.open.drain().flat_map(|(_, mut open)| {
            open.give_up(calls, now);
            std::iter::repeat_n(open.written_id, open.wanted)
        });
        ids.collect()
    }
}

impl Open {
    fn give_up(&mut self, calls: &mut Calls, now: Duration) {
        if let Some(Awaited::Call(running)) = self.awaited.take() {
            self.abandoned.push(calls.abandon(running, now));
        }
    }
}
