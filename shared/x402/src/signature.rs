//! The forms that a buyer's signature can have.

use alloy_primitives::{Address, B256, Bytes, b256};
use alloy_sol_types::SolValue;

const ECDSA_BYTES: usize = 65;
/// Ends the signature of a smart wallet that is not deployed yet (ERC-6492).
const WRAPPER_SUFFIX: B256 = b256!("0x6492649264926492649264926492649264926492649264926492649264926492");

pub(crate) fn is_plain(signature: &[u8]) -> bool {
    signature.len() == ECDSA_BYTES
}

/// The official facilitator throws on a wrapper that it cannot open, which would look like an outage.
pub(crate) fn has_broken_wrapper(signature: &[u8]) -> bool {
    let wrapper = signature.strip_suffix(WRAPPER_SUFFIX.as_slice());
    wrapper.is_some_and(|wrapper| <(Address, Bytes, Bytes)>::abi_decode_params_validate(wrapper).is_err())
}
