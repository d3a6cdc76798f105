//! Reads a request body up to the size limit.

use axum::body::Body;
use axum::extract::{FromRequest, Request};
use bytes::Bytes;
use http_body_util::{BodyExt, LengthLimitError};
use preflight_engine::envelope::{MAX_BODY_BYTES, too_large};

use crate::{Code, Refusal};

/// A body of at most [`MAX_BODY_BYTES`], whatever its `Content-Type`. Reading stops at the limit.
#[derive(Debug)]
pub struct Limited(pub Bytes);

impl<S: Sync> FromRequest<S> for Limited {
    type Rejection = Refusal;

    async fn from_request(request: Request, _: &S) -> Result<Self, Refusal> {
        Self::read(request.into_body()).await
    }
}

impl Limited {
    /// Reads a body, for a handler that also keeps the rest of the request.
    pub async fn read(body: Body) -> Result<Self, Refusal> {
        match http_body_util::Limited::new(body, MAX_BODY_BYTES).collect().await {
            Ok(body) => Ok(Self(body.to_bytes())),
            Err(error) if error.is::<LengthLimitError>() => Err(too_large().into()),
            Err(_) => {
                let message = "The request body did not arrive in full.";
                Err(Refusal::new(Code::RequestTimeout, message, "Send the request again."))
            }
        }
    }
}
