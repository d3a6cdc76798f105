//! `POST /v1/invoke`, with a bearer token and safe retries.

use std::str::FromStr;
use std::time::Duration;

use http::header::{AUTHORIZATION, CONTENT_TYPE};
use http::{Request, Uri};
use preflight_engine::ErrorBody;
use preflight_outside::{Https, Transport, is_loopback, random_hex};
use serde_json::{Value, json};

use crate::ClientError;

const TIMEOUT: Duration = Duration::from_secs(30);
const ATTEMPTS: u32 = 3;
const PAUSE: Duration = Duration::from_millis(500);

/// The invoke route of a service that a token can safely be sent to.
#[derive(Clone, Debug)]
pub struct Endpoint(Uri);

/// One caller of one service. It has no `Debug`, so that its token cannot stray into a log.
pub struct Client {
    endpoint: Endpoint,
    token: String,
    https: Https,
}

impl FromStr for Endpoint {
    type Err = ClientError;

    /// Reads the service's base URL.
    fn from_str(base_url: &str) -> Result<Self, ClientError> {
        let url = format!("{}/v1/invoke", base_url.trim().trim_end_matches('/')).parse();
        let endpoint = Self(url.map_err(|_| ClientError::BadUrl("expected a URL such as https://api.example.com"))?);
        if !endpoint.is_local() && endpoint.0.scheme_str() != Some("https") {
            return Err(ClientError::BadUrl("the URL must use https, since a token is sent to it"));
        }
        Ok(endpoint)
    }
}

impl Endpoint {
    /// Whether the service is on this machine.
    pub fn is_local(&self) -> bool {
        self.0.host().is_some_and(is_loopback)
    }
}

impl Client {
    /// A client with an agent's token or the operator key. It connects at its first call.
    pub fn new(endpoint: Endpoint, token: impl Into<String>) -> Self {
        Self { endpoint, token: token.into(), https: Https::default() }
    }

    /// The result of a wallet or handover operation, with the pages of a list joined.
    pub async fn all_pages(&self, operation: &str, mut params: Value) -> Result<Value, ClientError> {
        let mut result = self.operate(operation, &params).await?;
        while let Some(cursor) =
            result.as_object_mut().and_then(|page| page.remove("next_cursor")).filter(Value::is_string)
        {
            params["cursor"] = cursor;
            for (name, value) in self.operate(operation, &params).await?.as_object().into_iter().flatten() {
                match (&mut result[name], value) {
                    (Value::Array(items), Value::Array(more)) => items.extend_from_slice(more),
                    (slot, _) => *slot = value.clone(),
                }
            }
        }
        Ok(result)
    }

    /// The result of a wallet or handover operation.
    pub async fn operate(&self, operation: &str, params: &Value) -> Result<Value, ClientError> {
        let request = json!({"capability_id": operation, "params": params, "idempotency_key": random_hex(16)?});
        Ok(self.invoke(&request).await?["result"].take())
    }

    /// The answer to a whole request, which is sent again while the service says that this may help.
    pub async fn invoke(&self, request: &Value) -> Result<Value, ClientError> {
        for _ in 1..ATTEMPTS {
            match self.post(request).await {
                Err(ClientError::Refused(problem)) if problem.retryable => tokio::time::sleep(PAUSE).await,
                answer => return answer,
            }
        }
        self.post(request).await
    }

    async fn post(&self, body: &Value) -> Result<Value, ClientError> {
        let url = &self.endpoint.0;
        let request = Request::post(url)
            .header(AUTHORIZATION, format!("Bearer {}", self.token))
            .header(CONTENT_TYPE, "application/json")
            .body(body.to_string().into())
            .map_err(|_| ClientError::BadToken)?;
        let unreachable = |reason| ClientError::Unreachable { url: url.to_string(), reason };
        let sending = tokio::time::timeout(TIMEOUT, self.https.send(request));
        let response = sending.await.map_err(|_| unreachable("timed out"))?.map_err(|error| unreachable(error.0))?;
        let (status, answer) = (response.status().as_u16(), serde_json::from_slice::<Value>(response.body()));
        let answer = answer.unwrap_or_default();
        if status == 200 && answer["status"].is_string() {
            return Ok(answer);
        }
        Err(match serde_json::from_value(answer) {
            Ok(ErrorBody { error }) => ClientError::Refused(Box::new(error)),
            Err(_) => ClientError::Foreign { url: url.to_string(), status },
        })
    }
}
