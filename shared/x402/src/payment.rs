//! The buyer's `PAYMENT-SIGNATURE` header, decoded so that its spelling no longer matters.

use preflight_engine::canonical;
use serde_json::{Map, Value, json};

use crate::address::hex_bytes;
use crate::header::decode_header;
use crate::{Address, Requirements};

/// A paid record lives for a day, and must outlive the signature that could pay for it again.
const MAX_VALIDITY_SECONDS: u64 = 86_400;
/// Coinbase's limit. Its refusal of a longer one would look like an outage of ours.
const MAX_DESCRIPTION_CHARS: usize = 500;
const MAX_HEADER_BYTES: usize = 32_768;

/// A signed EIP-3009 transfer. It has no `Debug`, so that the signature cannot stray into a log.
#[derive(Clone)]
pub struct SignedPayment {
    /// What was signed.
    pub authorization: Authorization,
    /// The buyer's `payment-identifier`. The signature does not cover it.
    pub id: Option<String>,
    signature: Vec<u8>,
    accepted: Accepted,
    /// `resource` and `extensions`, which reach the facilitator unchanged.
    passed_on: Map<String, Value>,
}

/// The fields of `transferWithAuthorization`. Numbers are decimal, without leading zeros.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authorization {
    /// The payer.
    pub from: Address,
    /// The nonce: 0x and 64 lower-case hex digits.
    pub nonce: String,
    to: Address,
    value: String,
    valid_after: String,
    valid_before: String,
}

#[derive(Clone)]
struct Accepted {
    scheme: String,
    network: String,
    asset: Address,
    amount: String,
    pay_to: Address,
}

impl Authorization {
    /// The Unix time from which the transfer can no longer happen.
    pub fn valid_before(&self) -> u64 {
        self.valid_before.parse().unwrap_or(u64::MAX)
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
        if message["resource"]["description"].as_str().is_some_and(|text| text.chars().count() > MAX_DESCRIPTION_CHARS)
        {
            return Err(invalid("/resource/description must be at most 500 characters"));
        }
        let address = |pointer| field(&message, pointer, "an address", |value| value.as_str()?.parse().ok());
        let number = |pointer| field(&message, pointer, "a whole number", decimal);
        let name = |pointer| field(&message, pointer, "a short name", short_name);
        let id_pointer = "/extensions/payment-identifier/info/id";
        let has_id = message.pointer(id_pointer).is_some_and(|id| !id.is_null());
        let id = || field(&message, id_pointer, "16 to 128 letters, digits, hyphens or underscores", identifier);
        let passed_on = message.as_object().into_iter().flatten();
        let passed_on =
            passed_on.filter(|(name, value)| ["resource", "extensions"].contains(&name.as_str()) && !value.is_null());
        Ok(Self {
            authorization: Authorization {
                from: address("/payload/authorization/from")?,
                nonce: field(&message, "/payload/authorization/nonce", "32 bytes in hex", nonce)?,
                to: address("/payload/authorization/to")?,
                value: number("/payload/authorization/value")?,
                valid_after: number("/payload/authorization/validAfter")?,
                valid_before: number("/payload/authorization/validBefore")?,
            },
            id: has_id.then(id).transpose()?,
            signature: field(&message, "/payload/signature", "bytes in hex", |value| hex_bytes(value.as_str()?))?,
            accepted: Accepted {
                scheme: name("/accepted/scheme")?,
                network: name("/accepted/network")?,
                asset: address("/accepted/asset")?,
                amount: number("/accepted/amount")?,
                pay_to: address("/accepted/payTo")?,
            },
            passed_on: passed_on.map(|(name, value)| (name.clone(), value.clone())).collect(),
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
        let (accepted, signed, price) = (&self.accepted, &self.authorization, ours.amount.units().to_string());
        let checks = [
            (accepted.scheme == "exact", "unsupported_scheme"),
            (accepted.network == ours.network.id(), "invalid_network"),
            (accepted.asset == ours.asset, "invalid_asset"),
            (accepted.amount == price && signed.value == price, "invalid_amount"),
            (accepted.pay_to == ours.pay_to && signed.to == ours.pay_to, "invalid_recipient"),
            (signed.valid_before() <= now + MAX_VALIDITY_SECONDS, "valid_before_is_over_a_day_away"),
        ];
        checks.into_iter().find(|(holds, _)| !holds).map(|(_, reason)| reason)
    }

    /// The body for a facilitator's `/verify` and `/settle`. The buyer's copy of the requirements is left out.
    pub fn for_facilitator(&self, ours: &Requirements) -> Value {
        let requirements = ours.to_wire();
        let mut payment = self.passed_on.clone();
        payment.insert("x402Version".into(), 2.into());
        payment.insert("accepted".into(), requirements.clone());
        payment.insert("payload".into(), self.payload());
        json!({"x402Version": 2, "paymentPayload": payment, "paymentRequirements": requirements})
    }

    fn payload(&self) -> Value {
        let Authorization { from, nonce, to, value, valid_after, valid_before } = &self.authorization;
        json!({
            "signature": format!("0x{}", hex::encode(&self.signature)),
            "authorization": {
                "from": from, "to": to, "value": value,
                "validAfter": valid_after, "validBefore": valid_before, "nonce": nonce,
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

fn decimal(value: &Value) -> Option<String> {
    let text = value.as_u64().map(|number| number.to_string()).or_else(|| value.as_str().map(str::to_owned))?;
    let is_uint256 = (1..=78).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_digit());
    is_uint256.then(|| format!("{:0>1}", text.trim_start_matches('0')))
}

fn nonce(value: &Value) -> Option<String> {
    hex_bytes(value.as_str()?).filter(|bytes| bytes.len() == 32).map(|bytes| format!("0x{}", hex::encode(bytes)))
}

fn short_name(value: &Value) -> Option<String> {
    value.as_str().filter(|name| name.len() <= 64 && !name.contains('#')).map(str::to_ascii_lowercase)
}

fn identifier(value: &Value) -> Option<String> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    value.as_str().filter(|id| (16..=128).contains(&id.len()) && id.bytes().all(is_allowed)).map(str::to_owned)
}
