//! OpenAPI 3.1, with every schema derived from the types that the routes read and write.

use preflight_catalog::{Capability, DryRun, DryRunRequest, InvokeRequest, Invoked, Listing};
use preflight_engine::envelope::{MAX_NUMBER, input_schema, output_schema};
use preflight_engine::{CheckReport, CheckRequest, ErrorBody, ToolCall, Verdict};
use preflight_x402::statement::{CollectRequest, Collection, Entries, Report, Selection};
use serde_json::{Map, Value, json};

use crate::examples::Example;

const BAD_BODY: [(&str, &str); 3] = [
    ("400", "The request is faulty. The error names the field."),
    ("408", "The body did not arrive in time."),
    ("413", "The body is over 65,536 bytes."),
];
const REPLAYED: &str = "`true` when the answer was stored by an earlier request.";
const NO_CAPABILITY: (&str, &str) = ("404", "There is no such capability or version. The hint names the nearest.");

pub fn document(examples: &[Example<'_>]) -> serde_json::Result<Value> {
    let mut paths = json!({
        "/check-request": {"post": with_body("CheckRequest", operation(
            "checkRequest", "Check a body against a JSON Schema", "CheckReport", &[]))},
        "/v0.2/preflight/tool-call": {"post": tool_call()},
        "/v0.2/usage/dump": {"post": {
            "operationId": "usageDump",
            "summary": "Reserved: usage exports are not available",
            "responses": {"503": response("Always capability_unavailable.", "Error")},
        }},
        "/v1/capabilities": {"get": with_parameters(
            [parameter("query", "cursor", json!({"type": "string"})),
             parameter("query", "limit", json!({"type": "integer", "minimum": 1, "maximum": MAX_NUMBER}))],
            operation("listCapabilities", "List capabilities, at most 100 a page", "Listing", &BAD_BODY[..1]))},
        "/v1/capabilities/{id}": {"get": with_parameters(
            [parameter("path", "id", json!({"type": "string", "examples": ["tavily.search"]})),
             parameter("query", "version", json!({"type": "string"}))],
            operation("describe", "Describe a capability", "Capability", &[NO_CAPABILITY]))},
        "/v1/dry_run": {"post": with_body("DryRunRequest", operation(
            "dryRun", "Check a call, and get its effects and its cost", "DryRun", &[NO_CAPABILITY]))},
        "/v1/invoke": {"post": invoke()},
        "/v1/payments": {"get": with_selection(books(
            "listPayments", "List open payments, and then sales in order of time", "Payments"))},
        "/v1/payments/report": {"get": with_selection(books(
            "reportPayments", "Sum payments by day; pages add up", "PaymentReport"))},
        "/v1/payments/collect": {"post": with_body("CollectRequest", books(
            "collectPayments", "Resolve open payments from the chain; steps add up", "Collection"))},
        "/mcp": {"post": mcp()},
    });
    for (index, example) in examples.iter().enumerate().filter(|(_, example)| example.status == "200") {
        if let Some(path) = example.head.lines().next().and_then(|line| line.strip_prefix("POST ")) {
            let content = &mut paths[path]["post"]["requestBody"]["content"]["application/json"];
            let (value, answer): (Value, Value) =
                (serde_json::from_str(example.body)?, serde_json::from_str(example.answer)?);
            let summary = Some(example.title).filter(|title| !title.is_empty()).or(value["capability_id"].as_str());
            let description = format!("The answer includes `{answer}`.");
            content["examples"][format!("example{index:02}")] =
                json!({"summary": summary.unwrap_or(path), "description": description, "value": value});
        }
    }
    Ok(json!({
        "openapi": "3.1.0",
        "info": {
            "title": "Agent Preflight",
            "version": env!("CARGO_PKG_VERSION"),
            "description": "Judges a tool call before an agent spends money on it, and never makes the call. @PAYMENT@",
        },
        "externalDocs": {"url": "@URL@/docs"},
        "servers": [{"url": "@URL@"}],
        "paths": paths,
        "components": {
            "schemas": {
                "CheckRequest": input_schema::<CheckRequest>(),
                "CheckReport": output_schema::<CheckReport>(),
                "ToolCall": input_schema::<ToolCall>(),
                "Verdict": output_schema::<Verdict>(),
                "Listing": output_schema::<Listing<'_>>(),
                "Capability": output_schema::<Capability>(),
                "DryRunRequest": input_schema::<DryRunRequest>(),
                "DryRun": output_schema::<DryRun>(),
                "InvokeRequest": input_schema::<InvokeRequest>(),
                "Invoked": output_schema::<Invoked>(),
                "Payments": output_schema::<Entries>(),
                "PaymentReport": output_schema::<Report>(),
                "CollectRequest": input_schema::<CollectRequest>(),
                "Collection": output_schema::<Collection>(),
                "Error": output_schema::<ErrorBody>(),
                "JsonRpc": {
                    "description": "A JSON-RPC message or, in revision 2025-03-26, a batch of them.",
                    "type": ["object", "array"],
                    "required": ["jsonrpc"],
                    "properties": {"jsonrpc": {"const": "2.0"}},
                },
            },
            "securitySchemes": {
                "token": {"type": "http", "scheme": "bearer", "description": "A budget's token, or the operator key."},
            },
        },
    }))
}

fn tool_call() -> Value {
    let errors = [
        ("402", "Payment is required, or was refused. Nothing was charged."),
        ("409", "The payment or its identifier belongs to another request."),
        ("503", "Payments are down, or the settlement is pending. Send the same request and header again."),
    ];
    let mut signature = parameter("header", "PAYMENT-SIGNATURE", json!({"type": "string"}));
    signature["description"] = "The signed x402 version 2 payment, as JSON in base64.".into();
    let decide = operation("preflightToolCall", "Decide whether to make a tool call", "Verdict", &errors);
    let mut decide = with_parameters([signature], with_body("ToolCall", decide));
    decide["description"] = "@PAYMENT@".into();
    let responses = &mut decide["responses"];
    responses["200"]["headers"] = json!({
        "PAYMENT-RESPONSE": header("The x402 receipt, as JSON in base64."),
        "Idempotent-Replayed": header(REPLAYED),
    });
    responses["402"]["headers"] = json!({"PAYMENT-REQUIRED": header("The x402 challenge, as JSON in base64.")});
    decide
}

fn invoke() -> Value {
    let errors = [
        ("401", "The token is missing, wrong, replaced or revoked."),
        ("403", "This token may not do this."),
        ("404", "There is no such capability, version, budget, hold or approval."),
        (
            "409",
            "A dry run, an approval or more budget is needed, too many approvals wait, or a key or a hold is already used.",
        ),
        ("503", "The store or the server is busy, or invoke is closed on this deployment."),
    ];
    let summary = "Clear a call against a budget, or run a wallet or handover operation";
    let mut invoke = with_body("InvokeRequest", operation("invoke", summary, "Invoked", &errors));
    invoke["responses"]["200"]["headers"] = json!({"Idempotent-Replayed": header(REPLAYED)});
    invoke["security"] = json!([{"token": []}]);
    invoke
}

fn books(id: &str, summary: &str, answer: &str) -> Value {
    let errors = [
        BAD_BODY[0],
        ("401", "The operator key is missing or wrong."),
        ("503", "The store is busy, or the books are closed on this deployment."),
    ];
    let mut books = operation(id, summary, answer, &errors);
    books["security"] = json!([{"token": []}]);
    books
}

fn with_selection(mut operation: Value) -> Value {
    let selection = input_schema::<Selection>();
    let fields = selection["properties"].as_object().into_iter().flatten().map(|(name, field)| {
        // A query has no null: a field is left out instead.
        let mut schema = field.clone();
        schema["type"] = field["type"][0].clone();
        parameter("query", name, schema)
    });
    operation["parameters"] = fields.collect();
    operation
}

fn mcp() -> Value {
    let errors = [("403", "A local server refuses a foreign Host or Origin.")];
    let mut mcp =
        with_body("JsonRpc", operation("mcp", "The Model Context Protocol, over Streamable HTTP", "JsonRpc", &errors));
    mcp["responses"]["202"] = json!({"description": "A notification was received."});
    mcp["responses"]["400"] = response("The body is not a valid MCP message.", "JsonRpc");
    mcp["responses"]["404"] = response("There is no such method.", "JsonRpc");
    mcp
}

fn operation(id: &str, summary: &str, answer: &str, errors: &[(&str, &str)]) -> Value {
    let mut responses: Map<_, _> =
        errors.iter().map(|(status, text)| (status.to_string(), response(text, "Error"))).collect();
    responses.insert("200".into(), response("The answer.", answer));
    responses.insert("429".into(), json!({"description": "API Gateway is throttling. Nothing was done."}));
    if let Some(unavailable) = responses.get_mut("503") {
        unavailable["headers"] = json!({"Retry-After": header("The seconds to wait, when a retry can help.")});
    }
    json!({"operationId": id, "summary": summary, "responses": responses})
}

fn with_body(schema: &str, mut operation: Value) -> Value {
    operation["requestBody"] = json!({"required": true, "content": content(schema)});
    for (status, text) in BAD_BODY {
        operation["responses"][status] = response(text, "Error");
    }
    operation
}

fn with_parameters<const N: usize>(parameters: [Value; N], mut operation: Value) -> Value {
    operation["parameters"] = parameters.to_vec().into();
    operation
}

fn parameter(place: &str, name: &str, schema: Value) -> Value {
    json!({"in": place, "name": name, "required": place == "path", "schema": schema})
}

fn header(description: &str) -> Value {
    json!({"description": description, "schema": {"type": "string"}})
}

fn response(description: &str, schema: &str) -> Value {
    json!({"description": description, "content": content(schema)})
}

fn content(schema: &str) -> Value {
    json!({"application/json": {"schema": {"$ref": format!("#/components/schemas/{schema}")}}})
}
