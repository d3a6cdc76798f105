//! The buyer's `PAYMENT-SIGNATURE` header, decoded so that its spelling no longer matters.

use std::str::FromStr;

use alloy_primitives::{Address, B256, Bytes, U256};
use preflight_engine::canonical;
use serde_json::{Value, json};

use crate::challenge::listing;
use crate::header::decode_header;
use crate::{Requirements, signature};

/// A paid record lives for a day, and must outlive the signature that could pay for it again.
const MAX_VALIDITY_SECONDS: u64 = 86_400;
const MAX_HEADER_BYTES: usize = 32_768;

/// A signed EIP-3009 transfer. It has no `Debug`, so that the signature cannot stray into a log.
#[derive(Clone)]
pub struct SignedPayment {
    /// What was signed.
    pub authorization: Authorization,
    /// The buyer's `payment-identifier`. The signature does not cover it.
    pub id: Option<String>,
    signature: Bytes,
    accepted: Accepted,
}

/// The fields of `transferWithAuthorization`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorization {
    /// The payer.
    pub from: Address,
    /// The payer's name for this transfer, which can be used once.
    pub nonce: B256,
    to: Address,
    value: U256,
    valid_after: U256,
    valid_before: U256,
}

#[derive(Clone)]
struct Accepted {
    scheme: String,
    network: String,
    asset: Address,
    amount: U256,
    pay_to: Address,
}

impl Authorization {
    /// The Unix time from which the transfer can no longer happen.
    pub fn valid_before(&self) -> u64 {
        self.valid_before.saturating_to()
    }
}

/// The header holds no x402 version 2 payment.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("PAYMENT-SIGNATURE cannot be read: {0}.")]
pub struct UnreadablePayment(String);

impl SignedPayment {
    /// Reads the header. An error names the field, and never repeats a value.
    pub fn decode(header: &[u8]) -> Result<Self, UnreadablePayment> {
        let json = Some(header).filter(|header| header.len() <= MAX_HEADER_BYTES).and_then(decode_header);
        let message: Value = json
            .and_then(|json| serde_json::from_slice(&json).ok())
            .ok_or_else(|| invalid("it is not one JSON object in base64, of at most 32,768 bytes"))?;
        field(&message, "/x402Version", "2", |version| (version.as_f64() == Some(2.0)).then_some(()))?;
        let is_eip3009 = |name: &String| name == "signature" || name == "authorization";
        field(&message, "/payload", "only a signature and an EIP-3009 authorization", |payload| {
            payload.as_object()?.iter().all(|(name, value)| is_eip3009(name) || value.is_null()).then_some(())
        })?;
        let address = |pointer| field(&message, pointer, "an address", hex);
        let number = |pointer| field(&message, pointer, "a whole number", decimal);
        let name = |pointer| field(&message, pointer, "a short name", short_name);
        let id_pointer = "/extensions/payment-identifier/info/id";
        let has_id = message.pointer(id_pointer).is_some_and(|id| !id.is_null());
        let id = || field(&message, id_pointer, "16 to 128 letters, digits, hyphens or underscores", identifier);
        Ok(Self {
            authorization: Authorization {
                from: address("/payload/authorization/from")?,
                nonce: field(&message, "/payload/authorization/nonce", "32 bytes in hex", hex)?,
                to: address("/payload/authorization/to")?,
                value: number("/payload/authorization/value")?,
                valid_after: number("/payload/authorization/validAfter")?,
                valid_before: number("/payload/authorization/validBefore")?,
            },
            id: has_id.then(id).transpose()?,
            signature: field(&message, "/payload/signature", "bytes in hex", hex)?,
            accepted: Accepted {
                scheme: name("/accepted/scheme")?,
                network: name("/accepted/network")?,
                asset: address("/accepted/asset")?,
                amount: number("/accepted/amount")?,
                pay_to: address("/accepted/payTo")?,
            },
        })
    }

    /// What makes two headers one payment: the network, the asset, the payer and the nonce.
    pub fn identity(&self) -> String {
        let Authorization { from, nonce, .. } = &self.authorization;
        format!("{}#{}#{from}#{nonce}", self.accepted.network, self.accepted.asset)
    }

    /// A digest of the signature and of what it signs.
    pub fn signature_hash(&self) -> String {
        canonical::hash(&self.payload())
    }

    /// The x402 reason why this is not the payment that we ask for, at the Unix time `now`.
    pub fn mismatch(&self, ours: &Requirements, now: u64) -> Option<&'static str> {
        let (accepted, signed, price) = (&self.accepted, &self.authorization, U256::from(ours.amount.units()));
        let checks = [
            (accepted.scheme == "exact", "unsupported_scheme"),
            (accepted.network == ours.network.id(), "invalid_network"),
            (accepted.asset == ours.asset, "invalid_asset"),
            (accepted.amount == price && signed.value == price, "invalid_amount"),
            (accepted.pay_to == ours.pay_to && signed.to == ours.pay_to, "invalid_recipient"),
            (signed.valid_before() <= now + MAX_VALIDITY_SECONDS, "valid_before_is_over_a_day_away"),
            (signed.valid_after < signed.valid_before, "invalid_exact_evm_payload_authorization_valid_after"),
            (!signature::has_broken_wrapper(&self.signature), "invalid_exact_evm_payload_signature"),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, reason)| reason)
    }

    /// Whether the signature has the length of a plain key's. A smart wallet's has any.
    pub fn has_plain_signature(&self) -> bool {
        signature::is_plain(&self.signature)
    }

    /// The body for a facilitator's `/verify` and `/settle`, which lists the route under `listed_url`.
    ///
    /// Facilitators publish what they are sent, so of the buyer's message only the signed part is passed on.
    pub fn for_facilitator(&self, ours: &Requirements, listed_url: Option<&str>) -> Value {
        let requirements = ours.to_wire();
        let mut payment = listed_url.map_or_else(|| json!({}), listing);
        payment["x402Version"] = 2.into();
        payment["accepted"] = requirements.clone();
        payment["payload"] = self.payload();
        json!({"x402Version": 2, "paymentPayload": payment, "paymentRequirements": requirements})
    }

    /// Stored signature hashes are of this spelling: checksummed addresses, decimal numbers and lower-case hex.
    fn payload(&self) -> Value {
        let Authorization { from, nonce, to, value, valid_after, valid_before } = &self.authorization;
        json!({
            "signature": self.signature,
            "authorization": {
                "from": from.to_string(), "to": to.to_string(), "value": value.to_string(),
                "validAfter": valid_after.to_string(), "validBefore": valid_before.to_string(), "nonce": nonce,
            },
        })
    }
}

fn field<T>(
    message: &Value,
    pointer: &str,
    expected: &str,
    read: impl FnOnce(&Value) -> Option<T>,
) -> Result<T, UnreadablePayment> {
    message.pointer(pointer).and_then(read).ok_or_else(|| invalid(&format!("{pointer} must be {expected}")))
}

fn invalid(reason: &str) -> UnreadablePayment {
    UnreadablePayment(reason.to_owned())
}

fn decimal(value: &Value) -> Option<U256> {
    let is_digits = |text: &&str| !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit());
    value.as_u64().map(U256::from).or_else(|| U256::from_str_radix(value.as_str().filter(is_digits)?, 10).ok())
}

fn hex<T: FromStr>(value: &Value) -> Option<T> {
    value.as_str()?.parse().ok()
}

fn short_name(value: &Value) -> Option<String> {
    value.as_str().filter(|name| name.len() <= 64 && !name.contains('#')).map(str::to_ascii_lowercase)
}

fn identifier(value: &Value) -> Option<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    value.as_str().filter(|id| (16..=128).contains(&id.len()) && id.bytes().all(is_allowed)).map(str::to_owned)
}
