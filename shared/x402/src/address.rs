//! Addresses as operators type and read them.

use alloy_primitives::Address;
use serde::Serializer;

/// Reads an address that money will be sent to, where a typing error would lose it.
pub(crate) fn recipient(text: &str) -> Result<Address, &'static str> {
    let digits = text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"));
    let (digits, address) =
        digits.zip(text.parse::<Address>().ok()).ok_or("expected an address: 0x and 40 hex digits")?;
    let has_checksum = digits.contains(char::is_lowercase) && digits.contains(char::is_uppercase);
    if has_checksum && !address.to_checksum(None).ends_with(digits) {
        return Err("the address fails its checksum, so it has a typing error");
    }
    if address.is_zero() { Err("the zero address cannot receive payments") } else { Ok(address) }
}

/// Writes an address as wallets and block explorers show it. By itself it would be written in lower case.
pub(crate) fn with_checksum<S: Serializer>(address: &Address, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(address)
}
