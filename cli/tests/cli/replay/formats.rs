//! One conversation, as each writer logs it.

use serde_json::{Value, json};

use super::{Call, counts, lines, totals};
use crate::run;

/// The second read can be reused, and the last one only if the error before it is taken for a result.
const CALLS: [Call; 6] =
    [("read", "a"), ("read", "a"), ("write", "ok"), ("read", "!gone"), ("read", "b"), ("write", "ok")];

struct Turn {
    at: usize,
    id: String,
    tool: &'static str,
    result: &'static str,
    failed: bool,
}

fn log<const N: usize>(write: impl Fn(Turn) -> [Value; N]) -> Vec<Value> {
    let turn = |(at, (tool, result)): (usize, Call)| {
        write(Turn { at, id: format!("c{at}"), tool, result, failed: result.starts_with('!') })
    };
    CALLS.into_iter().enumerate().flat_map(turn).collect()
}

fn assert_read(input: impl ToString) {
    let input = input.to_string();
    assert_eq!(totals(&input), [6, 1, 0, 0], "{input}");
}

#[test]
fn bedrock_s_invocation_log() {
    let messages = log(|Turn { id, tool, result, failed, .. }| {
        let status = if failed { "error" } else { "success" };
        let result = json!({"toolUseId": id, "content": [{"json": {"a": result}}], "status": status});
        [
            json!({"role": "assistant", "content": [{"toolUse": {"toolUseId": id, "name": tool, "input": {}}}]}),
            json!({"role": "user", "content": [{"toolResult": result}]}),
        ]
    });
    assert_read(lines((0..=12).step_by(2).map(|at| {
        let output = json!({"outputBodyJson": {"output": {"message": messages.get(at)}}});
        json!({"input": {"inputBodyJson": {"messages": messages[..at]}}, "output": output})
    })));
}

#[test]
fn gemini_in_snake_case_without_ids() {
    assert_read(json!(log(|Turn { tool, result, failed, .. }| {
        let response = json!({"name": tool, "response": {(if failed { "error" } else { "result" }): result}});
        [
            json!({"role": "model", "parts": [{"function_call": {"name": tool}, "function_response": null}]}),
            json!({"parts": [{"function_call": null, "function_response": response}]}),
        ]
    })));
}

#[test]
fn gemini_cli_writes_a_message_again() {
    let written = log(|Turn { at, id, tool, result, failed }| {
        let message = |status, result| {
            let call = json!({"id": id, "name": tool, "args": {}, "status": status, "result": result});
            json!({"id": format!("m{at}"), "type": "gemini", "toolCalls": [call]})
        };
        let result = json!([{"functionResponse": {"id": id, "response": {"output": result}}}]);
        let ended = message(if failed { "error" } else { "success" }, result);
        [message("executing", Value::Null), ended.clone(), ended]
    });
    assert_read(lines(written.iter().cloned().chain([json!({"$set": {"messages": written}})])));
}

#[test]
fn vercel_ui_messages() {
    let parts = log(|Turn { id, tool, result, failed, .. }| {
        let (state, field) = if failed { ("output-error", "errorText") } else { ("output-available", "output") };
        let part =
            json!({"type": format!("tool-{tool}"), "toolCallId": id, "state": state, "input": {}, field: result});
        [json!({"type": "step-start"}), part]
    });
    assert_read(json!([{"role": "assistant", "parts": parts}]));
}

#[test]
fn langchain_s_serializers() {
    let as_dumpd =
        |_, class, fields| json!({"lc": 1, "type": "constructor", "id": ["langchain", class], "kwargs": fields});
    let as_dict = |kind, _, fields| json!({"type": kind, "data": fields});
    for wrap in [as_dumpd, as_dict] as [fn(&'static str, &'static str, Value) -> Value; 2] {
        assert_read(json!(log(|Turn { id, tool, result, failed, .. }| {
            let (block, status) = (json!({"type": "tool_use", "id": id, "name": tool}), failed.then_some("error"));
            [
                wrap(
                    "ai",
                    "AIMessage",
                    json!({"content": [block], "tool_calls": [{"id": id, "name": tool, "args": {}}]}),
                ),
                wrap("tool", "ToolMessage", json!({"content": result, "tool_call_id": id, "status": status})),
            ]
        })));
    }
}

#[test]
fn pydantic_ai_s_messages() {
    assert_read(json!(log(|Turn { id, tool, result, failed, .. }| {
        let part = |kind| json!({"part_kind": kind, "tool_name": tool, "tool_call_id": id, "content": result});
        ["tool-call", if failed { "retry-prompt" } else { "tool-return" }].map(|kind| json!({"parts": [part(kind)]}))
    })));
}

#[test]
fn codex_with_its_wall_times_and_echoes() {
    assert_read(lines(log(|Turn { at, id, tool, result, failed }| {
        let output =
            if failed { "Error: gone".into() } else { format!("Wall time: 0.{at} seconds\nOutput:\n{result}") };
        let call = json!({"type": "function_call", "call_id": id, "name": tool, "arguments": "{}"});
        [
            json!({"type": "response_item", "payload": call}),
            json!({"type": "response_item", "payload": {"type": "function_call_output", "call_id": id, "output": output}}),
            json!({"type": "compacted", "payload": {"replacement_history": [call]}}),
        ]
    })));
}

#[test]
fn claude_code_with_its_reminders_and_progress() {
    assert_read(lines(log(|Turn { at, id, tool, result, failed }| {
        let content = format!("{result}\n\n<system-reminder>\n{at}\n</system-reminder>");
        let call = json!({"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": tool, "input": {}}]});
        let block = json!({"type": "tool_result", "tool_use_id": id, "content": content, "is_error": failed});
        [
            json!({"uuid": format!("a{at}"), "message": call}),
            json!({"uuid": format!("p{at}"), "type": "progress", "data": {"message": call}}),
            json!({"uuid": format!("u{at}"), "message": {"role": "user", "content": [block]}}),
        ]
    })));
}

#[test]
fn the_openhands_sdk() {
    assert_read(json!({"history": log(|Turn { id, tool, result, failed, .. }| {
        let seen = json!({"content": [{"type": "text", "text": result}], "is_error": failed});
        [("ActionEvent", "tool_call", json!({"arguments": "{}"})), ("ObservationEvent", "observation", seen)].map(
            |(kind, field, it)| json!({"kind": kind, "source": "agent", "tool_name": tool, "tool_call_id": id, field: it}),
        )
    })}));
}

#[test]
fn swe_agent_without_function_calling() {
    assert_read(json!({"trajectory": log(|Turn { tool, result, failed, .. }| {
        [json!({"action": format!("{tool} a.py"), "observation": if failed { "Error: gone" } else { result }})]
    })}));
}

#[test]
fn jaeger_in_any_order_and_with_two_spans_for_a_call() {
    let mut spans = log(|Turn { at, id, tool, result, failed }| {
        let tags = [
            ("gen_ai.tool.call.id", json!(id)),
            ("gen_ai.tool.call.arguments", json!("{}")),
            ("gen_ai.tool.call.result", json!(result)),
            ("error", json!(failed)),
        ];
        let tags = tags.map(|(key, value)| json!({"key": key, "value": value}));
        [0, 10].map(|inner| {
            let (name, start) = (format!("execute_tool {tool}"), 1_800_000_000_000_000 + at as u64 * 1_000 + inner);
            json!({"traceID": "t", "spanID": start, "operationName": name, "startTime": start, "duration": 500 - 2 * inner, "tags": tags})
        })
    });
    spans.reverse();
    assert_read(json!({"data": [{"spans": spans}]}));
}

#[test]
fn spans_without_arguments_are_counted_and_not_judged() {
    let spans = log(|Turn { id, tool, .. }| [json!({"spanId": id, "name": format!("execute_tool {tool}")})]);
    let output = run(&["replay", "-", "--json", "--read-only", "read"], lines(spans));
    assert_eq!((counts(&output), &output.json["total"]["unjudged"]), ([6, 0, 0, 0], &json!(6)));
}

#[test]
fn each_request_s_own_schemas_judge_its_calls() {
    let schema = json!({"type": "object", "required": ["id"]});
    let messages = json!([
        {"role": "assistant", "tool_calls": [{"id": "c", "function": {"name": "read", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c", "content": "Error: id is required"},
    ]);
    for mut request in [
        json!({"tools": [{"function": {"name": "read", "parameters": schema}}]}),
        json!({"tools": [{"functionDeclarations": [{"name": "read", "parameters": schema}]}]}),
        json!({"toolConfig": {"tools": [{"toolSpec": {"name": "read", "inputSchema": {"json": schema}}}]}}),
    ] {
        request["messages"] = messages.clone();
        assert_eq!(totals(lines([request, json!({"messages": messages})])), [2, 1, 0, 0]);
    }
}
