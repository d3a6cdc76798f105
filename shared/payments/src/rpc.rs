//! A chain's JSON-RPC endpoint.

use std::ops::RangeInclusive;
use std::time::Duration;

use alloy_primitives::{Address, B256, Bytes, U64};
use alloy_sol_types::SolCall;
use http::StatusCode;
use preflight_outside::Transport;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use crate::post::post;

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LAST_BACKOFF: Duration = Duration::from_secs(2);
/// Base's endpoints can send this code with HTTP 200.
const OVER_RATE_LIMIT: i64 = -32_016;

#[derive(Clone, Copy)]
pub(crate) struct Node<'a> {
    pub transport: &'a dyn Transport,
    pub url: &'a str,
}

/// Why a call gave no result. The text is for the log.
#[derive(Debug, thiserror::Error)]
pub(crate) enum RpcError {
    /// The node will not answer this call, but may answer a smaller or a more recent one.
    #[error("{0}")]
    Declined(String),
    #[error("{0}")]
    Failed(String),
}

#[derive(Clone, Copy, Debug, Deserialize)]
pub(crate) struct Block {
    #[serde(deserialize_with = "quantity")]
    pub number: u64,
    #[serde(deserialize_with = "quantity")]
    pub timestamp: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Log {
    pub address: Address,
    pub topics: Vec<B256>,
    pub data: Bytes,
    #[serde(deserialize_with = "quantity")]
    pub log_index: u64,
    pub transaction_hash: B256,
    #[serde(default)]
    pub removed: bool,
}

#[derive(Deserialize)]
struct Receipt {
    logs: Vec<Log>,
}

impl Node<'_> {
    pub async fn chain_id(self) -> Result<u64, RpcError> {
        self.call::<U64>("eth_chainId", json!([])).await.map(|id| id.to())
    }

    pub async fn head(self) -> Result<Block, RpcError> {
        self.call("eth_getBlockByNumber", json!(["latest", false])).await
    }

    pub async fn block(self, number: u64) -> Result<Block, RpcError> {
        self.call("eth_getBlockByNumber", json!([U64::from(number), false])).await
    }

    /// What a contract's function returned at a block.
    pub async fn read<C: SolCall>(self, contract: Address, call: &C, block: u64) -> Result<C::Return, RpcError> {
        let params = json!([{"to": contract, "data": Bytes::from(call.abi_encode())}, U64::from(block)]);
        let output: Bytes = self.call("eth_call", params).await?;
        C::abi_decode_returns_validate(&output).map_err(|_| RpcError::Failed("eth_call: an unreadable result".into()))
    }

    pub async fn logs(
        self,
        contract: Address,
        topics: Value,
        blocks: RangeInclusive<u64>,
    ) -> Result<Vec<Log>, RpcError> {
        let (first, last) = (U64::from(*blocks.start()), U64::from(*blocks.end()));
        self.call("eth_getLogs", json!([{"address": contract, "topics": topics, "fromBlock": first, "toBlock": last}]))
            .await
    }

    /// The logs of a transaction. There are none if the node has not seen it in a block.
    pub async fn logs_of(self, transaction: B256) -> Result<Vec<Log>, RpcError> {
        let receipt: Option<Receipt> = self.call("eth_getTransactionReceipt", json!([transaction])).await?;
        Ok(receipt.map(|receipt| receipt.logs).unwrap_or_default())
    }

    /// Waits out a rate limit for as long as the caller's time limit lets it.
    async fn call<T: DeserializeOwned>(self, method: &str, params: Value) -> Result<T, RpcError> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let mut backoff = FIRST_BACKOFF;
        loop {
            let response = post(self.transport, self.url, None, &request).await;
            let response = response.map_err(|fault| RpcError::Failed(format!("{method}: {fault}")))?;
            if !is_rate_limited(response.status(), &response.body()["error"]) {
                return result_of(method, response.status(), response.body());
            }
            tokio::time::sleep(backoff).await;
            backoff = LAST_BACKOFF.min(backoff * 2);
        }
    }
}

fn is_rate_limited(status: StatusCode, error: &Value) -> bool {
    let message = error["message"].as_str().unwrap_or_default().to_ascii_lowercase();
    status == StatusCode::TOO_MANY_REQUESTS
        || matches!(error["code"].as_i64(), Some(429 | OVER_RATE_LIMIT))
        || message.contains("rate limit")
}

/// An error's message is left out, because it can quote the URL and its key.
fn result_of<T: DeserializeOwned>(method: &str, status: StatusCode, reply: &Value) -> Result<T, RpcError> {
    let failed = || format!("{method}: HTTP {} without a result", status.as_u16());
    match (reply["error"]["code"].as_i64(), reply.get("result")) {
        (Some(code), _) if !status.is_server_error() => Err(RpcError::Declined(format!("{method}: error {code}"))),
        (None, Some(result)) => T::deserialize(result).map_err(|_| RpcError::Failed(failed())),
        _ if status == StatusCode::PAYLOAD_TOO_LARGE => Err(RpcError::Declined(failed())),
        _ => Err(RpcError::Failed(failed())),
    }
}

fn quantity<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    U64::deserialize(deserializer).map(|number| number.to())
}
