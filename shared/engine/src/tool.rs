//! What is known about a tool, and the catalogs that know it.

use preflight_schema::Document;

use crate::amount::Amount;
use crate::arguments::Arguments;

/// What calling a tool does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effects {
    /// It neither changes nor reads anything that the caller's writes could change, as with a web search.
    None,
    /// It changes nothing.
    Reads,
    /// It may change something, and doing so twice is the same as once.
    WritesIdempotently,
    /// It may change something.
    Writes,
}

impl Effects {
    /// Whether the tool changes nothing.
    pub fn is_read_only(self) -> bool {
        matches!(self, Self::None | Self::Reads)
    }
}

/// Looks up the tools that `tool.capabilityId` can name.
pub trait ToolCatalog {
    /// What the catalog knows about a call to `capability_id`. For an unknown id, the error is a hint.
    fn judge(&self, capability_id: &str, arguments: &Document<'_>) -> Result<CatalogTool, String>;
}

/// What a catalog knows about one call.
#[derive(Clone, Debug)]
pub struct CatalogTool {
    /// How its arguments fit.
    pub arguments: Arguments,
    /// What it does.
    pub effects: Effects,
    /// The most that it can cost, unless it is priced in another currency.
    pub max_cost_usd: Option<Amount>,
    /// Whether a person has to approve it.
    pub needs_approval: bool,
}

/// For callers who never send `tool.capabilityId`.
#[derive(Clone, Copy, Debug)]
pub struct NoCatalog;

impl ToolCatalog for NoCatalog {
    fn judge(&self, _: &str, _: &Document<'_>) -> Result<CatalogTool, String> {
        Err("No catalog is loaded. Send tool.definition instead.".into())
    }
}
