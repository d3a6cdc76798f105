//! The catalog and dry runs.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::world::World;
use crate::world::client::{upload, with};

const UPLOAD: &str = "documents.document.upload";

#[tokio::test(start_paused = true)]
async fn a_valid_dry_run_has_the_documented_shape_and_makes_no_call() {
    let world = World::free();
    let answer = world.instance().dry_run(UPLOAD, upload("")["params"].take()).await.json;
    let expected = json!({
        "interface_version": "1.0", "valid": true, "capability_id": UPLOAD, "resolved_version": "1.0.0",
        "audit_id": answer["audit_id"].as_str().unwrap(), "would_require_approval": false,
        "estimated_cost": {"amount_min": "0.09", "amount_max": "0.09", "currency": "credits"},
        "effects": [{"kind": "create", "resource": "document", "description": "Would upload and process one document."}],
    });
    assert_eq!((answer, world.take_calls()), (expected, vec![]));
}

#[tokio::test(start_paused = true)]
async fn an_invalid_dry_run_has_the_documented_shape_and_lists_every_field() {
    let answer = World::free().instance().dry_run(UPLOAD, json!({"mime_type": "application/zip"})).await;
    let said = |pointer: &str| answer.json["violations"][0].pointer(pointer).and_then(Value::as_str).unwrap();
    let violation = json!({
        "code": "validation_error", "message": said("/message"), "hint": said("/hint"), "retryable": false,
        "schema_pointer": "/params/filename", "audit_id": said("/audit_id"),
        "details": [
            {"schema_pointer": "/params/filename", "message": said("/details/0/message")},
            {"schema_pointer": "/params/mime_type", "message": said("/details/1/message")},
        ],
    });
    assert_eq!(
        (answer.status, &answer.json),
        (200, &json!({"valid": false, "violations": [violation], "effects": []}))
    );
}

#[tokio::test(start_paused = true)]
async fn what_cannot_be_dry_run_is_refused_with_a_way_on() {
    let instance = World::free().instance();
    for answer in
        [instance.dry_run("tavily.serch", json!({})).await, instance.get("/v1/capabilities/tavily_search").await]
    {
        assert!(answer.status == 404 && answer.json["error"]["hint"].as_str().unwrap().contains("tavily.search"));
    }
    assert_eq!(instance.post("/v1/dry_run", &json!({"capability_id": UPLOAD, "version": "2.0.0"})).await.status, 404);
    assert_eq!(instance.get("/v1/capabilities/%ff").await.brief(), "404 not_found");
    assert_eq!(instance.dry_run("wallet.agent_budget.get", json!({})).await.brief(), "400 dry_run_not_applicable");
}

#[tokio::test(start_paused = true)]
async fn the_pages_of_the_catalog_cover_every_kind_of_contract() {
    let (instance, mut query, mut all) = (World::free().instance(), "limit=7".to_owned(), Vec::new());
    loop {
        let page = instance.get(&format!("/v1/capabilities?{query}")).await.json;
        all.extend(page["capabilities"].as_array().unwrap().clone());
        let Some(cursor) = page["next_cursor"].as_str() else { break };
        query = format!("limit=7&cursor={cursor}");
    }
    let kinds = |pointer| all.iter().map(|it| it.pointer(pointer).unwrap().as_str()).collect::<BTreeSet<_>>().len();
    assert_eq!(
        ["/capability_id", "/dry_run", "/billing/preflight", "/billing/cost_class"].map(kinds),
        [all.len(), 3, 3, 4]
    );
    assert_eq!(json!(all), instance.get("/v1/capabilities").await.json["capabilities"]);
    assert_eq!(instance.get("/v1/capabilities?limit=0").await.brief(), "400 validation_error");
}

#[tokio::test(start_paused = true)]
async fn a_capability_gives_a_decision_its_schema_price_and_effects() {
    let instance = World::free().instance();
    let decide = async |id: &str, request: Value, remaining: f64, history: Value| {
        let call = json!({
            "runId": "r", "stepId": "s", "tool": {"provider": "p", "operation": "o", "capabilityId": id, "request": request},
            "budget": {"remainingUsd": remaining}, "task": {"goalHash": "g"}, "history": history,
            "capabilities": {"canReusePriorResult": true}, "freshnessTtlSeconds": 60,
        });
        instance.post("/v0.2/preflight/tool-call", &call).await.json
    };
    let advanced = json!({"query": "q", "search_depth": "advanced"});
    assert_eq!(decide("tavily.search", advanced.clone(), 0.015, json!([])).await["decision"], "defer");
    assert_eq!(decide("tavily.search", json!({}), 1.0, json!([])).await["issues"][0]["path"], "/tool/request/query");
    assert_eq!(
        decide(UPLOAD, json!({}), 1.0, json!([])).await["error"]["schema_pointer"],
        "/tool/estimatedExternalCostUsd"
    );
    let write = json!({"toolCallId": "w", "fingerprint": "other", "outcome": "success", "ageSeconds": 1});
    let (page, clicks) =
        (json!({"url": "https://example.com"}), json!({"url": "https://example.com", "actions": [{}]}));
    for (id, request, alone, after_write) in [
        ("tavily.search", advanced, "reuse", "reuse"),
        ("firecrawl.scrape", page, "reuse", "allow"),
        ("firecrawl.scrape", clicks, "advise", "advise"),
    ] {
        let stub = decide(id, request.clone(), 1.0, json!([])).await["historyEntry"].take();
        let done = with(with(with(stub, "outcome", "success"), "ageSeconds", 5), "resultReference", "kept");
        assert_eq!(decide(id, request.clone(), 1.0, json!([done])).await["decision"], alone, "{request}");
        assert_eq!(decide(id, request.clone(), 1.0, json!([done, write])).await["decision"], after_write, "{request}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_misspelt_parameter_draws_a_warning_and_an_unknown_one_does_not() {
    let instance = World::free().instance();
    let params = json!({"query": "q", "num_results": 50, "contents": {"sumary": true}, "brandNew": 1});
    let answer = instance.dry_run("exa.search", params).await.json;
    let warnings = answer["warnings"].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(warnings.iter().map(|it| &it["schema_pointer"])),
        ["/params/contents/sumary", "/params/num_results"]
    );
    assert!(
        answer["valid"] == true && warnings[1]["message"].as_str().unwrap().ends_with("Did you mean \"numResults\"?")
    );
}

#[tokio::test(start_paused = true)]
async fn an_unknown_capability_points_to_the_ways_around_the_catalog() {
    let answer = World::free().instance().dry_run("maps.geocode", json!({})).await.json;
    let hint = answer["error"]["hint"].as_str().unwrap();
    assert!(hint.contains("wallet.agent_budget.reserve") && hint.contains("CATALOG_PATH"), "{hint}");
}
