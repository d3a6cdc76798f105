//! Compiles a whole schema and follows its references. Nothing outside it is ever fetched or read.

use foldhash::HashMap;
use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::IssueCode;
use crate::compile::{Compiler, Reference};
use crate::draft::{self, Draft};
use crate::findings::address;
use crate::limit::{Limit, Work};
use crate::node::{Link, NodeId, ROOT};
use crate::resources::{Resource, ResourceId, Scope};
use crate::wording::quote;

struct Linker<'s> {
    compiler: Compiler<'s>,
    /// The first `indexed` nodes, by the address of their source.
    nodes: HashMap<usize, NodeId>,
    indexed: usize,
}

/// Reads the schema under the latest draft, and again under an older one if it names none and its forms need that.
pub(crate) fn compile(source: &Value, passes_over_unknown_keywords: bool) -> Result<Compiler<'_>, Limit> {
    let under = |draft, work| Linker::run(Compiler::new(work, passes_over_unknown_keywords), source, draft);
    let latest = under(Draft::V2020, Work::for_compiling())?;
    let names_draft = source["$schema"].as_str().is_some_and(|uri| !draft::is_unversioned(uri));
    if names_draft || latest.newest_fitting_draft == Draft::V2020 {
        return Ok(latest);
    }
    under(latest.newest_fitting_draft, latest.work)
}

impl<'s> Linker<'s> {
    fn run(mut compiler: Compiler<'s>, source: &'s Value, draft: Draft) -> Result<Compiler<'s>, Limit> {
        compiler.document(source, "json-schema:///".into(), draft)?;
        let mut linker = Self { compiler, nodes: HashMap::default(), indexed: 0 };
        // Following one reference can compile more schemas, whose references join the queue.
        while let Some(&reference) = linker.compiler.references.get(linker.compiler.graph.links.len()) {
            let link = linker.follow(reference)?;
            linker.compiler.graph.links.push(link.unwrap_or(Link { target: ROOT, dynamic_anchor: None }));
        }
        Ok(linker.compiler)
    }

    fn follow(&mut self, reference: Reference<'s>) -> Result<Option<Link<'s>>, Limit> {
        let Some(text) = self.compiler.expect(reference.source, "a string", Value::as_str) else { return Ok(None) };
        let (location, fragment) = text.split_once('#').unwrap_or((text, ""));
        let Some(resource) = self.resource_at(reference.resource, location)? else {
            self.compiler.errors.add(reference.source, IssueCode::UnsupportedSchemaKeyword, || {
                format!("{} is outside this schema, and nothing is fetched. Copy it into $defs.", quote(text))
            });
            return Ok(None);
        };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let Resource { source, draft, anchors, .. } = &self.compiler.graph.resources.0[resource];
        self.compiler.work.spend(20 + anchors.len() + text.len())?;
        if let Some(anchor) = anchors.iter().find(|anchor| anchor.name == fragment) {
            let dynamic_anchor = (reference.is_dynamic && anchor.is_dynamic).then_some(anchor.name);
            return Ok(Some(Link { target: anchor.node, dynamic_anchor }));
        }
        let Some(target) = source.pointer(&fragment) else {
            let message = || format!("{} points at nothing in this schema.", quote(text));
            self.compiler.errors.add(reference.source, IssueCode::InvalidSchema, message);
            return Ok(None);
        };
        Ok(Some(Link { target: self.node_of(target, Scope { draft: *draft, resource })?, dynamic_anchor: None }))
    }

    fn node_of(&mut self, source: &'s Value, scope: Scope) -> Result<NodeId, Limit> {
        let nodes = &self.compiler.graph.nodes;
        self.nodes.extend(nodes.iter().enumerate().skip(self.indexed).map(|(id, node)| (address(node.source), id)));
        self.indexed = nodes.len();
        match self.nodes.get(&address(source)) {
            Some(node) => Ok(*node),
            None => self.compiler.schema(source, scope),
        }
    }

    fn resource_at(&mut self, base: ResourceId, location: &str) -> Result<Option<ResourceId>, Limit> {
        if location.is_empty() {
            return Ok(Some(base));
        }
        let Compiler { graph, work, .. } = &mut self.compiler;
        let Some(uri) = graph.resources.absolute(base, location, work)? else { return Ok(None) };
        work.spend(graph.resources.0.len() * (1 + uri.len() / 64))?;
        // The last one wins, because a root's own `$id` is added after its default URI.
        if let Some(known) = graph.resources.0.iter().rposition(|resource| resource.uri == uri) {
            return Ok(Some(known));
        }
        let Some(meta_schema) = draft::meta_schema(&uri) else { return Ok(None) };
        self.compiler.document(meta_schema, uri, Draft::V2020)?;
        Ok(self.compiler.graph.resources.0.iter().rposition(|resource| std::ptr::eq(resource.source, meta_schema)))
    }
}
