//! `preflight wrap`, with the test as both its client and its server. Real ones run in `tests/interop`.
#![cfg(test)]
#![cfg(unix)]

mod guarding;
mod passing;
mod processes;
mod replayed;
mod revisions;
mod session;
