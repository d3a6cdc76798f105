use crate::fit;

#[test]
fn what_common_servers_accept_is_doubtful_and_the_rest_is_broken() {
    const CLOSED: &str = r#"{"properties": {"max_results": {}}, "additionalProperties": false}"#;
    const WITH_DEFAULT: &str = r#"{"required": ["a", "b"], "properties": {"a": {"default": 1}}}"#;
    for (schema, doubtful, broken) in [
        (r#"{"type": "integer", "maximum": 9}"#, r#""5""#, r#""10""#),
        (r#"{"type": "boolean"}"#, r#""true""#, r#""maybe""#),
        (r#"{"type": "array", "items": {"type": "integer"}}"#, r#""[1]""#, r#""[{}]""#),
        (r#"{"enum": [1, 2]}"#, r#""2""#, r#""3""#),
        (r#"{"anyOf": [{"type": "integer"}, {"type": "null"}]}"#, r#""5""#, r#""five""#),
        (CLOSED, r#"{"reason": 1}"#, r#"{"maxResults": 1}"#),
        (CLOSED, r#"{"max_results": 1, "maxResults": 1}"#, r#"{"max_result": 1}"#),
        (WITH_DEFAULT, r#"{"b": 1}"#, r#"{"a": 1}"#),
        (r#"{"pattern": "^[a-z]+$", "maxLength": 3}"#, r#""ABC""#, r#""ABCD""#),
        (r#"{"oneOf": [{"type": "number"}, {"type": "integer"}]}"#, "1", "null"),
        (r#"{"items": {"type": "integer"}}"#, r#"["1", 2]"#, r#"["1", []]"#),
    ] {
        assert_eq!([fit(schema, doubtful), fit(schema, broken)], ["doubtful", "broken"], "{schema}");
    }
}

#[test]
fn tolerance_never_breaks_what_fits() {
    assert_eq!(fit(r#"{"not": {"type": "integer"}}"#, r#""5""#), "fits");
    let both = r#"{"properties": {"a": {"not": {"pattern": "^x"}}, "b": {"type": "integer"}}}"#;
    assert_eq!(fit(both, r#"{"a": "y", "b": "1"}"#), "doubtful");
}

#[test]
fn an_unknown_keyword_is_passed_over_and_the_rest_is_enforced() {
    let schema = r#"{"type": "integer", "optional": true}"#;
    assert_eq!([fit(schema, "1"), fit(schema, "[]")], ["fits", "broken"]);
}
