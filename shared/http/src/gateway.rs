//! What API Gateway adds to a request.

use axum::http::Uri;
use lambda_http::request::RequestContext;
use lambda_http::{Request, RequestExt};

/// What API Gateway said about a request.
#[derive(Clone, Debug)]
pub(crate) struct Gateway {
    pub request_id: String,
    pub domain: Option<String>,
    /// Absent for `$default`.
    pub stage: Option<String>,
}

/// Takes a named stage off the path, so that routes work under it as under `$default`.
pub fn without_stage(mut request: Request) -> Request {
    let Some(RequestContext::ApiGatewayV2(context)) = request.extensions_mut().remove() else { return request };
    let stage = context.stage.filter(|stage| stage != "$default");
    if let Some(stage) = &stage {
        let raw_path = request.raw_http_path();
        let path = match raw_path.strip_prefix('/').and_then(|path| path.strip_prefix(stage.as_str())) {
            Some("") => "/",
            Some(path) if path.starts_with('/') => path,
            _ => raw_path,
        };
        if let Ok(uri) = Uri::try_from(format!("{path}?{}", request.uri().query().unwrap_or_default())) {
            *request.uri_mut() = uri;
        }
    }
    let request_id = context.request_id.unwrap_or_default();
    request.extensions_mut().insert(Gateway { request_id, domain: context.domain_name, stage });
    request
}
