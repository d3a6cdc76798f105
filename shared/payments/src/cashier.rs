//! The crate's interface.

use std::pin::Pin;

use preflight_outside::{BadSetting, Outside, Settings};
use preflight_x402::{Requirements, Tariff};

use crate::checkout::Checkout;
use crate::order::{NoSale, Order, Sold};
use crate::till::Till;

/// Takes payments. Building one makes no call and no client.
pub struct Cashier(Till);

impl Cashier {
    /// Reads the payment settings, all of which must be complete.
    pub fn new(tariff: Tariff, settings: &Settings, outside: &Outside) -> Result<Self, BadSetting> {
        Till::new(tariff, settings, outside).map(Self)
    }

    /// The payment that buys an answer.
    pub fn requirements(&self) -> &Requirements {
        &self.0.requirements
    }

    /// Takes the payment, or finds that it was taken, within API Gateway's time limit.
    pub fn sell<'a>(&'a self, order: &'a Order) -> Pin<Box<dyn Future<Output = Result<Sold, NoSale>> + Send + 'a>> {
        // Unboxed, this future nests deeply enough to pass the compiler's recursion limit in its callers.
        Box::pin(async { Checkout::new(&self.0, order).run().await })
    }
}
