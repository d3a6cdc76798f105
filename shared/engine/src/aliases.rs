//! The two tools that need no description: `search:web_search` and `browse:fetch`.

use std::sync::LazyLock;

use preflight_schema::wording::quote;
use preflight_schema::{Document, Issue, IssueCode, Schema};
use serde_json::{Value, json};
use url::Url;

use crate::arguments::Arguments;

static SEARCH: LazyLock<Option<Schema>> = LazyLock::new(|| {
    let query = json!({"type": "string", "minLength": 1, "maxLength": 500});
    let max_results = json!({"type": "integer", "minimum": 1, "maximum": 10});
    closed_object("query", json!({"query": query, "max_results": max_results}))
});
static BROWSE: LazyLock<Option<Schema>> = LazyLock::new(|| closed_object("url", json!({"url": {"type": "string"}})));

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Alias {
    Search,
    Browse,
}

impl Alias {
    pub fn of(provider: &str, operation: &str) -> Option<Self> {
        match (provider, operation) {
            ("search", "web_search") => Some(Self::Search),
            ("browse", "fetch") => Some(Self::Browse),
            _ => None,
        }
    }

    pub fn check(self, request: &Document<'_>) -> Arguments {
        let schema = if self == Self::Search { &SEARCH } else { &BROWSE };
        let arguments = schema
            .as_ref()
            .map_or(Arguments::Valid, |schema| Arguments::strictly(schema.validate(request), request.pointer()));
        let Some(url) = request.value()["url"].as_str().filter(|url| self == Self::Browse && !is_web_url(url)) else {
            return arguments;
        };
        let message = format!("Expected an absolute URL that starts with https:// or http://, got {}.", quote(url));
        let issue = Issue::new(format!("{}/url", request.pointer()), IssueCode::InvalidUrl, message);
        Arguments::Invalid([arguments.issues(), &[issue]].concat())
    }

    /// Whether the call could ask for fewer results.
    pub fn can_shrink(self, request: &Value) -> bool {
        self == Self::Search && request["max_results"].as_f64().is_none_or(|results| results > 1.0)
    }
}

fn closed_object(required: &str, properties: Value) -> Option<Schema> {
    let source =
        json!({"type": "object", "required": [required], "properties": properties, "additionalProperties": false});
    Schema::compile(source, "").ok()
}

fn is_web_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
