//! What USDC's contract says about one authorization.

use alloy_primitives::{B256, U256};
use alloy_sol_types::{SolEvent, sol};
use serde_json::{Value, json};

use crate::record::Payment;
use crate::rpc::Log;

sol! {
    event AuthorizationUsed(address indexed authorizer, bytes32 indexed nonce);
    event AuthorizationCanceled(address indexed authorizer, bytes32 indexed nonce);
    event Transfer(address indexed from, address indexed to, uint256 value);
    function authorizationState(address authorizer, bytes32 nonce) external view returns (bool);
}

/// How a nonce was spent.
pub(crate) enum Spending {
    OnUs,
    Elsewhere,
    Canceled,
}

/// The call that says whether the payment's nonce is spent.
pub(crate) fn state_of(payment: &Payment) -> authorizationStateCall {
    authorizationStateCall { authorizer: payment.payer, nonce: payment.nonce }
}

/// The filter for the log that spends the payment's nonce.
pub(crate) fn spending_topics(payment: &Payment) -> Value {
    let events = [AuthorizationUsed::SIGNATURE_HASH, AuthorizationCanceled::SIGNATURE_HASH];
    json!([events, payment.payer.into_word(), payment.nonce])
}

/// The transaction of the log that spends the payment's nonce.
pub(crate) fn spending_transaction(payment: &Payment, logs: &[Log]) -> Option<B256> {
    logs.iter().find(|log| is_use(payment, log) || is_cancellation(payment, log)).map(|log| log.transaction_hash)
}

/// What a transaction with these logs did with the payment's nonce. It may hold many other payments.
pub(crate) fn spending_in(payment: &Payment, logs: &[Log]) -> Option<Spending> {
    if logs.iter().any(|log| is_cancellation(payment, log)) {
        return Some(Spending::Canceled);
    }
    let (used, next) = logs.iter().zip(logs.iter().skip(1)).find(|(log, _)| is_use(payment, log))?;
    let price = U256::from(payment.requirements.amount.units());
    let ours = Transfer { from: payment.payer, to: payment.requirements.pay_to, value: price };
    let is_ours = next.log_index == used.log_index + 1 && is_event(payment, next, &ours);
    Some(if is_ours { Spending::OnUs } else { Spending::Elsewhere })
}

fn is_use(payment: &Payment, log: &Log) -> bool {
    is_event(payment, log, &AuthorizationUsed { authorizer: payment.payer, nonce: payment.nonce })
}

fn is_cancellation(payment: &Payment, log: &Log) -> bool {
    is_event(payment, log, &AuthorizationCanceled { authorizer: payment.payer, nonce: payment.nonce })
}

fn is_event(payment: &Payment, log: &Log, event: &impl SolEvent) -> bool {
    let expected = event.encode_log_data();
    !log.removed
        && log.address == payment.requirements.asset
        && log.topics == expected.topics()
        && log.data == expected.data
}
