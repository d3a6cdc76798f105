//! The URL under which callers reach this deployment.

use axum::http::header::HOST;
use axum::http::request::Parts;
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use preflight_outside::{Settings, is_loopback};

use crate::gateway::Gateway;

const MARKUP: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'\'').add(b'<').add(b'>').add(b'\\').add(b'&');

/// `PUBLIC_URL`, or else what each request shows.
#[derive(Clone, Debug)]
pub struct BaseUrl(Option<String>);

impl BaseUrl {
    /// Reads `PUBLIC_URL`.
    pub fn new(settings: &Settings) -> Self {
        let url = settings.get("PUBLIC_URL").map(|url| url.trim_end_matches('/'));
        Self(url.map(|url| utf8_percent_encode(url, MARKUP).to_string()))
    }

    /// [`BaseUrl::of`], unless it rests on a `Host` header that the caller was free to choose.
    pub fn vouched_for(&self, request: &Parts) -> Option<String> {
        let is_routed = request.extensions.get::<Gateway>().is_some_and(|gateway| gateway.domain.is_some());
        let is_local = request.headers.get(HOST).is_none_or(|host| host.to_str().is_ok_and(is_loopback));
        (self.0.is_some() || is_routed || is_local).then(|| self.of(request))
    }

    /// The base URL, without a final slash. It holds only characters that are safe in HTML, JSON and headers.
    pub fn of(&self, request: &Parts) -> String {
        if let Some(configured) = &self.0 {
            return configured.clone();
        }
        let gateway = request.extensions.get::<Gateway>();
        let domain = gateway.and_then(|gateway| gateway.domain.as_deref()).filter(|domain| !is_loopback(domain));
        let host = domain.or_else(|| request.headers.get(HOST)?.to_str().ok()).filter(|host| is_plain(host));
        let host = host.unwrap_or("localhost");
        let scheme = if gateway.is_some() && !is_loopback(host) { "https" } else { "http" };
        // A custom domain maps straight onto the stage, so its URLs do not name it.
        let names_stage = host.contains(".execute-api.") || is_loopback(host);
        match gateway.and_then(|gateway| gateway.stage.as_deref()).filter(|stage| names_stage && is_plain(stage)) {
            Some(stage) => format!("{scheme}://{host}/{stage}"),
            None => format!("{scheme}://{host}"),
        }
    }
}

fn is_plain(text: &str) -> bool {
    (1..=260).contains(&text.len())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_:[]".contains(&byte))
}
