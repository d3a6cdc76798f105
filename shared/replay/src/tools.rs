//! The definitions of the tools that a transcript calls.

use std::collections::HashMap;
use std::time::Duration;

use preflight_guard::{Settings, Tool, ToolDefinition};
use serde_json::Value;

/// What is known about the tools.
pub struct Tools {
    listed: HashMap<String, ToolDefinition>,
    /// Those that the current conversation carries itself.
    embedded: HashMap<String, ToolDefinition>,
    read_only: Vec<String>,
    compiled: HashMap<String, Tool>,
}

impl Tools {
    /// Knows only that the named tools change nothing.
    pub fn new(read_only: Vec<String>) -> Self {
        Self { listed: HashMap::new(), embedded: HashMap::new(), read_only, compiled: HashMap::new() }
    }

    /// Whether no list has defined a tool.
    pub fn is_empty(&self) -> bool {
        self.listed.is_empty()
    }

    /// Takes a `tools/list` response, its result, the list in that, or one definition.
    pub fn learn_from_list(&mut self, document: &Value) {
        let list = [&document["result"]["tools"], &document["tools"]].into_iter().find(|list| list.is_array());
        self.listed.extend(definitions(list.unwrap_or(document)));
    }

    pub(crate) fn learn_from_conversation(&mut self, list: &Value) {
        let embedded = definitions(list).collect();
        if embedded != self.embedded {
            self.embedded = embedded;
            self.compiled.clear();
        }
    }

    /// A tool that nothing describes takes any arguments, and may write.
    pub(crate) fn named(&mut self, name: &str) -> Tool {
        if let Some(tool) = self.compiled.get(name) {
            return tool.clone();
        }
        let definition = self.listed.get(name).or(self.embedded.get(name)).cloned().unwrap_or_default();
        let mut settings = Settings::default().reuse(Duration::MAX);
        if self.read_only.iter().any(|tool| tool.trim() == name) {
            settings = settings.read_only(true);
        }
        self.compiled.entry(name.to_owned()).or_insert(Tool::new(name, &definition, settings)).clone()
    }
}

/// Reads definitions in the MCP, OpenAI and Anthropic shapes.
fn definitions(list: &Value) -> impl Iterator<Item = (String, ToolDefinition)> {
    list.as_array().map_or(std::slice::from_ref(list), |tools| tools).iter().filter_map(|tool| {
        let tool = tool.get("function").unwrap_or(tool);
        let input_schema = ["inputSchema", "input_schema", "parameters"]
            .iter()
            .find_map(|field| tool.get(field).filter(|it| !it.is_null()));
        let mut definition = ToolDefinition::default();
        definition.input_schema = input_schema.cloned().map(Into::into);
        definition.annotations = tool.get("annotations").cloned();
        Some((tool["name"].as_str()?.to_owned(), definition))
    })
}
