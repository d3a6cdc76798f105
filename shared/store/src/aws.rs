//! Sets up AWS clients from the variables that Lambda provides, without the slow default provider chain.

use std::error::Error;
use std::sync::Arc;
use std::time::Duration;

use aws_sdk_dynamodb::config::retry::{RetryConfig, RetryPartition};
use aws_sdk_dynamodb::config::timeout::TimeoutConfig;
use aws_sdk_dynamodb::config::{BehaviorVersion, Credentials, Region, StalledStreamProtectionConfig};
use aws_sdk_dynamodb::error::{ProvideErrorMetadata, SdkError};
use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_runtime_api::client::result::ConnectorError;
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use preflight_outside::{BadSetting, Settings, Transport, Unreachable};

const ATTEMPT_TIMEOUT: Duration = Duration::from_millis(1500);
const OPERATION_TIMEOUT: Duration = Duration::from_secs(4);
const FIRST_BACKOFF: Duration = Duration::from_millis(25);

#[derive(Clone, Debug)]
pub(crate) struct Account {
    region: Region,
    credentials: Credentials,
    endpoint: Option<String>,
    connector: SharedHttpConnector,
}

/// The SDK's services have builders of one shape but of different types.
macro_rules! client {
    ($sdk:ident, $account:expr) => {{
        let Account { region, credentials, endpoint, connector } = $account.clone();
        let timeouts = TimeoutConfig::builder().operation_attempt_timeout(ATTEMPT_TIMEOUT);
        let mut config = $sdk::Config::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(region)
            .credentials_provider(credentials)
            .http_client(http_client_fn(move |_, _| connector.clone()))
            .retry_config(RetryConfig::standard().with_max_attempts(3).with_initial_backoff(FIRST_BACKOFF))
            // By default, all the clients in a process draw on one allowance of retries.
            .retry_partition(RetryPartition::custom("own").build())
            .timeout_config(timeouts.operation_timeout(OPERATION_TIMEOUT).build())
            .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
        config.set_endpoint_url(endpoint);
        $sdk::Client::from_conf(config.build())
    }};
}

impl Account {
    /// `endpoint_setting` overrides the endpoint of one service, as `AWS_ENDPOINT_URL` does for all.
    pub fn new(
        settings: &Settings,
        endpoint_setting: &str,
        transport: &Arc<dyn Transport>,
    ) -> Result<Self, BadSetting> {
        let key_id: String = settings.required("AWS_ACCESS_KEY_ID")?;
        let secret: String = settings.required("AWS_SECRET_ACCESS_KEY")?;
        Ok(Self {
            region: Region::new(settings.required::<String>("AWS_REGION")?),
            credentials: Credentials::new(key_id, secret, settings.optional("AWS_SESSION_TOKEN")?, None, "environment"),
            endpoint: settings.get(endpoint_setting).or(settings.get("AWS_ENDPOINT_URL")).map(str::to_owned),
            connector: SharedHttpConnector::new(Connector(transport.clone())),
        })
    }

    pub fn dynamodb(&self) -> aws_sdk_dynamodb::Client {
        client!(aws_sdk_dynamodb, self)
    }

    pub fn secrets_manager(&self) -> aws_sdk_secretsmanager::Client {
        client!(aws_sdk_secretsmanager, self)
    }

    pub fn sns(&self) -> aws_sdk_sns::Client {
        client!(aws_sdk_sns, self)
    }
}

/// The cause of a failure, for the log. The message of a refusal is left out, because it can quote an item.
pub(crate) fn kind_of<E: ProvideErrorMetadata>(error: &SdkError<E>) -> String {
    if let SdkError::DispatchFailure(failure) = error
        && let Some(cause) = failure.as_connector_error().and_then(Error::source)
        && let Some(unreachable) = cause.downcast_ref::<Unreachable>()
    {
        return unreachable.to_string();
    }
    let is_servers_fault = error.raw_response().is_some_and(|response| response.status().is_server_error());
    let cause = error.message().filter(|_| is_servers_fault).or(error.code());
    cause.map_or_else(|| error.to_string(), str::to_owned)
}

#[derive(Debug)]
struct Connector(Arc<dyn Transport>);

impl HttpConnector for Connector {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let transport = self.0.clone();
        HttpConnectorFuture::new(async move {
            let request = request.try_into_http1x().map_err(|error| ConnectorError::user(error.into()))?;
            let request = request.map(|body| Bytes::copy_from_slice(body.bytes().unwrap_or_default()));
            let response = transport.send(request).await.map_err(|error| ConnectorError::io(error.into()))?;
            HttpResponse::try_from(response.map(SdkBody::from)).map_err(|error| ConnectorError::io(error.into()))
        })
    }
}
