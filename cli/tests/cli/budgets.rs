//! `preflight budget`, as an operator runs a team of agents with it.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::is_safe_for_a_terminal;
use crate::running::{Server, reserve};

/// Makes a budget named `team` and takes a hold for each agent, tool and amount. Returns their ids.
fn team_with_holds<const N: usize>(server: &Server, calls: [(&str, &str, f64); N]) -> [String; N] {
    let (token, _) = server.new_budget("team");
    std::array::from_fn(|key| {
        let (agent, tool, usd) = calls[key];
        server.invoke(&token, &reserve(key, agent, tool, usd))["reservation_id"].as_str().unwrap().to_owned()
    })
}

fn words(line: &str) -> String {
    Vec::from_iter(line.split_whitespace()).join(" ")
}

#[test]
fn stuck_money_is_found_and_given_back() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let holds =
        team_with_holds(&server, [("killed", "a", 1.0), ("killed", "b", 2.0), ("ada", "c", 3.0), ("ada", "d", 4.0)]);
    let listed = server.admin(&["budget", "holds", "team"]).text;
    assert!(listed.lines().skip(1).map(|line| line.split(' ').next().unwrap()).eq(&holds), "{listed}");

    let release = |filter: &[&str]| server.admin(&[&["budget", "release", "team"], filter].concat());
    assert_eq!(release(&["--older-than", "1h"]).text, "No open hold matches.\n");
    assert!(release(&["--older-than", "0s", "--agent", "killed"]).text.ends_with("Gave back 3 USD.\n"));
    let committed = server.admin(&["budget", "commit", "team", &holds[2], "--usd", "$0.25"]).text;
    assert!(words(&committed).ends_with("committed 3 USD 0.25 USD"), "{committed}");
    let partly = release(&[&holds[3], &holds[2]]);
    assert!(
        partly.status == 2 && partly.text.contains("Gave back 4 USD") && partly.errors.contains("committed at 0.25")
    );
    let usd = server.admin(&["budget", "show", "team", "--json"]).json["usd"].take();
    assert_eq!(usd, json!({"limit": "10", "spent": "0.25", "reserved": "0", "remaining": "9.75"}));
}

#[test]
fn bad_input_is_named() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let [hold] = team_with_holds(&server, [("ada", "model", 1.0)]);
    for (arguments, cause) in [
        (vec!["release", "team"], "their ids, --older-than or --agent"),
        (vec!["commit", "team", &hold, "--usd", "-1"], "expected a decimal amount from 0"),
        (vec!["release", "team", &hold, "--older-than", "1h"], "cannot be used with"),
        (vec!["release", "team", "--older-than", "30"], "with a unit"),
        (vec!["release", "team", "hold_0"], "no such hold"),
        (vec!["commit", "team", &hold], "--usd"),
        (vec!["commit", "team", &hold, "--credits", "1"], "The hold is in USD"),
        (vec!["log", "team", "--since", "01/02/2027"], "2027-01-31"),
        (vec!["report", "team", "--csv", "--json"], "one of --csv and --json"),
        (vec!["report", "taem"], "no such budget as \"taem\""),
    ] {
        let output = server.admin(&[&["budget"], arguments.as_slice()].concat());
        assert!(output.status == 2 && output.errors.contains(cause), "{arguments:?}: {}", output.errors);
    }
    assert_eq!(server.admin(&["budget", "holds", "team", "--json"]).json["holds"][0]["reservation_id"], hold);
}

#[test]
fn a_report_sums_by_agent_tool_and_day() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let holds = team_with_holds(
        &server,
        [("ada", "search", 1.0), ("bob", "model", 4.0), ("bob", "search", 2.0), ("", "model", 0.5)],
    );
    server.admin(&["budget", "commit", "team", &holds[0], "--usd", "0.75"]);
    server.admin(&["budget", "commit", "team", &holds[1], "--usd", "4"]);
    let report = |options: &[&str]| server.admin(&[&["budget", "report", "team"], options].concat());
    let expected = [
        "AGENT CALLS SPENT USD RESERVED",
        "bob 2 4 2 ████████████████░░░░░░░░",
        "ada 1 0.75 0 ███",
        "(no label) 1 0 0.5 ░░",
        "(all) 4 4.75 2.5",
    ];
    assert_eq!(Vec::from_iter(report(&[]).text.lines().map(words)), expected);
    assert_eq!(
        report(&["--by", "tool", "--csv"]).text,
        "tool,calls,usd_spent,usd_reserved,credits_spent,credits_reserved\nmodel,2,4,0.5,0,0\nsearch,2,0.75,2,0,0\n"
    );
    let by_day = report(&["--by", "day", "--since", "1h", "--json"]).json;
    let first_time = server.admin(&["budget", "holds", "team"]).text;
    assert!(by_day["rows"].as_array().unwrap().iter().any(|row| first_time.contains(row["day"].as_str().unwrap())));
    assert_eq!(by_day["total"]["usd"], json!({"spent": "4.75", "reserved": "2.5"}));
    assert_eq!(report(&["--since", "2200-01-01"]).text, "Nothing was spent.\n");

    let newest = server.admin(&["budget", "log", "team", "--limit", "3", "--json"]).json["entries"].take();
    let kinds = Value::from_iter(newest.as_array().unwrap().iter().map(|entry| entry["kind"].clone()));
    assert_eq!(kinds, json!(["commit", "commit", "hold"]));
}

#[test]
fn a_callers_text_stays_text_and_can_be_seen() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let formulas = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\r=1", "a\n=1", "a;=1", "＝1", "a\",=1"];
    let hidden = ["ada", "ada ", "a\u{200b}da", "ada\u{e0041}", "ada\u{a0}", "\u{3164}", "\u{202e}ada", "\u{1b}[2Jada"];
    let (token, _) = server.new_budget("team");
    for (key, text) in formulas.iter().chain(&hidden).enumerate() {
        server.invoke(&token, &reserve(key, text, text, 0.1));
    }
    for command in ["log", "report"] {
        let text = server.admin(&["budget", command, "team", "--csv"]).text;
        let records = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap);
        let cells = Vec::from_iter(records.flat_map(|record| Vec::from_iter(record.iter().map(str::to_owned))));
        let is_formula = |cell: &str| cell.trim_start().starts_with(['=', '+', '-', '@', '＝']);
        assert!(
            cells.contains(&"'=1+1".to_owned()) && !cells.iter().flat_map(|it| it.split(';')).any(is_formula),
            "{text}"
        );
        assert!(is_safe_for_a_terminal(&text));
    }
    for command in ["log", "report", "holds"] {
        let table = server.admin(&["budget", command, "team"]).text;
        let shown = [r"ada\u0020", r"a\u200bda", r"ada\udb40\udc41", r"ada\u00a0", r"\u3164", r"\u001b[2Jada"];
        assert!(is_safe_for_a_terminal(&table) && shown.iter().all(|text| table.contains(text)), "{table}");
    }
    let listed = server.admin(&["budget", "holds", "team", "--json"]);
    let agents = listed.json["holds"].as_array().unwrap().iter().map(|hold| hold["agent"].as_str().unwrap());
    assert!(agents.eq(formulas.into_iter().chain(hidden)) && is_safe_for_a_terminal(&listed.text));
}

#[test]
fn a_label_cannot_pass_for_a_row_of_the_reports_own() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    team_with_holds(&server, [("(all)", "a", 3.0), ("(opening balance)", "a", 2.0), ("(no label)", "a", 1.0)]);
    let table = server.admin(&["budget", "report", "team"]).text;
    let names = Vec::from_iter(table.lines().skip(1).map(|line| line.split("  ").next().unwrap()));
    assert_eq!(names, [r#""(all)""#, r#""(opening balance)""#, r#""(no label)""#, "(all)"]);
}

#[test]
fn a_name_serves_while_it_is_unique_and_never_in_place_of_an_id() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let (old_token, first) = server.new_budget("team");
    let rotated = server.admin(&["budget", "rotate", "team"]).text;
    let call = reserve(0, "ada", "model", 1.0);
    assert_eq!(server.invoke(&old_token, &call)["error"]["code"], "unauthorized");
    assert_eq!(server.invoke(rotated.lines().last().unwrap(), &call)["status"], "cleared");

    let ((_, second), _) = (server.new_budget("team"), server.new_budget(&first));
    let refused = server.admin(&["budget", "revoke", "team"]);
    assert!(refused.status == 2 && refused.errors.contains(&format!("{first} (active), {second} (active)")));
    assert_eq!(server.admin(&["budget", "show", &first, "--json"]).json["name"], "team");
}

#[test]
fn a_denial_carries_its_approver_and_reason() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let (token, _) = server.new_budget("team");
    let mut call = reserve(0, "ada", "wire", 2.0);
    call["params"]["needs_approval"] = true.into();
    let id = server.invoke(&token, &call)["error"]["approval_id"].take();
    let listed = words(&server.admin(&["approval", "list"]).text);
    assert!(listed.contains("budget name team agent ada tool wire") && listed.contains("asked at 2"), "{listed}");
    server.admin(&["approval", "deny", id.as_str().unwrap(), "--approver", "Grace", "--reason", "Too dear."]);
    assert_eq!(server.invoke(&token, &call)["error"]["message"], "Grace denied this call: Too dear.");
    assert!(server.admin(&["budget", "log", "team"]).text.contains(r#"approver "Grace", reason "Too dear.""#));
}

#[test]
fn the_holds_of_a_released_versions_folder_are_given_back() {
    let data = TempDir::new().unwrap();
    let released = include_bytes!("../../../tests/fixtures/0.1.0/store.sqlite");
    std::fs::write(data.path().join("store.sqlite"), released).unwrap();
    let server = Server::start(&data);
    let opening = || server.admin(&["budget", "report", "team", "--csv"]).text.lines().nth(1).unwrap().to_owned();
    assert_eq!(opening(), "(opening balance),9,0.005,0.04,0.09,5.01");
    let released = server.admin(&["budget", "release", "team", "--older-than", "1h"]).text;
    assert!(released.ends_with("Gave back 0.04 USD and 5.01 credits.\n"), "{released}");
    assert_eq!(opening(), "(opening balance),9,0.005,0,0.09,0");
}

#[test]
fn a_report_says_when_the_start_of_the_log_has_expired() {
    let data = TempDir::new().unwrap();
    let server = Server::start(&data);
    let (_, id) = server.new_budget("team");
    let warning = |options: &[&str]| server.admin(&[&["budget", "report", "team"], options].concat()).errors;
    assert_eq!(warning(&[]), "");
    let first = server.admin(&["budget", "log", "team", "--json"]).json["entries"][0]["entry_id"].take();
    let expiry = json!({"TableName": "budgets", "Key": {"pk": {"S": format!("log#{id}")}, "sk": {"S": first}}});
    let table = dynoxide::Database::new(&format!("{}/store.sqlite", server.data)).unwrap();
    table.delete_item(serde_json::from_value(expiry).unwrap()).unwrap();
    assert!(warning(&[]).contains("have expired") && warning(&["--since", "91d"]).contains("have expired"));
    assert_eq!(warning(&["--since", "89d"]), "");
}
