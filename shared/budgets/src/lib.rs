//! Budgets that parallel agents cannot overspend, with holds and a person's approvals.
//!
//! `wallet` decides who may do what, and `clearing` takes a call's cost in one transaction.

mod administration;
mod approval;
mod budget;
mod clearing;
mod declined;
mod guard;
mod params;
mod reservation;
mod token;
mod wallet;

pub use declined::{Declined, Reason};
pub use wallet::{Invocation, Wallet};
