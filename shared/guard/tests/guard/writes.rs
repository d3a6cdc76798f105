use crate::agent::{Agent, RUN, word};

const IN_DOUBT: &str = "OutcomeUnknown";

#[test]
fn the_same_write_is_refused_while_it_runs() {
    let mut agent = Agent::new("");
    for (call, expected) in [("write", IN_DOUBT), ("unmarked", IN_DOUBT), ("put", RUN), ("read", RUN)] {
        let _running = agent.start(call);
        assert_eq!([word(&agent.begin(call)), word(&agent.begin(call))], [expected; 2], "{call}");
    }
    assert_eq!(agent.call(r#"write {"id": 2}"#, "ok"), RUN);
}

#[test]
fn a_write_that_never_answers_blocks_its_repeat_for_five_minutes_and_one_question() {
    let mut agent = Agent::new("");
    let _running = agent.start("write");
    agent.wait(301.0);
    assert_eq!(agent.repeat("write", "ok"), [IN_DOUBT, RUN]);
}

#[test]
fn a_write_that_timed_out_or_was_cancelled_is_refused_once() {
    let mut agent = Agent::new("");
    assert_eq!(agent.call("write", "!Request timed out"), RUN);
    assert_eq!(agent.repeat("write", "ok"), [IN_DOUBT, RUN]);
    agent.call("unmarked_mail", "Error: request timed out");
    assert_eq!(agent.repeat("unmarked_mail", "ok"), [IN_DOUBT, RUN]);
    let ticket = agent.start("unmarked");
    agent.guard.abandon(ticket, agent.now);
    agent.wait(9_000.0);
    assert_eq!(agent.repeat("unmarked", "ok"), [IN_DOUBT, RUN]);
}

#[test]
fn a_write_that_was_never_sent_leaves_no_trace() {
    let mut agent = Agent::new("[tools.read]\nreuse = '1m'\n[tools.write]\nprice_usd = 1");
    agent.call("read", "a");
    let ticket = agent.start("write");
    agent.guard.withdraw(ticket, None);
    assert_eq!([agent.call("read", "b"), agent.call("write", "ok")], ["reuse a", RUN]);
    assert_eq!(agent.guard.totals().spent_usd.to_string(), "1");
}

#[test]
fn only_a_declared_write_that_succeeds_again_gets_a_note() {
    let mut agent = Agent::new("[tools.send]\nread_only = false\n[tools.'*']\nreuse = '1m'");
    for call in ["write", "send"] {
        assert_eq!(["1", "2"].map(|result| agent.call(call, result)), [RUN, "run DuplicateSideEffect"]);
    }
    assert_eq!(["1", "2"].map(|result| agent.call("unmarked", result)), [RUN, RUN]);
}
