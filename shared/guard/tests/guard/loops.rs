use crate::agent::{Agent, RUN, word};

const PRICED: &str = "[tools.'*_paid*']\nprice_usd = 0.01";
const LOOPING: &str = "run NoProgress";
const FAILING: &str = "run RepeatedFailure";

#[test]
fn a_free_tool_only_gets_notes() {
    let mut agent = Agent::new(PRICED);
    assert_eq!(agent.repeat::<20>("read", "same")[..4], [RUN, RUN, LOOPING, LOOPING]);
    assert_eq!([agent.call("read", "same"), agent.call("read", "new")], [LOOPING, RUN]);
    assert_eq!(agent.repeat::<20>("read", "!broken")[..4], [RUN, RUN, FAILING, FAILING]);
    assert_eq!(agent.call("read", "!broken"), FAILING);
}

#[test]
fn a_priced_repeat_backs_off_from_the_sixth_time_until_its_result_changes() {
    let mut agent = Agent::new(PRICED);
    assert_eq!(agent.repeat("read_paid", "same"), [RUN, RUN, LOOPING, LOOPING, LOOPING]);
    for pause in [2, 4, 8, 16, 32, 60, 60, 60, 60, 60] {
        assert_eq!(agent.call("read_paid", "same"), format!("NoProgress {pause}"));
        agent.wait(f64::from(pause) + 0.001);
        assert_eq!(agent.call("read_paid", "same"), LOOPING);
    }
    agent.wait(61.0);
    assert_eq!(agent.repeat("read_paid", "new"), [RUN, RUN]);
}

#[test]
fn a_back_off_lets_one_call_through_at_a_time() {
    let mut agent = Agent::new(PRICED);
    assert_eq!(agent.repeat("read_paid", "!broken"), [RUN, RUN, FAILING, "RepeatedFailure 2"]);
    agent.wait(3.0);
    let probe = agent.start("read_paid");
    assert_eq!(word(&agent.begin("read_paid")), "RepeatedFailure 2");
    agent.finish(probe, "fine");
    assert_eq!(agent.call("read_paid", "fine"), RUN);
}

#[test]
fn something_new_from_another_call_ends_a_back_off() {
    let mut agent = Agent::new(PRICED);
    agent.call("read", "old");
    agent.repeat::<3>("write_paid", "!read the file first");
    agent.call("read", "old");
    assert_eq!(agent.call("write_paid", "ok"), "RepeatedFailure 2");
    agent.call("read_file", "text");
    assert_eq!(agent.call("write_paid", "ok"), RUN);
}

#[test]
fn fields_that_always_change_hide_no_loop() {
    let third = |template: &str| {
        let mut agent = Agent::new("");
        ["17", "203", "9"].map(|number| agent.call("read", &template.replace('#', number)))[2].clone()
    };
    for same in [
        r#"{"state": "queued", "request_id": "a#", "responseTime": 0.#}"#,
        r#"{"text": "{\"hits\": [], \"timestamp\": \"2027-01-04 10:00:#\", \"took_ms\": #}"}"#,
        "Wall time: 0.# seconds\nOutput:\nnothing to do",
        "Still running. X-Request-Id: #",
    ] {
        assert_eq!(third(same), LOOPING, "{same}");
    }
    for changing in [
        r#"{"timestamp": #}"#,
        r#"{"datetime": "10:00:#", "timezone": "UTC"}"#,
        r#"{"request_id": "", "progress": #}"#,
        r#"{"state": "x", "duration": {"done": #}}"#,
        "elapsed=1 done=#",
        "request id: 1, step #",
    ] {
        assert_eq!(third(changing), RUN, "{changing}");
    }
}

#[test]
fn a_cycle_of_writes_is_a_loop_but_progress_is_not() {
    let mut agent = Agent::new("");
    let rounds: [_; 4] = std::array::from_fn(|_| [agent.call("make", "failed"), agent.call("tail", "log")]);
    assert_eq!(rounds[3], [LOOPING; 2]);
    for edit in 0..5 {
        agent.call(&format!("edit {{\"id\": {edit}}}"), "ok");
        assert_eq!(agent.call("make", "failed"), RUN);
    }
}

#[test]
fn max_repeats_counts_reuses_and_lapses() {
    let mut agent = Agent::new("[tools.read]\nreuse = '1m'\n[tools.'*']\nmax_repeats = 3");
    assert_eq!(agent.repeat("read", "a"), [RUN, "reuse a", "reuse a", "NoProgress 300"]);
    agent.wait(301.0);
    assert_eq!(agent.repeat("read", "a"), [RUN, "NoProgress 300"]);
    agent.call("write", "ok");
    assert_eq!(agent.call("read", "a"), RUN);
    assert_eq!(Agent::new("tools.read.max_repeats = 20").repeat::<21>("read", "a")[19..], [LOOPING, "NoProgress 300"]);
}
