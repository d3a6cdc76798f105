use std::time::Duration;

use preflight_guard::{Guard, Input, Policy, Step, ToolDefinition, built_in_settings};
use serde_json::{Value, json};

/// What a call holds and whether it is kept for reuse, or `refused`.
fn terms(policy: &str, server: &str, tool: &str, arguments: Option<Value>) -> String {
    let catalog = preflight_catalog_files::load(None).unwrap();
    let variable = |name: &str| {
        (server == "deep" && name == "DEFAULT_PARAMETERS").then(|| r#"{"search_depth": "advanced"}"#.into())
    };
    let mut guard = Guard::<()>::new(Policy::from_toml(policy, &catalog).unwrap());
    let definition: ToolDefinition =
        serde_json::from_value(json!({"inputSchema": {"properties": {"max_results": {"minimum": 5}}}})).unwrap();
    let tool = guard.tool(tool, &definition, built_in_settings(tool, Some(server), &catalog, variable));
    match guard.begin(&tool, arguments.as_ref().map_or(Input::Opaque, Input::Value), Duration::ZERO) {
        Step::Run(ticket) => format!("{}{}", ticket.held(), if ticket.wants_result() { " kept" } else { "" }),
        _ => "refused".into(),
    }
}

#[test]
fn the_vendors_tools_are_priced_from_their_own_arguments_and_only_searches_are_kept() {
    for (tool, arguments, expected) in [
        ("tavily_search", json!({"max_results": 3}), "0.008 kept"),
        ("tavily_search", json!({"search_depth": "advanced"}), "0.016 kept"),
        ("tavily_extract", json!({"urls": vec!["u"; 6]}), "0.016"),
        ("web_search_exa", json!({"numResults": "25"}), "0.022 kept"),
        ("web_search_advanced_exa", json!({"enableSummary": false}), "0.007 kept"),
        ("web_search_advanced_exa", json!({"enableSummary": true, "numResults": 2, "subpages": 3}), "0.021 kept"),
        ("web_fetch_exa", json!({"urls": "[\"a\", \"b\", \"c\"]"}), "0.003"),
        ("brave_web_search", json!({}), "0.005 kept"),
        ("firecrawl_search", json!({"limit": 11}), "0.0172 kept"),
        ("firecrawl_scrape", json!({"parsers": ["pdf"], "pdfOptions": {"maxPages": 2}}), "0.0129"),
        ("firecrawl_scrape", json!({"pdfOptions": {"maxPages": 2}}), "0.4343"),
        ("firecrawl_scrape", json!({"parsers": []}), "0.4343"),
        ("firecrawl_check_crawl_status", json!({}), "0"),
        ("search", json!({}), "0"),
        ("brave_navigate", json!({}), "0"),
    ] {
        assert_eq!(terms("budget_usd = 5", "gateway", tool, Some(arguments.clone())), expected, "{tool} {arguments}");
    }
    assert_eq!(terms("", "deep", "tavily_search", Some(json!({"search_depth": "basic"}))), "0.016 kept");
}

#[test]
fn under_a_budget_a_call_of_unknown_price_is_refused_until_the_policy_prices_it() {
    let policies = ["", "budget_usd = 5", "budget_usd = 5\ntools.'*'.price_usd = 1"];
    for (server, tool) in
        [("gateway", "firecrawl_crawl"), ("gateway", "tavily_research"), ("exa-search-server", "agent_run")]
    {
        assert_eq!(
            policies.map(|policy| terms(policy, server, tool, Some(json!({})))),
            ["0", "refused", "1"],
            "{tool}"
        );
    }
    assert_eq!(policies.map(|policy| terms(policy, "gateway", "tavily_search", None)), ["0.008", "refused", "1"]);
    assert_eq!(terms(policies[1], "gateway", "agent_run", Some(json!({}))), "0");
}

#[test]
fn the_policy_overrides_what_is_built_in() {
    let terms = |setting: &str| {
        terms(&format!("tools.tavily_search.{setting}"), "", "tavily_search", Some(json!({"max_results": 3})))
    };
    assert_eq!(["reuse = false", "price_usd = 0", "strict = true"].map(terms), ["0.008", "0 kept", "refused"]);
}
