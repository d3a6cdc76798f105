//! A value to check, with its place in a request and the digits that parsing took from its numbers.

use serde_json::Value;

use crate::Shape;
use crate::digits::Digits;

/// A JSON value that is about to be checked.
#[derive(Debug)]
pub struct Document<'a> {
    pub(crate) value: &'a Value,
    pub(crate) pointer: &'a str,
    pub(crate) shape: Shape,
    pub(crate) digits: Digits,
}

impl<'a> Document<'a> {
    /// A value whose text is gone. `pointer` is its place in the request, for the paths of issues.
    pub fn new(value: &'a Value, pointer: &'a str) -> Self {
        Self::parsed_from(None, value, pointer)
    }

    /// The value at `pointer` in a JSON text, whose numbers are then compared exactly as they are written.
    pub fn parsed_from(text: Option<&str>, value: &'a Value, pointer: &'a str) -> Self {
        let shape = Shape::of(value);
        let digits = match text {
            Some(text) if shape.has_floats() => Digits::written(value, text, pointer),
            None if shape.has_huge_floats() => Digits::lost(value),
            _ => Digits::default(),
        };
        Self { value, pointer, shape, digits }
    }

    /// The value.
    pub fn value(&self) -> &'a Value {
        self.value
    }

    /// Its place in the request.
    pub fn pointer(&self) -> &'a str {
        self.pointer
    }

    /// Whether two different texts may have been parsed into this one value.
    pub fn may_be_rounded(&self) -> bool {
        self.shape.has_huge_floats() || !self.digits.is_empty()
    }
}
