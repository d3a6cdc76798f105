//! The JSON-RPC frame of a line. Everything is borrowed, so that a line can be passed on or spliced as it is.

use std::borrow::Cow;

use preflight_engine::canonical;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

#[derive(Deserialize)]
pub struct Frame<'a> {
    #[serde(borrow)]
    pub id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub method: Option<Text<'a>>,
    #[serde(borrow)]
    pub params: Option<&'a RawValue>,
    #[serde(borrow)]
    pub result: Option<&'a RawValue>,
    #[serde(borrow)]
    pub error: Option<&'a RawValue>,
}

/// A string that is copied only if it has escapes.
#[derive(Deserialize)]
pub struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

/// The params of any message that the relay reads.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Params<'a> {
    #[serde(borrow)]
    pub name: Option<Text<'a>>,
    #[serde(borrow)]
    pub arguments: Option<&'a RawValue>,
    #[serde(borrow)]
    pub request_id: Option<&'a RawValue>,
    pub task_id: Option<String>,
    pub task: Option<IgnoredAny>,
    input_responses: Option<IgnoredAny>,
    request_state: Option<IgnoredAny>,
    #[serde(rename = "_meta")]
    meta: Option<Meta>,
}

#[derive(Deserialize)]
struct Meta {
    #[serde(rename = "io.modelcontextprotocol/protocolVersion")]
    protocol_version: Option<IgnoredAny>,
}

/// A request's id in canonical JSON, since a server may write it back in another way.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id(Vec<u8>);

impl Id {
    pub fn of(id: &RawValue) -> Self {
        Self(serde_json::from_str(id.get()).map_or_else(|_| id.get().into(), |id| canonical::to_bytes(&id)))
    }
}

impl<'a> Frame<'a> {
    pub fn method(&self) -> Option<&str> {
        self.method.as_ref().map(|method| &*method.0)
    }

    pub fn params(&self) -> Option<Params<'a>> {
        object(self.params?.get())
    }
}

impl Params<'_> {
    /// Whether this is a call going on after its tool asked for input.
    pub fn is_continuation(&self) -> bool {
        self.input_responses.is_some() || self.request_state.is_some()
    }

    /// Whether the request is of a revision in which every result needs a `resultType`.
    pub fn needs_result_type(&self) -> bool {
        self.meta.as_ref().is_some_and(|meta| meta.protocol_version.is_some())
    }
}

/// Reads a JSON object. Serde alone would also take an array for the fields in order.
pub fn object<'a, T: Deserialize<'a>>(text: &'a str) -> Option<T> {
    Some(text.trim_start()).filter(|text| text.starts_with('{')).and_then(|text| serde_json::from_str(text).ok())
}

/// The line's text if it is valid UTF-8, and its frame if it has one.
pub fn read(line: &[u8]) -> Option<(&str, Frame<'_>)> {
    let text = str::from_utf8(line).ok()?;
    Some((text, object(text)?))
}

/// What a lenient peer takes a line to say that is not quite JSON: Node mends bad bytes, and Python writes NaN.
pub fn mended(line: &[u8]) -> String {
    String::from_utf8_lossy(line).replace('\u{feff}', "").replace("NaN", "0").replace("Infinity", "0")
}

/// The messages of a batch, each as a line of its own.
pub fn unbatch(line: &[u8]) -> Option<Vec<Vec<u8>>> {
    let messages: Vec<&RawValue> = serde_json::from_slice(line).ok()?;
    let are_objects = messages.iter().all(|message| message.get().starts_with('{'));
    are_objects.then(|| messages.iter().map(|message| format!("{}\n", message.get()).into()).collect())
}
