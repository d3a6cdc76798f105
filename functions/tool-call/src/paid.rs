//! x402 on HTTP: the challenge, and the response for each way in which a sale can end.

use std::sync::Arc;

use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use preflight_catalog::Catalog;
use preflight_engine::HashedProposal;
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
        let payment = match SignedPayment::decode(header.as_bytes()) {
            Ok(payment) => payment,
            Err(unreadable) => {
                let hint = "Send the request without the header, and sign the challenge with an x402 version 2 client.";
                let refusal = Refusal::new(Code::InvalidPayment, unreadable.to_string(), hint);
                return Ok(counted("invalid_payload", refusal));
            }
        };
        let HashedProposal { request_hash, proposal } = HashedProposal::from_request(body, catalog)?;
        let verdict = proposal.map(|proposal| proposal.decide());
        let logged = verdict.as_ref().map(Logged::of).unwrap_or_default();
        let answer = verdict.map(|verdict| serde_json::to_string(&verdict).unwrap_or_default());
        let listed_url = self.base_url.vouched_for(request).map(|base_url| base_url + PATH);
        let (shop, order) = (self.clone(), Order { payment, request_hash, answer, listed_url });
        // In a task of its own, a settlement runs to its end even if the buyer hangs up.
        let sale = tokio::spawn(async move { shop.cashier.sell(&order).await }).await;
        Ok(match sale.unwrap_or_else(|_| Err(NoSale::Pending("the worker stopped".into()))) {
            Ok(sold) => deliver(sold, logged),
            Err(no_sale) => self.decline(request, no_sale),
        })
    }

    fn decline(&self, request: &Parts, no_sale: NoSale) -> Response {
        let ask_again = |reason: &str| {
            counted(reason, self.ask_for_payment(request, reason, &format!("The payment was refused: {reason}.")))
        };
        match no_sale {
            NoSale::Refused(reason) => ask_again(&reason),
            NoSale::NotSettled { reason, receipt } => {
                ([(PAYMENT_RESPONSE, receipt)], ask_again(&reason)).into_response()
            }
            NoSale::BadRequest(problem) => Refusal::from(*problem).into_response(),
            NoSale::AlreadyUsed => {
                let message = "This payment, or its identifier, has been used for something else.";
                let hint =
                    "To collect an answer, send its request and header unchanged. A new request needs a new payment.";
                counted("payment_already_used", Refusal::new(Code::PaymentAlreadyUsed, message, hint))
            }
            NoSale::Unavailable(fault) => {
                let message = "Payments cannot be taken right now.";
                Refusal::new(Code::PaymentUnavailable, message, RESEND).because(fault).into_response()
            }
            NoSale::Pending(fault) => {
                let message = "It is not known yet whether the money moved.";
                Refusal::new(Code::SettlementPending, message, RESEND).because(fault).into_response()
            }
        }
    }

    fn ask_for_payment(&self, request: &Parts, reason: &str, message: &str) -> Response {
        let hint = "Sign the challenge in the PAYMENT-REQUIRED header with an x402 client, and send the request again.";
        let header = challenge(&self.wire_requirements, &(self.base_url.of(request) + PATH), reason);
        ([(PAYMENT_REQUIRED, header)], Refusal::new(Code::PaymentRequired, message, hint)).into_response()
    }
}

/// Tells a refused payment from a request that brought none, which has the same status.
fn counted(reason: &str, refusal: impl IntoResponse) -> Response {
    let mut response = refusal.into_response();
    let logged = response.extensions_mut().get_or_insert_default::<Logged>();
    (logged.refusal, logged.metric) = (Some(reason.to_owned()), Some("RefusedPayments"));
    response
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
