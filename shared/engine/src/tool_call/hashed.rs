//! A request and the hash that a payment is bound to, from one parse.

use serde::Deserialize;

use super::proposal::{MAX_NODES, Proposal, ToolCatalog};
use crate::envelope::{self, Object, Shape, Unique};
use crate::{Problem, canonical};

/// A body that is JSON.
#[derive(Clone, Debug)]
pub struct HashedProposal {
    /// The [`canonical::hash`] of the whole body.
    pub request_hash: String,
    /// What [`Proposal::from_json`] makes of it.
    pub proposal: Result<Proposal, Problem>,
}

impl HashedProposal {
    /// Reads a request body. Only one that is faulty, or repeats a key, is parsed again.
    pub fn from_json(body: &[u8], catalog: &impl ToolCatalog) -> Result<Self, Problem> {
        let Ok(Unique(request)) = serde_json::from_str(&envelope::text(body)?) else {
            let request_hash = canonical::hash(&envelope::read_value(body)?);
            return Ok(Self { request_hash, proposal: Proposal::from_json(body, catalog) });
        };
        let request_hash = canonical::hash(&request);
        let is_small = body.len() <= MAX_NODES || Shape::of(&request).nodes <= MAX_NODES;
        let proposal = match Object::deserialize(request) {
            Ok(Object(call)) if is_small => Proposal::new(call, catalog),
            _ => Proposal::from_json(body, catalog),
        };
        Ok(Self { request_hash, proposal })
    }
}
