//! The facilitator's `/verify` and `/settle`, and what their answers prove.

use preflight_outside::{BadSetting, Outside, Settings};
use preflight_x402::{Address, Requirements, SignedPayment};
use serde_json::Value;
use url::Url;

use crate::cdp::Cdp;
use crate::post::{Endpoint, post};

const CDP_HOST: &str = "api.cdp.coinbase.com";

/// Reasons that are given before anything is sent to the chain. Any other leaves a settlement unknown.
const CERTAIN_REFUSALS: [&str; 13] = [
    "insufficient_funds",
    "invalid_exact_evm_authorization_value",
    "invalid_exact_evm_failed_to_parse_signature",
    "invalid_exact_evm_insufficient_balance",
    "invalid_exact_evm_non_canonical_signature",
    "invalid_exact_evm_payload_authorization_valid_after",
    "invalid_exact_evm_payload_authorization_value",
    "invalid_exact_evm_payload_authorization_value_mismatch",
    "invalid_exact_evm_payload_recipient_mismatch",
    "invalid_exact_evm_payload_signature",
    "invalid_exact_evm_payload_signature_address",
    "invalid_exact_evm_recipient_mismatch",
    "invalid_exact_evm_signature",
];

/// Only our own requirements reach the facilitator, so a reason with one of these words is not the buyer's doing.
const OUR_FAULTS: [&str; 11] = [
    "unexpected",
    "network",
    "scheme",
    "requirements",
    "x402_version",
    "node_failure",
    "eip712_domain",
    "token_name",
    "token_version",
    "asset_not_deployed",
    "eip3009_not_supported",
];

pub(crate) struct Facilitator {
    base: Url,
    cdp: Option<Cdp>,
    outside: Outside,
}

pub(crate) enum Verification {
    Valid,
    NonceUsed,
    Invalid(String),
    /// The facilitator, or our account with it, is at fault.
    Fault(String),
}

pub(crate) enum SettleReply {
    Paid { transaction: String },
    Refused(String),
    Unknown(String),
}

impl Facilitator {
    pub fn new(settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        let Endpoint(base) = settings.required("FACILITATOR_URL")?;
        let cdp = Cdp::new(settings, outside)?;
        if cdp.is_none() && base.host_str() == Some(CDP_HOST) {
            let reason = "Coinbase's facilitator needs it, or CDP_API_KEY_ID and CDP_API_KEY_SECRET";
            return Err(BadSetting::new("CDP_SECRET_ARN", reason));
        }
        Ok(Self { base, cdp, outside: outside.clone() })
    }

    pub async fn verify(&self, payment: &SignedPayment, requirements: &Requirements) -> Verification {
        let (status, reply) = match self.call("verify", payment, requirements).await {
            Ok(answer) => answer,
            Err(fault) => return Verification::Fault(format!("/verify: {fault}")),
        };
        let payer = reply["payer"].as_str().and_then(|payer| payer.parse::<Address>().ok());
        if status < 300 && reply["isValid"] == true && payer.is_none_or(|payer| payer == payment.authorization.from) {
            return Verification::Valid;
        }
        let reason = reason_in(&reply, "invalidReason");
        let is_about_payment = reply["isValid"] == false && !is_about_our_account(status);
        if is_about_payment && reason.contains("nonce") && reason.contains("used") {
            return Verification::NonceUsed;
        }
        let is_buyers_fault = (status < 500 && !OUR_FAULTS.iter().any(|word| reason.contains(word)))
            || CERTAIN_REFUSALS.contains(&reason);
        if is_about_payment && is_buyers_fault {
            Verification::Invalid(reason.to_owned())
        } else {
            Verification::Fault(format!("/verify: HTTP {status}, {reason}"))
        }
    }

    pub async fn settle(&self, payment: &SignedPayment, requirements: &Requirements) -> SettleReply {
        let (status, reply) = match self.call("settle", payment, requirements).await {
            Ok(answer) => answer,
            Err(fault) => return SettleReply::Unknown(fault),
        };
        let transaction = reply["transaction"].as_str().filter(|hash| is_token(hash)).unwrap_or_default();
        let reason = reason_in(&reply, "errorReason");
        if reply["success"] == true {
            SettleReply::Paid { transaction: transaction.to_owned() }
        } else if CERTAIN_REFUSALS.contains(&reason) && transaction.is_empty() && !is_about_our_account(status) {
            SettleReply::Refused(reason.to_owned())
        } else {
            SettleReply::Unknown(format!("HTTP {status}, {reason}"))
        }
    }

    async fn call(&self, step: &str, payment: &SignedPayment, ours: &Requirements) -> Result<(u16, Value), String> {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{step}", self.base.path().trim_end_matches('/')));
        let token = match &self.cdp {
            Some(cdp) => Some(cdp.token(&url, self.outside.clock.now().as_secs()).await?),
            None => None,
        };
        let body = payment.for_facilitator(ours);
        post(&*self.outside.transport, url.as_str(), token.as_deref(), &body).await.map_err(|fault| fault.to_string())
    }
}

fn is_about_our_account(status: u16) -> bool {
    matches!(status, 401..=403 | 429)
}

/// The reason's code. Free text is dropped, because it can quote the signature.
fn reason_in<'a>(reply: &'a Value, field: &str) -> &'a str {
    let text = reply[field].as_str().or(reply["errorType"].as_str()).unwrap_or_default();
    let code = text.split([':', ' ']).next().filter(|code| is_token(code) && !code.contains("0x"));
    code.unwrap_or("unrecognized_reason")
}

fn is_token(text: &str) -> bool {
    (1..=80).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
