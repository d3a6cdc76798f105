//! The chains on which payments are taken.

use std::str::FromStr;

use alloy_primitives::{Address, address};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A chain with USDC, named as in CAIP-2.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum Network {
    /// Base.
    #[default]
    #[serde(rename = "eip155:8453")]
    Base,
    /// Base's test network.
    #[serde(rename = "eip155:84532")]
    BaseSepolia,
}

impl Network {
    /// The CAIP-2 name.
    pub fn id(self) -> &'static str {
        match self {
            Self::Base => "eip155:8453",
            Self::BaseSepolia => "eip155:84532",
        }
    }

    /// What `eth_chainId` answers.
    pub fn chain_id(self) -> u64 {
        match self {
            Self::Base => 8453,
            Self::BaseSepolia => 84532,
        }
    }

    /// The name for people.
    pub fn name(self) -> &'static str {
        match self {
            Self::Base => "Base",
            Self::BaseSepolia => "Base Sepolia",
        }
    }

    /// The chain's own public JSON-RPC endpoint.
    pub fn public_rpc_url(self) -> &'static str {
        match self {
            Self::Base => "https://mainnet.base.org",
            Self::BaseSepolia => "https://sepolia.base.org",
        }
    }

    pub(crate) fn usdc(self) -> Address {
        match self {
            Self::Base => address!("0x833589fCD6eDb6E08f4c7C32D4f71b54bdA02913"),
            Self::BaseSepolia => address!("0x036CbD53842c5426634e7929541eC2318f3dCF7e"),
        }
    }

    /// The name under which this chain's USDC checks EIP-712 signatures.
    pub(crate) fn usdc_domain_name(self) -> &'static str {
        match self {
            Self::Base => "USD Coin",
            Self::BaseSepolia => "USDC",
        }
    }
}

impl FromStr for Network {
    type Err = &'static str;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        let known = [Self::Base, Self::BaseSepolia].into_iter().find(|network| network.id().eq_ignore_ascii_case(id));
        known.ok_or("expected eip155:8453 (Base) or eip155:84532 (Base Sepolia)")
    }
}
