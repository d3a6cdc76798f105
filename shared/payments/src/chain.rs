//! Asks the chain what became of an authorization. Only positive evidence counts, because a node can lag.

use std::sync::Arc;

use preflight_outside::{BadSetting, Outside, Settings, Transport};
use preflight_x402::keccak_hex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::post::{Endpoint, post};
use crate::record::Payment;

const USED: &str = "AuthorizationUsed(address,bytes32)";
const CANCELED: &str = "AuthorizationCanceled(address,bytes32)";
const TRANSFER: &str = "Transfer(address,address,uint256)";
const STATE: &str = "authorizationState(address,bytes32)";

const SECONDS_PER_BLOCK: u64 = 2;
/// Covers the gap between `/verify` and the claim, and a clock that differs from the chain's.
const SECONDS_BEFORE_CLAIM: u64 = 120;
/// Endpoints limit the range of a log query, each to another size.
const BLOCKS_PER_QUERY: [u64; 3] = [2_000, 500, 10];

pub(crate) struct Chain {
    endpoint: Option<Endpoint>,
    transport: Arc<dyn Transport>,
}

pub(crate) enum Finding {
    Paid {
        transaction: String,
    },
    Refused(&'static str),
    /// Unused so far, and still good.
    Unused,
    Unclear(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
struct Quantity(u64);

#[derive(Clone, Copy, Deserialize)]
struct Block {
    number: Quantity,
    timestamp: Quantity,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Log {
    address: String,
    topics: Vec<String>,
    data: String,
    log_index: Quantity,
    transaction_hash: String,
    #[serde(default)]
    removed: bool,
}

#[derive(Deserialize)]
struct Receipt {
    logs: Vec<Log>,
}

struct Inquiry<'a> {
    transport: &'a dyn Transport,
    url: &'a str,
    payment: &'a Payment,
}

impl Chain {
    pub fn new(settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        Ok(Self { endpoint: settings.optional("CHAIN_RPC_URL")?, transport: outside.transport.clone() })
    }

    pub async fn look_up(&self, payment: &Payment) -> Finding {
        let url = self.endpoint.as_ref().map_or(payment.requirements.network.public_rpc_url(), |it| it.0.as_str());
        let finding = Inquiry { transport: &*self.transport, url, payment }.run().await;
        finding.unwrap_or_else(|fault| Finding::Unclear(format!("chain: {fault}")))
    }
}

impl Inquiry<'_> {
    async fn run(&self) -> Result<Finding, String> {
        let (chain_id, head) = tokio::join!(self.call("eth_chainId", json!([])), self.block("latest"));
        let (Quantity(chain_id), head) = (chain_id?, head?);
        // On another chain every nonce looks unused, and a paid buyer would be refused.
        if format!("eip155:{chain_id}") != self.payment.requirements.network.id() {
            return Err("CHAIN_RPC_URL serves another network".into());
        }
        if !self.is_spent_at(head).await? {
            let has_expired = head.timestamp.0 >= self.payment.valid_before;
            return Ok(if has_expired { Finding::Refused("authorization_expired") } else { Finding::Unused });
        }
        let Some(spending) = self.find_spending(head).await? else {
            return Ok(Finding::Refused("authorization_expired"));
        };
        if self.is_about_nonce(&spending, CANCELED) {
            return Ok(Finding::Refused("authorization_canceled"));
        }
        let Receipt { logs } = self.call("eth_getTransactionReceipt", json!([spending.transaction_hash])).await?;
        let mut from_spending = logs.iter().skip_while(|log| !self.is_about_nonce(log, USED));
        let (used, next) = from_spending.next().zip(from_spending.next()).ok_or("the receipt lacks its logs")?;
        Ok(if next.log_index.0 == used.log_index.0 + 1 && self.is_our_transfer(next) {
            Finding::Paid { transaction: spending.transaction_hash }
        } else {
            Finding::Refused("authorization_spent_elsewhere")
        })
    }

    /// Asked at a numbered block, so that the answer and that block's timestamp belong together.
    async fn is_spent_at(&self, block: Block) -> Result<bool, String> {
        let Payment { payer, nonce, requirements, .. } = self.payment;
        let data = format!("{}{}{}", &topic(STATE)[..10], payer.word(), nonce.trim_start_matches("0x"));
        let call = json!([{"to": requirements.asset, "data": data}, format!("{:#x}", block.number.0)]);
        match self.call::<String>("eth_call", call).await? {
            state if state == word(0) => Ok(false),
            state if state == word(1) => Ok(true),
            _ => Err("eth_call: not a boolean".into()),
        }
    }

    /// The log that spent the nonce, or `None` if it was still unspent when the authorization expired.
    async fn find_spending(&self, head: Block) -> Result<Option<Log>, String> {
        let Payment { payer, nonce, requirements, claimed_at, valid_before, .. } = self.payment;
        let topics = json!([[topic(USED), topic(CANCELED)], format!("0x{}", payer.word()), nonce]);
        let mut from = self.block_before(claimed_at.saturating_sub(SECONDS_BEFORE_CLAIM), head).await?;
        let mut spans = BLOCKS_PER_QUERY.as_slice();
        while let [span, smaller @ ..] = spans
            && from <= head.number.0
        {
            let to = head.number.0.min(from + span - 1);
            let (first, last) = (format!("{from:#x}"), format!("{to:#x}"));
            let filter = json!({"address": requirements.asset, "topics": topics, "fromBlock": first, "toBlock": last});
            match self.call::<Vec<Log>>("eth_getLogs", json!([filter])).await {
                Ok(logs) => {
                    let is_ours = |log: &Log| self.is_about_nonce(log, USED) || self.is_about_nonce(log, CANCELED);
                    if let Some(log) = logs.into_iter().find(is_ours) {
                        return Ok(Some(log));
                    }
                    // Without this, a nonce that was cancelled weeks later would take weeks of logs to find.
                    let last = self.block(&last).await?;
                    if last.timestamp.0 >= *valid_before && self.is_spent_at(last).await == Ok(false) {
                        return Ok(None);
                    }
                    from = to + 1;
                }
                Err(fault) if smaller.is_empty() => return Err(fault),
                Err(_) => spans = smaller,
            }
        }
        Err("the nonce is spent, but no log shows how yet".into())
    }

    /// The number of a block no later than `time`: estimated, then checked.
    async fn block_before(&self, time: u64, head: Block) -> Result<u64, String> {
        let mut distance = head.timestamp.0.saturating_sub(time) / SECONDS_PER_BLOCK + 1;
        loop {
            let number = head.number.0.saturating_sub(distance);
            if number == 0 || self.block(&format!("{number:#x}")).await?.timestamp.0 <= time {
                return Ok(number);
            }
            distance = distance.saturating_mul(2);
        }
    }

    fn is_about_nonce(&self, log: &Log, event: &str) -> bool {
        self.is_event(log, [topic(event), format!("0x{}", self.payment.payer.word()), self.payment.nonce.clone()])
    }

    fn is_our_transfer(&self, log: &Log) -> bool {
        let Payment { payer, requirements, .. } = self.payment;
        let topics = [topic(TRANSFER), format!("0x{}", payer.word()), format!("0x{}", requirements.pay_to.word())];
        self.is_event(log, topics) && log.data.eq_ignore_ascii_case(&word(requirements.amount.units()))
    }

    fn is_event(&self, log: &Log, topics: [String; 3]) -> bool {
        !log.removed
            && log.address.parse() == Ok(self.payment.requirements.asset)
            && log.topics.iter().map(|topic| topic.to_ascii_lowercase()).eq(topics)
    }

    async fn block(&self, tag: &str) -> Result<Block, String> {
        self.call("eth_getBlockByNumber", json!([tag, false])).await
    }

    async fn call<T: DeserializeOwned>(&self, method: &str, params: Value) -> Result<T, String> {
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let (status, reply) =
            post(self.transport, self.url, None, &request).await.map_err(|fault| format!("{method}: {fault}"))?;
        T::deserialize(&reply["result"]).map_err(|_| format!("{method}: HTTP {status} without a result"))
    }
}

impl TryFrom<String> for Quantity {
    type Error = std::num::ParseIntError;

    fn try_from(hex: String) -> Result<Self, Self::Error> {
        u64::from_str_radix(hex.trim_start_matches("0x"), 16).map(Self)
    }
}

fn topic(signature: &str) -> String {
    format!("0x{}", keccak_hex(signature.as_bytes()))
}

fn word(number: u64) -> String {
    format!("0x{number:064x}")
}
