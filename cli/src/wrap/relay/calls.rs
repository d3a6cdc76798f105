//! Takes each `tools/call` through the guard and the shared budget, in whatever way it goes on or ends.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use preflight_guard::{
    Abandoned, Amount, CallId, Guard, Input, Paused, Refusal, Reply, Reused, Settings, Step, Ticket, Tool,
};
use preflight_shell::{Hold, Reservation};
use serde_json::Value;

use crate::wrap::frame::{Id, Params, object};
use crate::wrap::result::{self, Answer, Task};

/// A client whose user declines to answer never comes back.
const WAIT_FOR_INPUT: Duration = Duration::from_secs(600);

/// The JSON of a result.
pub type Kept = Arc<str>;

/// What is to be done outside.
#[derive(Default)]
pub struct Outbox {
    pub to_client: Vec<Vec<u8>>,
    pub to_server: Vec<Vec<u8>>,
    pub reservations: Vec<(CallId, Reservation)>,
    /// A hold, and its cost unless it is given back.
    pub settlements: Vec<(Hold, Option<Amount>)>,
    pub warnings: Vec<String>,
}

pub enum Next {
    Send(Running),
    Reuse(Reused<Kept>),
    Refuse(Refusal),
    Wait(Wait),
}

/// What a call waits for before it can be sent.
pub enum Wait {
    Leader(CallId),
    Clearance(Box<Ticket>),
}

pub struct Running {
    ticket: Ticket,
    hold: Option<Hold>,
}

/// A call that the server has not been sent yet.
pub struct Request {
    pub line: Vec<u8>,
    pub id: Id,
    pub written_id: String,
    pub needs_result_type: bool,
}

struct AwaitingInput {
    call: Paused,
    hold: Option<Hold>,
    since: Duration,
}

pub struct Calls {
    pub guard: Guard<Kept>,
    pub outbox: Outbox,
    joiners: HashMap<CallId, Vec<Request>>,
    woken: Vec<Request>,
    clearing: HashMap<CallId, (Request, Ticket)>,
    awaiting_input: VecDeque<AwaitingInput>,
    /// Writes that go on as tasks. Until one is seen to end, nothing is reused.
    tasks: HashMap<String, Running>,
}

impl Calls {
    pub fn new(guard: Guard<Kept>) -> Self {
        let (outbox, joiners, woken, clearing, awaiting_input, tasks) = Default::default();
        Self { guard, outbox, joiners, woken, clearing, awaiting_input, tasks }
    }

    pub fn holds_requests(&self) -> bool {
        !self.joiners.is_empty() || !self.clearing.is_empty()
    }

    /// The calls whose leader has ended, to be begun again.
    pub fn take_woken(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.woken)
    }

    pub fn begin(&mut self, mut tool: Tool, params: &Params<'_>, is_exact: bool, now: Duration) -> Next {
        let text = params.arguments.map_or("{}", |arguments| arguments.get());
        let arguments: Option<Value> = serde_json::from_str(text).ok();
        let input = match &arguments {
            Some(arguments) if is_exact => Input::Parsed(arguments, text),
            Some(arguments) => Input::Partial(arguments),
            None => Input::Opaque,
        };
        if params.is_continuation()
            && let Some(place) = self.awaiting_input.iter().position(|waiting| waiting.call.is(&tool, input))
            && let Some(AwaitingInput { call, hold, .. }) = self.awaiting_input.remove(place)
        {
            return Next::Send(Running { ticket: self.guard.resume(call, now), hold });
        }
        while let Some(old) = self.awaiting_input.pop_front_if(|waiting| now > waiting.since + WAIT_FOR_INPUT) {
            self.close_paused(old.call, old.hold, now);
        }
        if params.is_continuation() || params.task.is_some() {
            tool = tool.without_reuse();
        }
        match self.guard.begin(&tool, input, now) {
            Step::Run(ticket) if ticket.needs_clearing() && self.guard.policy().has_shared_budget() => {
                self.outbox.reservations.push((ticket.id(), Reservation::new(&ticket, text)));
                Next::Wait(Wait::Clearance(ticket.into()))
            }
            Step::Run(ticket) => Next::Send(Running { ticket, hold: None }),
            Step::Join(leader) => Next::Wait(Wait::Leader(leader)),
            Step::Reuse(reused) => Next::Reuse(reused),
            Step::Refuse(refusal) => Next::Refuse(refusal),
        }
    }

    /// A call of which nothing is known may be a write, and its answer will not be recognised.
    pub fn begin_unreadable(&mut self, now: Duration) {
        let unknown = Tool::new("", &Default::default(), Settings::default());
        if let Step::Run(ticket) = self.guard.begin(&unknown, Input::Opaque, now) {
            self.guard.abandon(ticket, now);
        }
    }

    pub fn hold(&mut self, wait: Wait, request: Request) {
        match wait {
            Wait::Leader(leader) => self.joiners.entry(leader).or_default().push(request),
            Wait::Clearance(ticket) => _ = self.clearing.insert(ticket.id(), (request, *ticket)),
        }
    }

    /// The call to send, if the budget has cleared it and the client still wants it.
    pub fn cleared(&mut self, call: CallId, answer: Result<Hold, Refusal>) -> Option<(Request, Running)> {
        match (self.clearing.remove(&call), answer) {
            (Some((request, ticket)), Ok(hold)) => return Some((request, Running { ticket, hold: Some(hold) })),
            (Some((request, ticket)), Err(refusal)) => {
                self.outbox.to_client.push(result::refused(&request.written_id, &refusal, request.needs_result_type));
                self.wake(call);
                self.guard.withdraw(ticket, Some(refusal.reason));
            }
            (None, answer) => self.settle(answer.ok(), None),
        }
        None
    }

    /// Drops a call that the server has not been sent, and says whether there was one.
    pub fn cancel_held(&mut self, id: &Id) -> bool {
        let clearing = self.clearing.iter().find(|(_, (request, _))| request.id == *id).map(|(call, _)| *call);
        if let Some((_, ticket)) = clearing.and_then(|call| self.clearing.remove(&call)) {
            self.wake(ticket.id());
            self.guard.withdraw(ticket, None);
            return true;
        }
        let joined = self.joiners.values_mut().flat_map(|joiners| joiners.extract_if(.., |request| request.id == *id));
        let was_joined = joined.count() > 0;
        self.joiners.retain(|_, joiners| !joiners.is_empty());
        was_joined
    }

    /// Books an answer, and returns the note for it. `result` is what may be kept.
    pub fn finish(
        &mut self,
        running: Running,
        answer: &Answer<'_>,
        result: Option<&str>,
        now: Duration,
    ) -> Option<String> {
        self.wake(running.ticket.id());
        match answer {
            Answer::Final(outcome) => {
                return match result.filter(|_| running.ticket.wants_result()) {
                    Some(result) => self.book(running, outcome.reply().keep(result.into(), result.len()), now),
                    None => self.book(running, outcome.reply(), now),
                };
            }
            Answer::InputRequired => {
                let call = self.guard.pause(running.ticket, now);
                self.awaiting_input.push_back(AwaitingInput { call, hold: running.hold, since: now });
            }
            Answer::Task(_) if running.ticket.tool().is_read_only() => {
                let call = self.guard.pause(running.ticket, now);
                self.close_paused(call, running.hold, now);
            }
            Answer::Task(Some(task)) if !self.tasks.contains_key(task) => _ = self.tasks.insert(task.clone(), running),
            Answer::Task(_) => _ = self.abandon(running, now),
        }
        None
    }

    pub fn abandon(&mut self, Running { ticket, hold }: Running, now: Duration) -> Abandoned {
        self.wake(ticket.id());
        let abandoned = self.guard.abandon(ticket, now);
        self.settle(hold, Some(abandoned.cost));
        abandoned
    }

    /// Takes the state of a task, as a poll or a notification gives it.
    pub fn hear_of_task(&mut self, state: &str, now: Duration) {
        let Some(Task { task_id, status: Some(status) }) = object(state) else { return };
        if !["completed", "failed", "cancelled"].contains(&status.as_str()) {
            return;
        }
        match (self.tasks.remove(&task_id), status.as_str()) {
            (Some(running), "completed") => _ = self.book(running, Reply::opaque(), now),
            (Some(running), "failed") => _ = self.book(running, Reply::error("The task failed."), now),
            (Some(running), _) => _ = self.abandon(running, now),
            (None, _) => {}
        }
    }

    pub fn finish_task(&mut self, task: &str, answer: &Answer<'_>, now: Duration) {
        if let Answer::Final(outcome) = answer
            && let Some(running) = self.tasks.remove(task)
        {
            self.book(running, outcome.reply(), now);
        }
    }

    /// Ends every call, and returns the ids of the requests that were never sent.
    pub fn close(&mut self, now: Duration) -> Vec<String> {
        for running in std::mem::take(&mut self.tasks).into_values() {
            self.abandon(running, now);
        }
        for waiting in std::mem::take(&mut self.awaiting_input) {
            self.close_paused(waiting.call, waiting.hold, now);
        }
        let mut unsent = self.take_woken();
        unsent.extend(self.joiners.drain().flat_map(|(_, joiners)| joiners));
        for (_, (request, ticket)) in self.clearing.drain() {
            self.guard.withdraw(ticket, None);
            unsent.push(request);
        }
        unsent.into_iter().map(|request| request.written_id).collect()
    }

    fn book(&mut self, Running { ticket, hold }: Running, reply: Reply<'_, Kept>, now: Duration) -> Option<String> {
        let receipt = self.guard.finish(ticket, reply, now);
        self.settle(hold, receipt.charge());
        receipt.note
    }

    fn close_paused(&mut self, call: Paused, hold: Option<Hold>, now: Duration) {
        let cost = self.guard.close(call, now);
        self.settle(hold, Some(cost));
    }

    fn settle(&mut self, hold: Option<Hold>, cost: Option<Amount>) {
        self.outbox.settlements.extend(hold.map(|hold| (hold, cost)));
    }

    fn wake(&mut self, leader: CallId) {
        self.woken.extend(self.joiners.remove(&leader).into_iter().flatten());
    }
}
