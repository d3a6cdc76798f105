//! Replays one conversation through a guard, and holds each step against the real result.

use std::collections::VecDeque;
use std::time::Duration;

use preflight_guard::{Guard, Input, Policy, ReasonCode, Reply, Step, Ticket, Tool, looks_like_error};
use serde_json::Value;

use crate::report::{Finding, Judged, Report};
use crate::result;
use crate::tools::Tools;
use crate::transcript::Event;

/// A call whose result has not come after this many later ones is taken to have none.
const MAX_UNANSWERED: usize = 1_000;
/// Transcripts have no clock, so no refusal is counted that time alone would have lifted.
const BETWEEN_BATCHES: Duration = Duration::from_secs(301);

pub struct Episode {
    /// What is kept of a result is its hash.
    guard: Guard<String>,
    now: Duration,
    /// A batch of calls starts with the first call after a result.
    is_batch_open: bool,
    unanswered: VecDeque<Unanswered>,
}

struct Unanswered {
    id: String,
    tool: Tool,
    state: State,
    /// The guard asked whether the same write had already happened.
    was_questioned: bool,
}

enum State {
    Running(Ticket),
    Joined(Value),
    Reused { hash: String },
    Refused(ReasonCode),
}

impl Default for Episode {
    fn default() -> Self {
        let guard = Guard::new(Policy::default());
        Self { guard, now: Duration::ZERO, is_batch_open: false, unanswered: VecDeque::new() }
    }
}

impl Episode {
    pub fn apply(&mut self, event: Event<'_>, tools: &mut Tools, report: &mut Report) {
        match event {
            Event::Start { tools: given } => {
                std::mem::take(self).end(report);
                tools.learn_from_conversation(given);
            }
            Event::Call { id, tool, arguments } => {
                self.call(id, tools.named(tool), arguments.as_deref().filter(|arguments| arguments.is_object()));
                if self.unanswered.len() > MAX_UNANSWERED {
                    self.give_up_oldest(report);
                }
            }
            Event::Result { id, content, is_error } => self.result(id, content, is_error, report),
        }
    }

    pub fn end(mut self, report: &mut Report) {
        while !self.unanswered.is_empty() {
            self.give_up_oldest(report);
        }
    }

    fn call(&mut self, id: &str, tool: Tool, arguments: Option<&Value>) {
        if !self.is_batch_open {
            self.is_batch_open = true;
            self.now += BETWEEN_BATCHES;
        }
        let input = arguments.map_or(Input::Opaque, Input::Value);
        let mut step = self.guard.begin(&tool, input, self.now);
        let was_questioned = matches!(&step, Step::Refuse(refusal) if refusal.reason == ReasonCode::OutcomeUnknown);
        if was_questioned {
            // The model did make the call, so it would have asked again.
            step = self.guard.begin(&tool, input, self.now);
        }
        let state = match step {
            Step::Run(ticket) => State::Running(ticket),
            Step::Join(_) => State::Joined(arguments.cloned().unwrap_or_default()),
            Step::Reuse(reused) => State::Reused { hash: reused.result },
            Step::Refuse(refusal) => State::Refused(refusal.reason),
        };
        self.unanswered.push_back(Unanswered { id: id.to_owned(), tool, state, was_questioned });
    }

    fn result(&mut self, id: &str, content: &Value, is_error: bool, report: &mut Report) {
        self.is_batch_open = false;
        // Some logs use an id again, so a result belongs to the latest call with its id. Without ids, order decides.
        let mut calls = self.unanswered.iter();
        let position =
            if id.is_empty() { calls.position(|call| call.id == id) } else { calls.rposition(|call| call.id == id) };
        let Some(call) = position.and_then(|position| self.unanswered.remove(position)) else { return };
        let text = result::text(content);
        let reply = if is_error { Reply::error(&text) } else { Reply::result(&text) };
        let reuse = |hash: String| Finding::skip(ReasonCode::FreshPriorResult, hash != result::hash(content));
        let finding = match call.state {
            State::Running(ticket) if ticket.wants_result() => {
                self.finish(ticket, reply.keep(result::hash(content), 0))
            }
            State::Running(ticket) => self.finish(ticket, reply),
            State::Joined(arguments) => match self.guard.begin(&call.tool, &arguments, self.now) {
                Step::Reuse(reused) => reuse(reused.result),
                // It really began earlier, perhaps before a write, so its result is not kept.
                Step::Run(ticket) => self.finish(ticket, reply),
                Step::Join(_) | Step::Refuse(_) => Finding::Allowed,
            },
            State::Reused { hash } => reuse(hash),
            State::Refused(reason) => Finding::skip(reason, !is_error && !looks_like_error(&text)),
        };
        report.add(judged(call.id, &call.tool, call.was_questioned, finding));
    }

    fn finish(&mut self, ticket: Ticket, reply: Reply<'_, String>) -> Finding {
        let was_checked = ticket.was_checked();
        match self.guard.finish(ticket, reply, self.now).reasons {
            reasons if !reasons.is_empty() => Finding::Advised(reasons),
            _ if was_checked => Finding::Allowed,
            _ => Finding::Unjudged,
        }
    }

    fn give_up_oldest(&mut self, report: &mut Report) {
        let Some(call) = self.unanswered.pop_front() else { return };
        let finding = match call.state {
            State::Running(ticket) => {
                let finding = if ticket.was_checked() { Finding::Allowed } else { Finding::Unjudged };
                self.guard.abandon(ticket, self.now);
                finding
            }
            State::Joined(_) => Finding::Allowed,
            State::Reused { .. } => Finding::skip(ReasonCode::FreshPriorResult, false),
            State::Refused(reason) => Finding::skip(reason, false),
        };
        report.add(judged(call.id, &call.tool, call.was_questioned, finding));
    }
}

/// A question about a write in doubt saves nothing and loses nothing, so it is advice and not a skip.
fn judged(id: String, tool: &Tool, was_questioned: bool, finding: Finding) -> Judged {
    let finding = if was_questioned { Finding::Advised(vec![ReasonCode::OutcomeUnknown]) } else { finding };
    Judged { tool: tool.name().to_owned(), id, finding }
}
