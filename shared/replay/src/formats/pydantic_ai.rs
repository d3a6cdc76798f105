//! Pydantic AI's message histories, whose parts each name their `part_kind`.

use serde_json::Value;

use super::fields::{arguments, outcome, text};
use crate::event::{Answer, Call, Event};

pub fn part(part: &Value) -> Option<Event<'_>> {
    let kind = part["part_kind"].as_str()?.trim_start_matches("builtin-");
    let (id, tool) = (text(&part["tool_call_id"]), part["tool_name"].as_str()?);
    let failed = kind == "retry-prompt" || part["outcome"].as_str().is_some_and(|outcome| outcome != "success");
    match kind {
        "tool-call" => Some(Event::Call(Call::new(id, tool, arguments(&part["args"])))),
        "tool-return" | "retry-prompt" => Some(Event::Answer(Answer::new(id, tool, outcome(&part["content"], failed)))),
        _ => None,
    }
}
