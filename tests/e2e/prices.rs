//! Each provider's price at its steps, and its limits. The figures are worked out by hand from the vendors' lists.

use serde_json::{Value, json};

use crate::world::World;

fn urls(count: usize) -> Value {
    json!(vec!["https://example.com"; count])
}

/// Each case is params, the least cost and the greatest.
async fn assert_prices(id: &str, base: Value, cases: Value) {
    let instance = World::free().instance();
    for case in cases.as_array().unwrap() {
        let params =
            base.as_object().unwrap().clone().into_iter().chain(case[0].as_object().unwrap().clone()).collect();
        let answer = instance.dry_run(id, Value::Object(params)).await;
        assert_eq!(
            answer.json["estimated_cost"],
            json!({"amount_min": case[1], "amount_max": case[2], "currency": "USD"}),
            "{case} {}",
            answer.text
        );
    }
}

#[tokio::test(start_paused = true)]
async fn tavily() {
    let searches = json!([
        [{}, "0.008", "0.008"],
        [{"search_depth": "ultra-fast", "max_results": 20, "unknown_option": 1, "topic": null}, "0.008", "0.008"],
        [{"search_depth": "advanced"}, "0.016", "0.016"],
        [{"auto_parameters": true}, "0.008", "0.016"],
        [{"auto_parameters": true, "search_depth": "advanced"}, "0.016", "0.016"],
    ]);
    assert_prices("tavily.search", json!({"query": "q"}), searches).await;
    let extractions = json!([
        [{"urls": "https://example.com"}, "0", "0.008"],
        [{"urls": urls(5)}, "0", "0.008"],
        [{"urls": urls(6)}, "0", "0.016"],
        [{"urls": urls(20), "extract_depth": "advanced"}, "0", "0.064"],
    ]);
    assert_prices("tavily.extract", json!({}), extractions).await;
}

#[tokio::test(start_paused = true)]
async fn exa() {
    let searches = json!([
        [{}, "0.007", "0.007"],
        [{"numResults": 10.0}, "0.007", "0.007"],
        [{"numResults": 11}, "0.007", "0.008"],
        [{"numResults": 100}, "0.007", "0.097"],
        [{"num_results": 100}, "0.007", "0.097"],
        [{"contents": {"summary": {"query": "s"}}}, "0.007", "0.017"],
        [{"contents": {"summary": false, "text": true}}, "0.007", "0.007"],
        [{"type": "lite"}, "0.004", "0.004"],
        [{"type": "lite", "numResults": 12, "contents": {"text": true, "summary": false}}, "0.004", "0.006"],
        [{"type": "instant"}, "0.004", "0.007"],
        [{"type": "deep"}, "0.012", "0.012"],
        [{"type": "deep-reasoning", "numResults": 12}, "0.015", "0.017"],
    ]);
    assert_prices("exa.search", json!({"query": "q"}), searches).await;
    let contents = json!([
        [{"urls": urls(3)}, "0", "0.003"],
        [{"ids": urls(3), "text": true, "highlights": {}, "summary": true}, "0", "0.009"],
        [{"urls": urls(2), "text": true, "subpages": 4}, "0", "0.01"],
    ]);
    assert_prices("exa.contents", json!({}), contents).await;
}

#[tokio::test(start_paused = true)]
async fn brave() {
    assert_prices("brave.web_search", json!({}), json!([[{"q": "word ".repeat(75), "count": 20}, "0", "0.005"]])).await;
}

#[tokio::test(start_paused = true)]
async fn firecrawl() {
    let scrapes = json!([
        [{}, "0.0043", "0.0043"],
        [{"formats": ["markdown", {"type": "json"}]}, "0.0215", "0.0215"],
        [{"formats": ["audio", "video", {"type": "question"}, {"type": "highlights"}], "redactPII": true}, "0.0903", "0.0903"],
        [{"url": "https://X.com/user"}, "0.129", "0.129"],
        [{"url": "https://dropbox.com/x.com"}, "0.0043", "0.0043"],
        [{"parsers": [{"type": "pdf", "maxPages": 10}]}, "0.0043", "0.0473"],
        [{"parsers": [{"type": "pdf", "maxPages": 10}], "redactPII": true}, "0.0215", "0.2365"],
        [{"parsers": null}, "0.0043", "0.4343"],
        [{"parsers": ["image", {"type": "pdf", "maxPages": 5000}]}, "0.0043", "21.9343"],
        [{"formats": [{"type": "json", "checkPromptInjection": true}]}, "0.0215", "0.0387"],
        [{"url": "https://www.linkedin.com/in/a"}, "0.0043", "0.1763"],
    ]);
    assert_prices("firecrawl.scrape", json!({"url": "https://example.com", "parsers": []}), scrapes).await;
    let dear_sites = ["linkedin.com", "instagram.com", "tiktok.com", "x.com", "twitter.com"];
    let searches = json!([
        [{}, "0.0086", "0.0086"],
        [{"limit": 11}, "0.0086", "0.0172"],
        [{"enterprise": ["zdr"]}, "0.0086", "0.043"],
        [{"limit": 10, "sources": ["web", "news", "images"]}, "0.0086", "0.0258"],
        [{"limit": 2, "scrapeOptions": {"parsers": []}, "excludeDomains": ["x.com", "twitter.com"]}, "0.0086", "0.3612"],
        [{"limit": 2, "scrapeOptions": {"parsers": []}, "excludeDomains": dear_sites[..3]}, "0.0086", "0.2666"],
        [{"limit": 2, "scrapeOptions": {"parsers": []}, "excludeDomains": dear_sites}, "0.0086", "0.0172"],
        [{"limit": 2, "scrapeOptions": {"parsers": [], "formats": ["json"]}}, "0.0086", "0.3956"],
    ]);
    assert_prices("firecrawl.search", json!({"query": "q"}), searches).await;
}

#[tokio::test(start_paused = true)]
async fn an_assumed_cap_is_among_the_effects() {
    let instance = World::free().instance();
    for (parsers, is_assumed) in [(json!(["pdf"]), true), (json!([]), false), (json!([{"maxPages": 1}]), false)] {
        let answer =
            instance.dry_run("firecrawl.scrape", json!({"url": "https://example.com", "parsers": parsers})).await;
        assert_eq!(answer.json["effects"].to_string().contains("at most 100 pages"), is_assumed);
    }
}

#[tokio::test(start_paused = true)]
async fn what_a_vendor_refuses_is_invalid() {
    let instance = World::free().instance();
    for (id, params, pointer) in [
        ("tavily.search", json!({"query": "q".repeat(1_501)}), "/params/query"),
        ("tavily.search", json!({"query": "q", "max_results": 21}), "/params/max_results"),
        ("tavily.extract", json!({"urls": urls(21)}), "/params/urls"),
        ("tavily.extract", json!({"urls": urls(1), "chunks_per_source": 2}), "/params/query"),
        ("exa.search", json!({"query": "q", "numResults": 101}), "/params/numResults"),
        ("exa.search", json!({"query": "q", "type": "lite", "outputSchema": {}}), "/params/outputSchema"),
        ("exa.search", json!({"query": "q", "type": "lite", "additionalQueries": ["a"]}), "/params/additionalQueries"),
        ("exa.search", json!({"query": "q", "type": "lite", "contents": {"summary": {}}}), "/params/contents/summary"),
        (
            "exa.search",
            json!({"query": "q", "type": "lite", "contents": {"maxAgeHours": 0}}),
            "/params/contents/maxAgeHours",
        ),
        ("exa.contents", json!({"urls": null}), "/params"),
        ("firecrawl.search", json!({"query": "q", "scrape_options": {}}), "/params/scrape_options"),
        ("brave.web_search", json!({"q": "word ".repeat(76)}), "/params/q"),
        ("firecrawl.scrape", json!({"url": "u", "timeout": 999}), "/params/timeout"),
        (
            "firecrawl.search",
            json!({"query": "q", "includeDomains": ["a"], "excludeDomains": ["b"]}),
            "/params/excludeDomains",
        ),
    ] {
        assert_eq!(instance.dry_run(id, params).await.json["violations"][0]["schema_pointer"], pointer, "{id}");
    }
}
