//! Any body gets an answer or a refusal, and the published schema accepts whatever the parser does.
#![no_main]

use std::sync::LazyLock;

use preflight_catalog::{DryRunRequest, InvokeRequest};
use preflight_engine::schema::{Document, Schema};
use preflight_engine::{CheckRequest, NoCatalog, Proposal, ToolCall, envelope};
use serde_json::Value;

static TOOL_CALL: LazyLock<Value> = LazyLock::new(envelope::input_schema::<ToolCall>);

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    if let Ok(proposal) = Proposal::from_request(body, &NoCatalog) {
        serde_json::to_vec(&proposal.decide()).unwrap();
        let schema = Schema::compile(TOOL_CALL.clone(), "").unwrap();
        if let Some(report) =
            envelope::read_value(body).ok().and_then(|request| schema.validate(&Document::new(&request, "")).ok())
        {
            assert_eq!(report.errors, []);
        }
    }
    _ = CheckRequest::from_json(body).and_then(|request| request.check());
    _ = (envelope::read::<DryRunRequest>(body), envelope::read::<InvokeRequest>(body));
});
