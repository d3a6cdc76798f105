use preflight_guard::Policy;

use crate::agent::{Agent, RUN, catalog};

#[test]
fn a_fault_is_named_with_its_line() {
    for (line, expected) in [
        ("reuze = '5m'", "unknown field `reuze`"),
        ("reuse = 'soon'", "expected a length of time"),
        ("reuse = true", "expected a length of time"),
        ("reuse = -1", "expected a length of time"),
        ("reuse = '5m'\nread_only = false", "reuse needs a read-only tool"),
        ("price_usd = -1", "expected a decimal amount"),
        ("price_usd = nan", "expected a decimal amount"),
        ("capability = 'acme.scrap'", "The nearest is \"acme.scrape\""),
        ("capability = 'acme.scrape'\nprice_usd = 1", "either price_usd or capability"),
        ("max_repeats = 0", "from 1 to 1000"),
        ("strict = 'yes'", "expected a boolean"),
        ("[tools.'a[']", "unclosed character class"),
        ("[tool.b]", "unknown field `tool`"),
        ("[tools.search]", "duplicate"),
    ] {
        let error = Policy::from_toml(&format!("budget_usd = 5\n[tools.search]\n{line}\n"), &catalog()).unwrap_err();
        assert!(error.line == 3 && error.message.contains(expected), "{line}: {error}");
    }
}

#[test]
fn a_name_overrides_a_glob_and_a_later_glob_an_earlier_one() {
    let policy = "\u{feff}[tools.read_a]\r\nprice_usd = 1\r\n[tools.'read_*']\r\nprice_usd = 2\r\nreuse = '1h 30m'\r\n\
        [tools.'*_{a,b}']\r\nprice_usd = 3\r\n[tools.read_c]\r\nreuse = false\r\n";
    let mut agent = Agent::new(policy);
    let terms = ["read_a", "read_b", "read_c"].map(|tool| agent.start(tool));
    assert_eq!(terms.map(|it| format!("{} {}", it.held(), it.wants_result())), ["1 true", "3 true", "2 false"]);
}

#[test]
fn settings_without_effect_draw_warnings() {
    let mut agent = Agent::new("[tools.serch]\n[tools.'s*']\nreuse = '1m'\n[tools.select]\nread_only = true");
    let warnings = agent.guard.policy().unmatched(["search", "select"].into_iter());
    assert_eq!(warnings, ["line 1: \"serch\" matches no tool. Did you mean \"search\"?"]);
    assert!(agent.tool("search").warning().unwrap().contains("not marked read-only"));
    assert_eq!(agent.tool("select").warning(), None);
    assert_eq!([agent.repeat("search", "a"), agent.repeat("select", "a")], [[RUN, RUN], [RUN, "reuse a"]]);
}
