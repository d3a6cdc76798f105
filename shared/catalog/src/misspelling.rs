//! Finds parameters that a capability lets pass, and that are probably slips for those that it knows.

use preflight_engine::Detail;
use preflight_engine::schema::{MAX_ISSUES, push_segment};
use preflight_engine::wording::{misspelling_of, quote};
use serde_json::Value;

use crate::capability::Capability;

struct Search<'a> {
    capability: &'a Capability,
    /// The place within the params.
    pointer: String,
    found: Vec<Detail>,
}

/// The likely slips in `params`, which lie at `root` in the request.
pub(crate) fn find(capability: &Capability, params: &Value, root: &str) -> Vec<Detail> {
    let mut search = Search { capability, pointer: String::new(), found: Vec::new() };
    search.visit(capability.input_schema.source(), params);
    search.found.iter_mut().for_each(|slip| slip.schema_pointer.insert_str(0, root));
    search.found
}

impl<'a> Search<'a> {
    fn visit(&mut self, schema: &'a Value, value: &Value) {
        match value {
            Value::Array(items) if schema.get("items").is_some() => {
                for (index, item) in items.iter().enumerate().filter(|(_, item)| item.is_object()) {
                    self.descend(&index.to_string(), |this| this.visit(&schema["items"], item));
                }
            }
            Value::Object(members) => {
                let declared = &schema["properties"];
                for (name, member) in members {
                    if declared.get(name).is_none() && self.found.len() < MAX_ISSUES {
                        self.guess(name, declared);
                    }
                    if declared.get(name).is_some() || self.priced_names().any(|priced| priced == name) {
                        self.descend(name, |this| this.visit(&declared[name], member));
                    }
                }
            }
            _ => {}
        }
    }

    fn guess(&mut self, name: &str, declared: &'a Value) {
        let declared = declared.as_object().into_iter().flatten().map(|(name, _)| name.as_str());
        // A price may allow for a common slip, which is a slip all the same.
        let is_priced = self.priced_names().any(|priced| priced == name);
        let Some(meant) = misspelling_of(name, declared.chain(self.priced_names().filter(|_| !is_priced))) else {
            return;
        };
        let message = format!("The parameter {} is not known. Did you mean {}?", quote(name), quote(meant));
        self.descend(name, |this| this.found.push(Detail { schema_pointer: this.pointer.clone(), message }));
    }

    /// The members of the present object that the price reads. A schema need not name them.
    fn priced_names(&self) -> impl Iterator<Item = &'a str> {
        let pointers = self.capability.price.iter().flat_map(|price| price.pointers());
        pointers.filter_map(|pointer| pointer.strip_prefix(&self.pointer)?.strip_prefix('/')?.split('/').next())
    }

    fn descend(&mut self, name: &str, action: impl FnOnce(&mut Self)) {
        let parent = self.pointer.len();
        push_segment(&mut self.pointer, name);
        action(self);
        self.pointer.truncate(parent);
    }
}
