//! A request and the hash that a payment is bound to, from one parse.

use serde::Deserialize;

use super::proposal::Proposal;
use crate::canonical;
use crate::envelope::{self, Object, Unique};
use crate::problem::Problem;
use crate::tool::ToolCatalog;

/// A request to the service whose body is JSON.
#[derive(Clone, Debug)]
pub struct HashedProposal {
    /// The [`canonical::hash`] of the whole body.
    pub request_hash: String,
    /// What [`Proposal::from_request`] makes of it.
    pub proposal: Result<Proposal, Problem>,
}

impl HashedProposal {
    /// Reads the body of a request to the service. One that is faulty, or repeats a key, is parsed again.
    pub fn from_request(body: &[u8], catalog: &impl ToolCatalog) -> Result<Self, Problem> {
        if body.len() > envelope::MAX_BODY_BYTES {
            return Err(envelope::too_large());
        }
        let text = envelope::text(body)?;
        let (request_hash, call) = match serde_json::from_str(&text) {
            Ok(Unique(request)) => (canonical::hash(&request), Object::deserialize(request).ok()),
            Err(_) => (canonical::hash(&envelope::read_value(body)?), None),
        };
        let proposal = match call {
            Some(Object(call)) => Proposal::within_limits(body, &text, call, catalog),
            None => Proposal::from_request(body, catalog),
        };
        Ok(Self { request_hash, proposal })
    }
}
