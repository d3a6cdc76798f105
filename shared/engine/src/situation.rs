//! Everything that the rules see of one proposed call.

use crate::amount::Amount;
use crate::arguments::Arguments;
use crate::history::{Attempt, CallHistory, ProviderHistory};
use crate::tool::Effects;

/// Histories are laid out so that this is the present moment.
pub(crate) const NOW: f64 = 0.0;

/// An attempt with the caller's digest, labelled with its place in the caller's history.
pub(crate) type Past<'a> = Attempt<&'a str, usize>;

pub(crate) struct Situation<'a> {
    pub tool: &'a Profile,
    pub call: CallHistory<'a, &'a str, usize>,
    pub provider: ProviderHistory<'a, &'a str, usize>,
    /// The greatest age of a result that the caller can and will reuse.
    pub reuse_within: Option<f64>,
    pub retry_cap: usize,
    pub repeat_cap: Option<usize>,
    pub cost: Amount,
    pub available: Amount,
    pub has_calls_left: bool,
    /// Whether the call is a search that the caller can make smaller.
    pub can_shrink: bool,
}

/// What is known about the tool and the arguments.
#[derive(Clone, Debug)]
pub(crate) struct Profile {
    pub source: Source,
    pub arguments: Arguments,
    pub effects: Effects,
    pub needs_approval: bool,
}

/// How the tool is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Unknown,
    /// It keeps the answers of the reference service.
    Alias,
    Described,
}

impl Profile {
    pub fn is_described(&self) -> bool {
        self.source == Source::Described
    }
}
