use serde_json::{Value, json};

use crate::{is_safe_for_a_terminal, run};

#[test]
fn check_exits_with_0_1_or_2() {
    let status =
        |body| run(&["check"], json!({"request": {"body": body}, "schema": {"type": "string"}}).to_string()).status;
    assert_eq!([json!("a"), json!(1)].map(status), [0, 1]);
    let malformed = run(&["check", "-"], "{");
    assert_eq!((malformed.status, &malformed.json["error"]["code"]), (2, &json!("invalid_json")));
    assert_eq!(run(&["check"], " ".repeat(17 << 20)).json["error"]["code"], "payload_too_large");
    let missing = run(&["check", "no-such-file.json"], "");
    assert!(missing.status == 2 && missing.errors.contains("no-such-file.json"));
}

#[test]
fn decide_reads_a_file_and_exits_with_1_only_for_a_skip() {
    let file = tempfile::NamedTempFile::new().unwrap();
    for (provider, remaining, expected) in
        [("search", 1, (0, "allow")), ("maps", 1, (0, "advise")), ("search", 0, (1, "defer"))]
    {
        let tool = json!({"provider": provider, "operation": "web_search", "request": {"query": "q"}, "estimatedExternalCostUsd": 0.01});
        std::fs::write(
            &file,
            json!({"runId": "r", "stepId": "s", "tool": tool, "budget": {"remainingUsd": remaining}}).to_string(),
        )
        .unwrap();
        let output = run(&["decide", file.path().to_str().unwrap()], "");
        assert_eq!((output.status, output.json["decision"].as_str().unwrap()), expected);
    }
}

#[test]
fn a_callers_text_cannot_steer_the_terminal() {
    let name = "\u{1b}[2J\u{9b}\u{202e}";
    let output = run(&["check"], json!({"request": {name: 1}, "schema": {}}).to_string());
    assert!(is_safe_for_a_terminal(&output.text) && is_safe_for_a_terminal(&output.errors));
    assert_eq!(output.json["error"]["schema_pointer"], format!("/request/{name}"));
}

#[test]
fn every_reported_case_gets_its_answer() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/cases");
    let read = |name: &str| std::fs::read(format!("{folder}/{name}")).unwrap();
    for case in serde_json::from_slice::<Vec<Value>>(&read("index.json")).unwrap() {
        let output = run(&[case["args"][0].as_str().unwrap()], read(case["args"][1].as_str().unwrap()));
        for (name, wanted) in case["expected"].as_object().unwrap() {
            let holds = match name.as_str() {
                "exit" => *wanted == output.status,
                "decision_in" => wanted.as_array().unwrap().contains(&output.json["decision"]),
                "stdout_lacks" => !output.text.contains(wanted.as_str().unwrap()),
                field => output.json[field] == *wanted,
            };
            assert!(holds, "{case}: {}", output.text);
        }
    }
}
