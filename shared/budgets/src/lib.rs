//! Budgets that parallel agents cannot overspend, with holds, a log and a person's approvals.
//!
//! `caller` decides who may do what, and `clearing` takes a call's cost in one transaction. Every change to a
//! budget goes through `journal`, which moves the meters by the very entry that it logs.

mod access;
mod activity;
mod administration;
mod approval;
mod asking;
mod backfill;
mod books;
mod budget;
mod call;
mod caller;
mod clearance;
mod clearing;
mod deciding;
mod declined;
mod entry;
mod guard;
mod hold;
mod issuing;
mod journal;
mod meter;
mod moment;
mod params;
mod roster;
mod settling;
mod signed;
mod token;
mod update;
mod upgrade;
mod waiting;
mod wallet;

pub use activity::Activity;
pub use declined::{Declined, Reason};
pub use entry::{Changes, Entry, Kind, Limits, Movement, Role};
pub use hold::Hold;
pub use journal::LOG_SECONDS;
pub use signed::Signed;
pub use wallet::{Invocation, Wallet};
