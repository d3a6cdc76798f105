//! One finding about a value or a schema.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One finding, with its place in the request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Issue {
    /// A JSON Pointer from the root of the request.
    pub path: String,
    /// A stable upper-case code, such as TYPE_MISMATCH.
    #[schemars(with = "String")]
    pub code: IssueCode,
    /// What is wrong, and what to send instead.
    pub message: String,
}

/// The kind of an [`Issue`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
#[non_exhaustive]
pub enum IssueCode {
    /// The value has another JSON type.
    TypeMismatch,
    /// A required property is missing.
    RequiredProperty,
    /// A property is not allowed.
    AdditionalProperty,
    /// An array item is not allowed.
    AdditionalItem,
    /// The value is not one of those listed.
    EnumMismatch,
    /// The value is not the one allowed.
    ConstMismatch,
    /// A number is too small.
    Minimum,
    /// A number is too large.
    Maximum,
    /// A number is not a multiple of the step.
    MultipleOf,
    /// A string is too short.
    MinLength,
    /// A string is too long.
    MaxLength,
    /// An array has too few items.
    MinItems,
    /// An array has too many items.
    MaxItems,
    /// An object has too few properties.
    MinProperties,
    /// An object has too many properties.
    MaxProperties,
    /// A string does not match its pattern.
    PatternMismatch,
    /// An array repeats an item.
    DuplicateItem,
    /// Too few or too many items match `contains`.
    ContainsMismatch,
    /// A property's name breaks `propertyNames`.
    PropertyName,
    /// No alternative of `anyOf` fits.
    AnyOfMismatch,
    /// No alternative of `oneOf` fits, or several do.
    OneOfMismatch,
    /// The schema forbids this value.
    NotAllowed,
    /// A URL is not absolute http or https.
    InvalidUrl,
    /// Warning: a string does not have its `format`.
    FormatMismatch,
    /// Warning: the schema's draft ignores a constraint.
    KeywordNotEnforced,
    /// Warning: a number was rounded before it could be checked.
    NumberNotExact,
    /// Warning: a header carries a credential.
    CredentialInHeaders,
    /// The schema has an unknown keyword or an outside reference.
    UnsupportedSchemaKeyword,
    /// The schema has a malformed keyword.
    InvalidSchema,
    /// The schema is too large, too deep or too expensive to apply.
    SchemaTooComplex,
}

impl Issue {
    /// An issue at a JSON Pointer.
    pub fn new(path: impl Into<String>, code: IssueCode, message: impl Into<String>) -> Self {
        Self { path: path.into(), code, message: message.into() }
    }
}
