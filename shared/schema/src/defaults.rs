//! The `default` keyword, with which a call that leaves a property out is the call that names its default.

use std::borrow::Cow;

use serde_json::Value;

use crate::Document;
use crate::limit::{Limit, MAX_LEVELS, Work};
use crate::node::{Applicator, Graph, Node, ROOT};

/// The value with the defaults that certainly apply, or as it is if finding them takes too much work.
pub(crate) fn fill_in<'v>(graph: &Graph<'_>, document: &Document<'v>) -> Cow<'v, Value> {
    if graph.has_defaults {
        let (mut value, mut work) = (document.value.clone(), Work::for_evaluating(document.shape));
        if fill(graph, &graph.nodes[ROOT], &mut value, 0, &mut work).is_ok() {
            return Cow::Owned(value);
        }
    }
    Cow::Borrowed(document.value)
}

fn fill(graph: &Graph<'_>, node: &Node<'_>, value: &mut Value, depth: usize, work: &mut Work) -> Result<(), Limit> {
    if depth > MAX_LEVELS {
        return Err(Limit::Recursion);
    }
    work.spend(4)?;
    let mut descend = |id: usize, value: &mut Value| fill(graph, &graph.nodes[id], value, depth + 1, work);
    let mut absent = Vec::new();
    for applicator in &node.applicators {
        match (applicator, &mut *value) {
            (Applicator::Properties(rules), Value::Object(members)) => {
                for (name, id) in &rules.named {
                    match members.get_mut(*name) {
                        Some(member) => descend(*id, member)?,
                        None => absent.push((*name, graph.default_of(*id))),
                    }
                }
            }
            (Applicator::Items { prefix, rest: Some(id), .. }, Value::Array(items)) => {
                items.iter_mut().skip(prefix.len()).try_for_each(|item| descend(*id, item))?;
            }
            (Applicator::AllOf(ids), value) => ids.iter().try_for_each(|id| descend(*id, value))?,
            (Applicator::Ref(link), value) => descend(graph.links[*link].target, value)?,
            _ => {}
        }
    }
    work.spend(4 * absent.len())?;
    for (name, default) in absent.into_iter().filter_map(|(name, default)| Some((name, default?))) {
        work.spend(40 + name.len() + 8 * crate::limit::compact_len(default))?;
        value[name] = default.clone();
    }
    Ok(())
}
