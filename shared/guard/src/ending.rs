//! What a reply means for its call: whether it failed, what it cost, and what is kept.

use preflight_engine::Amount;

use crate::digest;
use crate::meaning::Failure;
use crate::reply::Reply;
use crate::tool::Call;

pub(crate) struct Ending<Kept> {
    pub failure: Option<Failure>,
    pub digest: Option<u64>,
    pub cost: Amount,
    pub kept: Option<(Kept, usize)>,
}

impl<Kept> Ending<Kept> {
    pub fn of(reply: Reply<'_, Kept>, call: &Call) -> Self {
        // A file that a free tool has read may well start with "Error:".
        let is_believed = reply.is_error || call.is_priced() || call.tool.0.is_declared_write;
        let failure = reply.error_text().map(|error| if is_believed { Failure::read(error) } else { Failure::Other });
        let price = call.tool.0.settings.price.as_ref();
        let cost = match reply.cost.or_else(|| price?.reported_in(reply.text?)) {
            Some(reported) => reported,
            None if reply.is_error && failure.is_some_and(Failure::is_free) => Amount::ZERO,
            None => call.quote.usual,
        };
        let digest = reply.text.map(|text| digest::of(text) ^ digest::of(reply.attachment).rotate_left(1));
        Self { failure, digest, cost, kept: reply.kept.filter(|_| call.reuse_seconds().is_some() && failure.is_none()) }
    }

    pub fn unanswered(call: &Call) -> Self {
        Self { failure: Some(Failure::Unknown), digest: None, cost: call.quote.usual, kept: None }
    }
}
