use preflight_guard::{Input, Policy, Step};

use crate::agent::{Agent, RUN, catalog, word};

const OVER: &str = "BudgetExceeded";

#[test]
fn running_calls_count_against_the_budget_and_free_calls_never_do() {
    let mut agent = Agent::new("budget_usd = 0.3\ntools.read_a.price_usd = 0.1\ntools.read_b.price_usd = 0.2");
    let (first, _second) = (agent.start("read_a"), agent.start("read_b"));
    assert_eq!([word(&agent.begin("read_a")), agent.call("read", "ok")], [OVER, RUN]);
    agent.finish(first, "!401 Unauthorized");
    assert_eq!(agent.repeat("read_a", "ok"), [RUN, OVER]);
    let totals = agent.guard.totals();
    let amounts = [totals.spent_usd, totals.held_usd, totals.remaining_usd.unwrap()].map(|it| it.to_string());
    assert_eq!((totals.calls, totals.refusals, amounts), (6, 2, ["0.1", "0.2", "0"].map(String::from)));
}

#[test]
fn a_reuse_needs_no_budget_and_counts_as_saved() {
    let mut agent = Agent::new("budget_usd = 1\n[tools.read]\nprice_usd = 1\nreuse = 60");
    assert_eq!(agent.repeat("read", "a"), [RUN, "reuse a", "reuse a"]);
    assert_eq!(agent.guard.totals().saved_usd.to_string(), "2");
}

#[test]
fn the_most_is_held_and_then_the_reported_or_the_usual_cost_is_charged() {
    let mut agent = Agent::new("tools.read.capability = 'acme.scrape'");
    for (arguments, answer, expected) in [
        ("{}", "text", ["1.05", "0.05"]),
        (r#"{"limit": "20"}"#, "text", ["1.2", "0.2"]),
        ("{}", r#"{"usage": {"pages": 2}}"#, ["1.05", "0.02"]),
        ("{}", r#"{"page": "\"usage\": {\"pages\": 0}"}"#, ["1.05", "0.05"]),
        ("{}", r#"{"usage": {"pages": -1}}"#, ["1.05", "0.05"]),
        ("{}", "Error: 400 on the page that was read", ["1.05", "0.05"]),
    ] {
        let ticket = agent.start(&format!("read {arguments}"));
        assert_eq!([ticket.held(), agent.finish(ticket, answer).cost].map(|it| it.to_string()), expected, "{answer}");
    }
}

#[test]
fn a_call_that_is_cancelled_or_cannot_be_judged_is_still_charged() {
    let mut agent = Agent::new("budget_usd = 2\ntools.write.price_usd = 1\ntools.read.reuse = '1m'");
    agent.call("read", "old");
    let Step::Run(ticket) = agent.guard.begin(&agent.tool("write"), Input::Opaque, agent.now) else { panic!() };
    agent.finish(ticket, "ok");
    assert_eq!(agent.call("read", "new"), RUN);
    let ticket = agent.start("write");
    agent.guard.abandon(ticket, agent.now);
    assert_eq!(agent.call(r#"write {"id": 2}"#, "ok"), OVER);
}

#[test]
fn an_approval_needs_a_shared_budget_and_is_asked_for_every_time() {
    const POLICY: &str = "[tools.read]\napproval = true\nreuse = '1m'";
    assert_eq!(Agent::new(POLICY).call("read", "a"), "ApprovalRequired");
    let mut agent = Agent::with(Policy::from_toml(POLICY, &catalog()).unwrap().with_shared_budget());
    agent.call("read", "a");
    assert_eq!([agent.start("read").needs_clearing(), agent.start("read_free").needs_clearing()], [true, false]);
}
