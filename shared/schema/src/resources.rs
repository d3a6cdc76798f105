//! The identifiers and anchors by which a schema names its parts.

use referencing::uri;
use serde_json::Value;

use crate::IssueCode;
use crate::draft::{self, Draft};
use crate::findings::Findings;
use crate::limit::{Limit, Work};
use crate::wording::quote;

pub(crate) type ResourceId = usize;

#[derive(Debug, Default)]
pub(crate) struct Resources<'s>(pub Vec<Resource<'s>>);

/// A schema with a URI of its own, which scopes its anchors.
#[derive(Debug)]
pub(crate) struct Resource<'s> {
    pub uri: String,
    pub source: &'s Value,
    pub draft: Draft,
    pub anchors: Vec<Anchor<'s>>,
}

/// `$recursiveAnchor` is the dynamic anchor with the empty name.
#[derive(Debug)]
pub(crate) struct Anchor<'s> {
    pub name: &'s str,
    pub node: usize,
    pub is_dynamic: bool,
}

/// What a schema inherits from the one around it.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    pub draft: Draft,
    pub resource: ResourceId,
}

impl<'s> Resources<'s> {
    pub fn add(&mut self, uri: String, source: &'s Value, draft: Draft) -> ResourceId {
        self.0.push(Resource { uri, source, draft, anchors: Vec::new() });
        self.0.len() - 1
    }

    /// Records the names that a node's schema gives itself, and returns the scope of its keywords.
    pub fn identify(
        &mut self,
        node: usize,
        source: &'s Value,
        mut scope: Scope,
        errors: &mut Findings,
        work: &mut Work,
    ) -> Result<Scope, Limit> {
        let text = |name: &str| source.get(name)?.as_str();
        if let Some(uri) = text("$schema").filter(|uri| !draft::is_unversioned(uri)) {
            match Draft::from_uri(uri) {
                Some(draft) => scope.draft = draft,
                None => errors.add(&source["$schema"], IssueCode::UnsupportedSchemaKeyword, || {
                    format!("{} is not draft 4, 6, 7, 2019-09 or 2020-12. Name one, or leave it out.", quote(uri))
                }),
            }
        }
        let ref_hides_id = scope.draft < Draft::V2019 && source.get("$ref").is_some();
        let own_id = text(if scope.draft == Draft::V4 { "id" } else { "$id" }).filter(|_| !ref_hides_id).unwrap_or("");
        let (location, fragment) = own_id.split_once('#').unwrap_or((own_id, ""));
        // An id that is no URI constrains nothing, and nothing can refer to it.
        if !location.is_empty()
            && let Some(uri) = self.absolute(scope.resource, location, work)?
        {
            scope.resource = self.add(uri, source, scope.draft);
        }
        let resource = &mut self.0[scope.resource];
        let is_root = std::ptr::eq(resource.source, source);
        if is_root {
            resource.draft = scope.draft;
        }
        let names = [
            (Some(fragment).filter(|name| !name.is_empty()), false),
            (text("$anchor"), false),
            (text("$dynamicAnchor"), true),
            ((is_root && source["$recursiveAnchor"] == true).then_some(""), true),
        ];
        resource
            .anchors
            .extend(names.into_iter().filter_map(|(name, is_dynamic)| Some(Anchor { name: name?, node, is_dynamic })));
        Ok(scope)
    }

    pub fn absolute(&self, base: ResourceId, location: &str, work: &mut Work) -> Result<Option<String>, Limit> {
        let base = &self.0[base].uri;
        work.spend(50 + 2 * (base.len() + location.len()))?;
        let resolved = uri::from_str(base).and_then(|base| uri::resolve_against(&base.borrow(), location));
        Ok(resolved.ok().map(|uri| uri.into_string()))
    }
}
