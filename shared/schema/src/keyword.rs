//! Every keyword that a schema may use, and the drafts in which it constrains a value.

use std::ops::RangeInclusive;

use crate::draft::Draft::{self, V4, V6, V7, V2019, V2020};

pub(crate) enum Role {
    /// Constrains the value under these drafts.
    Constraint(RangeInclusive<Draft>),
    /// Holds schemas for references to point at.
    Definitions,
    /// Says something in a string. Anything else there is a slip, often a property outside `properties`.
    Text,
    /// Says something, and constrains nothing.
    Annotation,
}

macro_rules! keywords {
    ($($($name:literal)|+ => $role:expr,)+) => {
        pub(crate) const NAMES: &[&str] = &[$($($name),+),+];

        pub(crate) fn role(name: &str) -> Option<Role> {
            match name {
                $($($name)|+ => Some($role),)+
                _ => (name.starts_with("x-") || name.starts_with("X-")).then_some(Role::Annotation),
            }
        }
    };
}

keywords! {
    "type" | "enum" | "multipleOf" | "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum"
        | "minLength" | "maxLength" | "pattern" | "format" | "items" | "minItems" | "maxItems" | "uniqueItems"
        | "properties" | "patternProperties" | "additionalProperties" | "required" | "minProperties"
        | "maxProperties" | "allOf" | "anyOf" | "oneOf" | "not" | "$ref" => Role::Constraint(V4..=V2020),
    "const" | "contains" | "propertyNames" => Role::Constraint(V6..=V2020),
    "if" | "then" | "else" => Role::Constraint(V7..=V2020),
    "dependentRequired" | "dependentSchemas" | "minContains" | "maxContains" | "unevaluatedItems"
        | "unevaluatedProperties" => Role::Constraint(V2019..=V2020),
    "prefixItems" | "$dynamicRef" => Role::Constraint(V2020..=V2020),
    "dependencies" => Role::Constraint(V4..=V7),
    "additionalItems" => Role::Constraint(V4..=V2019),
    "$recursiveRef" => Role::Constraint(V2019..=V2019),
    "$defs" | "definitions" => Role::Definitions,
    "$schema" | "$id" | "id" | "$anchor" | "$dynamicAnchor" | "$comment" | "title" | "description"
        | "contentEncoding" | "contentMediaType" => Role::Text,
    "$recursiveAnchor" | "$vocabulary" | "default" | "examples" | "deprecated" | "readOnly" | "writeOnly"
        | "contentSchema" | "nullable" | "example" | "discriminator" | "xml" | "externalDocs"
        | "propertyOrdering" => Role::Annotation,
}
