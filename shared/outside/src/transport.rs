//! The network, behind a trait so that a local server or a test can stand in for it.

use std::fmt::Debug;
use std::net::IpAddr;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::uri::Authority;

/// A whole HTTP response, or the reason why none came.
pub type Reply = Result<http::Response<Bytes>, Unreachable>;

/// No response came. The reason never holds the URL, which can carry an API key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Unreachable(pub &'static str);

impl Unreachable {
    /// The one failure after which the request is known not to have been sent.
    pub const NO_CONNECTION: Self = Self("cannot connect");
}

/// Sends HTTP requests.
pub trait Transport: Debug + Send + Sync {
    /// Sends one request, once. The caller sets the time limit.
    fn send(&self, request: http::Request<Bytes>) -> BoxFuture<'_, Reply>;
}

/// Whether a host, with or without a port, is this machine.
pub fn is_loopback(authority: &str) -> bool {
    authority.parse::<Authority>().is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
