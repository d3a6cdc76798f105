//! Reads a tool's result, and writes the few results that the relay makes itself.

use std::borrow::Cow;

use preflight_guard::{Refusal, Reply};
use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::frame::{Frame, Text, object};

/// The `result` or the `error` of an answer to `tools/call`, or the state of a task.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Fields<'a> {
    #[serde(borrow)]
    content: Option<&'a RawValue>,
    #[serde(borrow)]
    structured_content: Option<&'a RawValue>,
    is_error: Option<bool>,
    result_type: Option<String>,
    #[serde(borrow)]
    message: Option<&'a RawValue>,
    code: Option<i64>,
    #[serde(borrow)]
    task: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(borrow)]
    text: Text<'a>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Task {
    pub task_id: String,
    pub status: Option<String>,
}

/// What the answer to `tools/call` is.
pub enum Answer<'a> {
    Final(Outcome<'a>),
    /// The client will repeat the call with what the tool asked for.
    InputRequired,
    /// The call goes on as a task, whose id is absent if it is of a kind that is not known here.
    Task(Option<String>),
}

#[derive(Default)]
pub struct Outcome<'a> {
    /// Absent if the result has another shape than MCP gives it.
    text: Option<Cow<'a, str>>,
    structured: &'a str,
    is_error: bool,
    /// The list of blocks, or an error's message.
    place_for_note: Option<&'a str>,
}

impl<'a> Answer<'a> {
    pub fn of(frame: &Frame<'a>) -> Self {
        let Some(body) = frame.result.or(frame.error).map(RawValue::get) else {
            return Self::Final(Outcome::default());
        };
        let fields: Fields<'a> = object(body).unwrap_or_default();
        if frame.result.is_none() {
            let message = fields.message.map(RawValue::get).filter(|message| message.starts_with('"'));
            let words = message.and_then(|message| serde_json::from_str::<String>(message).ok()).unwrap_or_default();
            let text = format!("MCP error {}: {words}", fields.code.unwrap_or_default());
            return Self::Final(Outcome {
                text: Some(text.into()),
                structured: "",
                is_error: true,
                place_for_note: message,
            });
        }
        let task_id = |task: &str| object(task).map(|task: Task| task.task_id);
        match (fields.result_type.as_deref(), fields.task) {
            (Some("input_required"), _) => Self::InputRequired,
            (_, Some(task)) if fields.content.is_none() => Self::Task(task_id(task.get())),
            (None | Some("complete"), _) => Self::Final(Outcome::of(&fields)),
            (Some(_), _) => Self::Task(task_id(body)),
        }
    }
}

impl<'a> Outcome<'a> {
    fn of(fields: &Fields<'a>) -> Self {
        let content = fields.content.map(RawValue::get).filter(|content| content.starts_with('['));
        let text = content.and_then(text_of);
        let structured = fields.structured_content.map_or("", RawValue::get);
        Self { text, structured, is_error: fields.is_error == Some(true), place_for_note: content }
    }

    pub fn reply<Kept>(&self) -> Reply<'_, Kept> {
        match &self.text {
            _ if self.is_error => Reply::error(self.text.as_deref().unwrap_or_default()),
            Some(text) => Reply::result(text),
            None => Reply::opaque(),
        }
        .with(self.structured)
    }

    /// `whole`, from which this was read, with the note added and every other byte as it was.
    pub fn with_note(&self, whole: &str, note: &str) -> Option<String> {
        let place = self.place_for_note?;
        let end = place.as_ptr().addr().checked_sub(whole.as_ptr().addr())? + place.len() - 1;
        let addition = if place.starts_with('"') {
            let quoted = json!(format!("\n{note}")).to_string();
            quoted[1..quoted.len() - 1].to_owned()
        } else {
            let comma = if place[1..].trim_start() == "]" { "" } else { "," };
            format!("{comma}{}", json!({"type": "text", "text": note}))
        };
        Some([whole.get(..end)?, &addition, whole.get(end..)?].concat())
    }
}

/// What a model reads of a list of blocks. One that is not text stands as its JSON.
fn text_of(content: &str) -> Option<Cow<'_, str>> {
    // Nearly every result is one text, which then takes one pass.
    if let Ok([Block { text }]) = serde_json::from_str::<[Block<'_>; 1]>(content) {
        return Some(text.0);
    }
    let blocks: Vec<&RawValue> = serde_json::from_str(content).ok()?;
    let texts = blocks.iter().map(|block| object(block.get()).map_or(block.get().into(), |it: Block<'_>| it.text.0));
    Some(texts.collect::<Vec<_>>().join("\n").into())
}

/// The line that answers a request with a result that was kept.
pub fn reused(id: &str, result: &str, note: &str) -> Vec<u8> {
    let noted = Outcome::of(&object(result).unwrap_or_default()).with_note(result, note);
    line(id, "result", noted.as_deref().unwrap_or(result))
}

/// A refusal is a tool's error and not the protocol's, so that the model reads it.
pub fn refused(id: &str, refusal: &Refusal, needs_result_type: bool) -> Vec<u8> {
    let mut result = json!({"content": [{"type": "text", "text": refusal.message}], "isError": true});
    if needs_result_type {
        result["resultType"] = "complete".into();
    }
    line(id, "result", &result.to_string())
}

pub fn protocol_error(id: &str, code: i32, message: &str) -> Vec<u8> {
    line(id, "error", &json!({"code": code, "message": message}).to_string())
}

fn line(id: &str, member: &str, value: &str) -> Vec<u8> {
    format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"{member}\":{value}}}\n").into()
}
