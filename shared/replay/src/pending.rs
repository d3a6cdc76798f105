//! The calls that have begun, and wait for the log to show their results.

use std::collections::VecDeque;
use std::rc::Rc;

use preflight_guard::{CallId, Refusal, Reused, Ticket};

use crate::event::{Answer, Arguments, Logged};
use crate::mark::Mark;
use crate::verdict::{Known, Print};

/// A call whose result has not come after so many later calls is taken to have none.
const MAX_UNANSWERED: usize = 1_000;
/// Likewise after so many later turns, unless it is a span, which is sure to end.
const MAX_TURNS_UNANSWERED: u64 = 8;

/// The oldest comes first.
#[derive(Default)]
pub struct Unanswered(pub VecDeque<Pending>);

pub struct Pending {
    pub call: Begun,
    pub state: State,
}

pub struct Begun {
    pub id: String,
    pub span: Mark,
    pub tool: Rc<Known>,
    /// Its tool and its arguments, if repeats are looked for.
    pub key: Option<Mark>,
    pub guard: usize,
    pub turn: u64,
    /// How many writes began before it.
    pub writes: u64,
    pub has_time: bool,
    pub is_counted: bool,
    pub logged: Option<Box<Logged>>,
}

pub enum State {
    Running {
        ticket: Ticket,
        may_be_kept: bool,
    },
    Joined(CallId, Arguments<'static>),
    Reused(Reused<Option<Print>>),
    Refused(Refusal),
    /// Refused for a while, in a log that does not say how much time has passed.
    Held(Refusal, Arguments<'static>),
}

impl Unanswered {
    pub fn awaits(&self, answer: &Answer<'_>) -> bool {
        self.position(answer).is_some()
    }

    pub fn take_answered(&mut self, answer: &Answer<'_>) -> Option<Pending> {
        self.0.remove(self.position(answer)?)
    }

    pub fn take_overdue(&mut self, turn: u64) -> Option<Pending> {
        let is_full = self.0.len() >= MAX_UNANSWERED;
        self.0.pop_front_if(|Pending { call, .. }| is_full || call.span == 0 && turn - call.turn > MAX_TURNS_UNANSWERED)
    }

    /// Some logs use an id again, and some have none. Of the calls that fit, it is the first of the latest turn.
    fn position(&self, answer: &Answer<'_>) -> Option<usize> {
        let find = |fits: &dyn Fn(&Begun) -> bool| {
            let turn = self.0.iter().rfind(|it| fits(&it.call))?.call.turn;
            self.0.iter().position(|it| it.call.turn == turn && fits(&it.call))
        };
        let has_id = |call: &Begun| call.id == answer.id && call.span == answer.span;
        let lacks_id = |call: &Begun| (call.id.is_empty() || answer.id.is_empty()) && call.span == answer.span;
        let has_name = |call: &Begun| answer.tool.is_empty() || call.tool.name == answer.tool;
        find(&|call| has_id(call) && has_name(call))
            .or_else(|| find(&|call| lacks_id(call) && has_name(call)))
            .or_else(|| find(&has_id))
    }
}
