//! Keeps web pages away from the local MCP server, as the MCP specification requires.

use axum::Router;
use axum::extract::Request;
use axum::http::header::{HOST, ORIGIN};
use axum::http::{HeaderValue, Uri};
use axum::middleware::map_request;
use preflight_http::{Code, Refusal};
use preflight_outside::{Settings, is_loopback};

/// Refuses a `Host` or an `Origin` that is neither this machine nor `PUBLIC_URL`.
pub fn against_dns_rebinding(routes: Router, settings: &Settings) -> Router {
    let public_host = settings.get("PUBLIC_URL").and_then(host_of);
    routes.route_layer(map_request(move |request: Request| {
        let is_ours = |header: &HeaderValue| {
            let host = header.to_str().ok().and_then(host_of);
            host.as_deref().is_some_and(is_loopback) || (host.is_some() && host == public_host)
        };
        let is_local = [HOST, ORIGIN].iter().flat_map(|name| request.headers().get_all(name)).all(is_ours);
        let hint = "Connect through localhost, or start the server with PUBLIC_URL set to the name that you use.";
        let foreign = || Refusal::new(Code::Forbidden, "The Host or the Origin is not this server's.", hint);
        std::future::ready(if is_local { Ok(request) } else { Err(foreign()) })
    }))
}

fn host_of(url_or_authority: &str) -> Option<String> {
    url_or_authority.parse::<Uri>().ok()?.host().map(str::to_ascii_lowercase)
}
