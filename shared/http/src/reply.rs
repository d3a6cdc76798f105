//! JSON responses and error responses.

use axum::body::Body;
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, IntoResponseParts, Response};
use preflight_engine::{ErrorBody, Problem};
use serde::Serialize;

use crate::{Code, Logged};

/// A 200 with a JSON body.
pub fn json(value: &impl Serialize) -> Response {
    let mut body = Vec::with_capacity(512);
    match serde_json::to_writer(&mut body, value) {
        Ok(()) => json_text(body),
        Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
    }
}

/// A 200 with a body that is JSON already.
pub fn json_text(body: impl Into<Body>) -> Response {
    let mut response = Response::new(body.into());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}

/// The header that marks an answer which an earlier request produced.
pub fn replay_mark(is_replay: bool) -> impl IntoResponseParts {
    is_replay.then_some([("idempotent-replayed", "true")])
}

/// An error response.
#[derive(Debug)]
pub struct Refusal {
    problem: Box<Problem<Code>>,
    fault: Option<String>,
}

impl Refusal {
    /// A refusal that names no field.
    pub fn new(code: Code, message: impl Into<Box<str>>, hint: impl Into<Box<str>>) -> Self {
        Problem::new(code, message, hint).into()
    }

    /// Says that sending the request again will not help, although it usually does under this code.
    pub fn lasting(mut self) -> Self {
        self.problem.retryable = false;
        self
    }

    /// Adds the cause on our side, which goes to the log and not to the caller.
    pub fn because(self, fault: impl ToString) -> Self {
        Self { fault: Some(fault.to_string()), ..self }
    }
}

impl<C> From<Problem<C>> for Refusal
where
    Code: From<C>,
{
    fn from(problem: Problem<C>) -> Self {
        let mut problem = problem.map_code(Code::from);
        problem.retryable = problem.code.is_retryable();
        Self { problem: Box::new(problem), fault: None }
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Problem { code, retryable, .. } = *self.problem;
        let mut response = json(&ErrorBody { error: *self.problem });
        *response.status_mut() = code.status();
        if retryable {
            response.headers_mut().insert(RETRY_AFTER, HeaderValue::from_static("2"));
        }
        if code == Code::Unauthorized {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        Logged { error: Some(code), fault: self.fault, ..Logged::default() }.attach(response)
    }
}
