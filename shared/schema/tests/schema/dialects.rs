use preflight_schema::{Document, Schema};
use serde_json::json;

use crate::report;

#[test]
fn geminis_schemas_are_enforced() {
    let tags = json!({"type": "ARRAY", "items": {"type": "STRING", "maxLength": "2"}, "minItems": "1"});
    let properties = json!({"tags": tags, "count": {"type": "INTEGER", "nullable": true}});
    let source = json!({"type": "OBJECT", "properties": properties, "propertyOrdering": ["tags", "count"]});
    let schema = Schema::compile(source, "").unwrap();
    let fits = |value| schema.validate(&Document::new(&value, "")).unwrap().errors.is_empty();
    assert!(fits(json!({"tags": ["ab"], "count": null})));
    assert!(![json!({"tags": []}), json!({"tags": ["abc"]}), json!({"count": 1.5}), json!([])].into_iter().any(fits));
}

#[test]
fn a_stray_key_is_the_rename_of_one_missing_key_at_most() {
    let errors = report(r#"{"required": ["item_name", "item_size"]}"#, r#"{"itemName": "a"}"#).errors;
    let repairs = Vec::from_iter(errors.iter().map(|error| error.message.split_once(". ").unwrap().1));
    assert_eq!(repairs, ["Rename \"itemName\" to \"item_name\".", "Add it."]);
}

#[test]
fn defaults_are_filled_in_at_any_depth() {
    let rows = json!({"items": {"$ref": "#/$defs/row"}});
    let row = json!({"properties": {"size": {"default": 1}}});
    let source = json!({"properties": {"limit": {"default": 5}, "rows": rows}, "$defs": {"row": row}});
    let value = json!({"rows": [{}, {"size": null}]});
    let filled = Schema::compile(source, "").unwrap().with_defaults(&Document::new(&value, "")).into_owned();
    assert_eq!(filled, json!({"limit": 5, "rows": [{"size": 1}, {"size": null}]}));
}

#[test]
fn a_key_that_grows_when_it_is_escaped_stands_in_one_path_only() {
    let value = json!({"\u{1}".repeat(10_000): vec![0; 100]});
    let errors = report(r#"{"additionalProperties": {"items": false}}"#, &value.to_string()).errors;
    assert_eq!(errors.len(), 1);
}
