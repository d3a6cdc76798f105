//! Random agents call a key-value server through the guard, and every promise is checked against the server itself.

use std::collections::BTreeMap;
use std::time::Duration;

use preflight_guard::{Abandoned, Amount, CallId, ReasonCode, Reply, Step, Ticket, Tool};
use serde_json::json;

use crate::agent::{Agent, word};

const SCHEDULES: u64 = 10_000;
const LAPSE: Duration = Duration::from_secs(300);
const TOOLS: [&str; 5] = ["read", "read_paid", "write", "unmarked_paid", "put"];
const POLICY: &str = "[tools.'read*']\nreuse = '10m'\nmax_repeats = 4\n[tools.'*_paid']\nprice_usd = 1";
const ERRORS: [&str; 5] = ["broken", "broken", "401 Unauthorized", "429: retry after 20s", "timed out"];

/// A tool's place in `TOOLS`, and a key.
type Call = (usize, usize);

/// A call on its way to the server or back.
struct Flight {
    call: Call,
    sent: Duration,
    waiter: Waiter,
    answer: Option<Result<u32, &'static str>>,
}

enum Waiter {
    Agent(Ticket),
    /// The agent gave up at this time.
    Late(Abandoned, Duration),
    /// The agent was told at this time that the call timed out.
    Nobody(Duration),
}

struct World<'a> {
    seed: u64,
    random: fastrand::Rng,
    agent: Agent,
    tools: &'a [Tool; 5],
    budget: u32,
    values: [u32; 2],
    billed: u32,
    flights: Vec<Flight>,
    joiners: Vec<(CallId, Call)>,
    in_doubt: Vec<Call>,
    seen: &'a mut BTreeMap<String, u32>,
}

fn is_write((tool, _): Call) -> bool {
    tool >= 2
}

fn is_unsafe_to_repeat(call: Call) -> bool {
    is_write(call) && TOOLS[call.0] != "put"
}

impl World<'_> {
    fn ask(&mut self, call: Call) -> Option<ReasonCode> {
        let (seed, now) = (self.seed, self.agent.now);
        let step = self.agent.guard.begin(&self.tools[call.0], &json!({"id": call.1}), now);
        *self.seen.entry(word(&step).split(' ').next().unwrap().to_owned()).or_default() += 1;
        match step {
            Step::Run(ticket) => {
                let is_twin =
                    |it: &Flight| it.call == call && matches!(it.waiter, Waiter::Agent(_)) && now <= it.sent + LAPSE;
                assert!(!(is_unsafe_to_repeat(call) && self.flights.iter().any(is_twin)), "{seed}: a write runs twice");
                assert!(!self.in_doubt.contains(&call), "{seed}: a write in doubt runs unquestioned");
                self.flights.push(Flight { call, sent: now, waiter: Waiter::Agent(ticket), answer: None });
            }
            Step::Join(leader) => {
                assert!(!is_write(call), "{seed}: a write is joined");
                self.joiners.push((leader, call));
            }
            Step::Reuse(reused) => {
                assert!(!is_write(call), "{seed}: a write is swallowed");
                assert_eq!(reused.result, self.values[call.1].to_string(), "{seed}: a stale result is reused");
            }
            Step::Refuse(refusal) => {
                assert!(refusal.retry_after <= Some(LAPSE), "{seed}: {refusal}");
                if refusal.message.contains("check first") {
                    self.in_doubt.retain(|doubted| *doubted != call);
                }
                return Some(refusal.reason);
            }
        }
        None
    }

    /// The server takes a call. One that fails may have done its work all the same, unless it was turned away.
    fn serve(&mut self, at: usize, failure_rate: f64) {
        let Flight { call, answer: answer @ None, .. } = &mut self.flights[at] else { return };
        let error = self.random.choice(&ERRORS[..4]).filter(|_| self.random.f64() < failure_rate);
        if error.is_none_or(|error| *error == "broken") {
            self.billed += u32::from(TOOLS[call.0].ends_with("_paid"));
            self.values[call.1] += u32::from(is_write(*call));
        }
        *answer = Some(error.map_or(Ok(self.values[call.1]), |error| Err(*error)));
        assert!(self.billed <= self.budget, "{}: the budget is overspent", self.seed);
    }

    fn reply(&mut self, at: usize) {
        let Some(answer) = self.flights[at].answer else { return };
        let text = answer.map_or_else(|error| format!("!{error}"), |value| value.to_string());
        match self.flights.swap_remove(at).waiter {
            Waiter::Agent(ticket) => {
                let id = ticket.id();
                self.agent.finish(ticket, &text);
                self.wake(id);
            }
            Waiter::Late(abandoned, _) => {
                self.agent.guard.finish_late(abandoned, &Reply::result(&text), self.agent.now)
            }
            Waiter::Nobody(_) => {}
        }
    }

    /// The agent cancels a call or is told that it timed out. Either way the server may still take it.
    fn give_up(&mut self, at: usize) {
        let (flight, now) = (self.flights.swap_remove(at), self.agent.now);
        let Waiter::Agent(ticket) = flight.waiter else { return self.flights.push(flight) };
        let id = ticket.id();
        let waiter = if self.random.bool() {
            Waiter::Late(self.agent.guard.abandon(ticket, now), now)
        } else {
            self.agent.finish(ticket, &format!("!{}", ERRORS[4]));
            Waiter::Nobody(now)
        };
        self.in_doubt.extend(Some(flight.call).filter(|call| is_unsafe_to_repeat(*call)));
        self.flights.push(Flight { waiter, ..flight });
        self.wake(id);
    }

    fn wake(&mut self, ended: CallId) {
        let woken: Vec<_> = self.joiners.extract_if(.., |(leader, _)| *leader == ended).collect();
        woken.into_iter().for_each(|(_, call)| _ = self.ask(call));
    }

    /// A call that nobody waits for lands within five minutes, or never.
    fn wait(&mut self, seconds: f64) {
        self.agent.wait(seconds);
        self.flights.retain(|flight| match flight.waiter {
            Waiter::Late(_, since) | Waiter::Nobody(since) => flight.answer.is_some() || self.agent.now < since + LAPSE,
            Waiter::Agent(_) => true,
        });
    }

    fn drain(&mut self, failure_rate: f64) {
        while !self.flights.is_empty() {
            self.serve(0, failure_rate);
            self.reply(0);
        }
        assert!(self.joiners.is_empty(), "{}: a joined call waits for ever", self.seed);
    }

    fn play(&mut self) {
        // A few calls, asked for again and again, so that they meet.
        let call = |random: &mut fastrand::Rng, tools| (random.usize(tools), random.usize(..6) / 5);
        let calls = [0..2, 0..2, 0..5, 2..5].map(|tools| call(&mut self.random, tools));
        let failure_rate = self.random.choice([0.0, 0.2, 0.9]).unwrap();
        for _ in 0..40 {
            let flight = self.random.choice(0..self.flights.len());
            match (self.random.u32(..100), flight) {
                (..22, Some(at)) => self.serve(at, failure_rate),
                (22..44, Some(at)) => self.reply(at),
                (44..48, Some(at)) => self.give_up(at),
                (48..58, _) => self.drain(failure_rate),
                (58..62, _) => self.wait([0.0, 1.3, 7.1, 170.3][self.random.clone().usize(..4)]),
                _ => _ = self.ask(calls[self.random.clone().usize(..4)]),
            }
        }
        self.drain(failure_rate);
        for call in calls {
            self.wait(301.0);
            let refusal = self.ask(call).and_then(|_| self.ask(call));
            assert!(refusal.is_none_or(|it| it == ReasonCode::BudgetExceeded), "{}: {refusal:?} lasts", self.seed);
            self.drain(0.0);
        }
        let totals = self.agent.guard.totals();
        let dollars = |count: u32| Amount::try_from(f64::from(count)).unwrap();
        assert!((dollars(self.billed)..=dollars(self.budget)).contains(&totals.spent_usd), "{}: {totals:?}", self.seed);
        assert_eq!(totals.held_usd, Amount::ZERO, "{}", self.seed);
    }
}

#[test]
fn the_promises_hold_on_every_schedule() {
    std::thread::scope(|scope| [0, 1].map(|half| _ = scope.spawn(move || play((half..SCHEDULES).step_by(2)))));
}

fn play(seeds: impl Iterator<Item = u64>) {
    let (mut seen, template) = (BTreeMap::new(), Agent::new(POLICY));
    let tools = TOOLS.map(|name| template.tool(name));
    for seed in seeds {
        let mut random = fastrand::Rng::with_seed(seed);
        let budget = random.u32(2..30);
        let agent = Agent::new(&format!("budget_usd = {budget}"));
        let (flights, joiners, in_doubt) = Default::default();
        let (tools, seen) = (&tools, &mut seen);
        World { seed, random, agent, tools, budget, values: [0; 2], billed: 0, flights, joiners, in_doubt, seen }
            .play();
    }
    // A guard that reused nothing and refused nothing would keep every promise.
    let refusals =
        ["BudgetExceeded", "NoProgress", "OutcomeUnknown", "ProviderUnavailable", "RepeatedFailure", "RetryAfter"];
    for step in ["run", "join", "reuse"].into_iter().chain(refusals) {
        assert!(seen.get(step).is_some_and(|count| *count > 20), "{step}: {seen:?}");
    }
}
