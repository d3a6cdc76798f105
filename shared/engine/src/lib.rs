//! The judgement behind Agent Preflight: is a call valid, a repeat, a known failure, affordable?
//!
//! The crate does no I/O and reads no clock, so an agent can embed it and get the service's answers. The caller keeps
//! the history. `preflight-guard` keeps it for you.
//!
//! ```
//! use preflight_engine::{Budget, Decision, NoCatalog, Proposal, Tool, ToolCall};
//!
//! let arguments = [("query".to_owned(), "rust".into())].into_iter().collect();
//! let search = Tool::new("search".parse()?, "web_search".parse()?, arguments, "0.01".parse()?);
//! let call = ToolCall::new("run-1".parse()?, "step-1".parse()?, search, Budget::new("0.005".parse()?));
//! assert_eq!(Proposal::new(call, &NoCatalog)?.decide().decision, Decision::Defer);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`Proposal::from_json`] reads the same call from JSON.

mod aliases;
mod amount;
mod arguments;
pub mod canonical;
mod decision;
pub mod envelope;
mod fingerprint;
pub mod history;
mod message;
mod problem;
mod rules;
mod situation;
mod tool;
mod wire;

pub use amount::{Amount, InvalidAmount};
pub use arguments::{Arguments, InputSchema};
pub use decision::{Decision, Enforcement, ReasonCode};
pub use fingerprint::fingerprint;
pub use history::{FailureScope, Outcome};
pub use message::seconds;
pub use preflight_schema::{self as schema, Issue, IssueCode, wording};
pub use problem::{Detail, ErrorBody, ErrorCode, Problem};
pub use tool::{CatalogTool, Effects, NoCatalog, ToolCatalog};
pub use wire::*;
