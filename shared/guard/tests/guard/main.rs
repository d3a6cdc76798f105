//! The guard, through its public interface.
#![cfg(test)]

mod agent;
mod errors;
mod loops;
mod money;
mod policy;
mod reuse;
mod simulation;
mod threads;
mod vendors;
mod writes;
