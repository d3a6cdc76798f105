//! x402 on HTTP: the challenge, and the response for each way in which a sale can end.

use std::sync::Arc;

use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use preflight_catalog::Catalog;
use preflight_engine::{Proposal, canonical, envelope};
use preflight_http::{BaseUrl, Code, Logged, Refusal, json_text, replay_mark};
use preflight_outside::{BadSetting, Outside, Settings};
use preflight_payments::{Cashier, NoSale, Order, Sold};
use preflight_x402::{PAYMENT_REQUIRED, PAYMENT_RESPONSE, PAYMENT_SIGNATURE, SignedPayment, challenge};
use serde_json::Value;

pub(crate) const PATH: &str = "/v0.2/preflight/tool-call";
const RESEND: &str = "Send the same request with the same PAYMENT-SIGNATURE header again.";

pub(crate) struct Shop {
    cashier: Cashier,
    wire_requirements: Value,
    base_url: BaseUrl,
}

impl Shop {
    pub fn new(settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        let cashier = Cashier::new(preflight_http::tariff(settings)?, settings, outside)?;
        Ok(Self { wire_requirements: cashier.requirements().to_wire(), cashier, base_url: BaseUrl::new(settings) })
    }

    pub async fn sell(self: &Arc<Self>, request: &Parts, body: &[u8], catalog: &Catalog) -> Result<Response, Refusal> {
        let Some(header) = request.headers.get(PAYMENT_SIGNATURE).filter(|header| !header.is_empty()) else {
            let reason = if request.headers.contains_key("x-payment") {
                "X-PAYMENT belongs to x402 version 1. Use a version 2 client, which sends PAYMENT-SIGNATURE."
            } else {
                "A PAYMENT-SIGNATURE header is required."
            };
            return Ok(self.ask_for_payment(request, reason, reason));
        };
        let payment = SignedPayment::decode(header.as_bytes()).map_err(|unreadable| {
            let hint = "Send the request without the header, and sign the challenge with an x402 version 2 client.";
            Refusal::new(Code::InvalidPayment, unreadable.to_string(), hint)
        })?;
        let request_hash = canonical::hash(&envelope::read_value(body)?);
        let verdict = Proposal::from_request(body, catalog).map(|proposal| proposal.decide());
        let logged = verdict.as_ref().map(Logged::of).unwrap_or_default();
        let answer = verdict.map(|verdict| serde_json::to_string(&verdict).unwrap_or_default());
        let (shop, order) = (self.clone(), Order { payment, request_hash, answer });
        // In a task of its own, a settlement runs to its end even if the buyer hangs up.
        let sale = tokio::spawn(async move { shop.cashier.sell(&order).await }).await;
        match sale.unwrap_or_else(|_| Err(NoSale::Pending("the worker stopped".into()))) {
            Ok(sold) => Ok(deliver(sold, logged)),
            Err(NoSale::Refused(reason)) => {
                Ok(self.ask_for_payment(request, &reason, &format!("The payment was refused: {reason}.")))
            }
            Err(NoSale::BadRequest(problem)) => Err((*problem).into()),
            Err(NoSale::AlreadyUsed) => {
                let message = "This payment, or its identifier, has been used for something else.";
                let hint =
                    "To collect an answer, send its request and header unchanged. A new request needs a new payment.";
                Err(Refusal::new(Code::PaymentAlreadyUsed, message, hint))
            }
            Err(NoSale::Unavailable(fault)) => {
                let message = "Payments cannot be taken right now.";
                Err(Refusal::new(Code::PaymentUnavailable, message, RESEND).because(fault))
            }
            Err(NoSale::Pending(fault)) => {
                let message = "It is not known yet whether the money moved.";
                Err(Refusal::new(Code::SettlementPending, message, RESEND).because(fault))
            }
        }
    }

    fn ask_for_payment(&self, request: &Parts, reason: &str, message: &str) -> Response {
        let hint = "Sign the challenge in the PAYMENT-REQUIRED header with an x402 client, and send the request again.";
        let header = challenge(&self.wire_requirements, &(self.base_url.of(request) + PATH), reason);
        ([(PAYMENT_REQUIRED, header)], Refusal::new(Code::PaymentRequired, message, hint)).into_response()
    }
}

fn deliver(sold: Sold, logged: Logged) -> Response {
    let metric = match sold.unrecorded {
        Some(_) => Some(Logged::UNRESOLVED_SETTLEMENTS),
        None => sold.is_new_settlement.then_some("Settlements"),
    };
    let logged =
        Logged { metric, fault: sold.unrecorded.map(|error| format!("paid, not recorded: {error}")), ..logged };
    logged.attach(
        ([(PAYMENT_RESPONSE, sold.receipt)], replay_mark(sold.is_replay), json_text(sold.answer)).into_response(),
    )
}
