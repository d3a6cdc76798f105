//! The wording of errors. Each says what is wrong and, where it can, what to send instead.

use serde_json::{Map, Value};

use crate::IssueCode;
use crate::assertion::{Assertion, Side, Unit};
use crate::findings::Findings;
use crate::keyword;
use crate::limit::{Limit, Work};
use crate::numbers::Numbers;
use crate::types::{self, Types};
use crate::wording::{join, list, near_miss, nearest, quote};

/// Guessing compares with each candidate, so a very long list is cut here.
const MAX_CANDIDATES: usize = 400;

/// Adds the errors of an assertion in `schema` that `value` failed.
pub(crate) fn assertion(
    assertion: &Assertion<'_>,
    schema: &Value,
    value: &Value,
    numbers: Numbers<'_>,
    errors: &mut Findings,
    work: &mut Work,
) -> Result<(), Limit> {
    let got = numbers.quote(value);
    let (code, message) = match assertion {
        Assertion::Never | Assertion::Format(_) => {
            (IssueCode::NotAllowed, "No value is allowed here. Remove it.".into())
        }
        Assertion::Type(types) if types.admits(value) => {
            (IssueCode::TypeMismatch, format!("Expected {types}, got {got}."))
        }
        Assertion::Type(types) => (IssueCode::TypeMismatch, wrong_type(*types, value)),
        Assertion::Among { options, is_const, .. } => {
            let code = if *is_const { IssueCode::ConstMismatch } else { IssueCode::EnumMismatch };
            (code, not_among(options.iter(), value, numbers, errors.may_guess()))
        }
        Assertion::Bound { side, limit, is_exclusive } => {
            let (code, relation) = match (side, is_exclusive) {
                (Side::Min, false) => (IssueCode::Minimum, "at least"),
                (Side::Min, true) => (IssueCode::Minimum, "more than"),
                (Side::Max, false) => (IssueCode::Maximum, "at most"),
                (Side::Max, true) => (IssueCode::Maximum, "less than"),
            };
            (code, format!("Expected {relation} {}, got {got}.", numbers.quote(limit)))
        }
        Assertion::MultipleOf(step) => {
            (IssueCode::MultipleOf, format!("Expected a multiple of {}, got {got}.", numbers.quote(step)))
        }
        Assertion::Size { side, unit, limit } => wrong_size(*side, *unit, *limit, value),
        Assertion::Pattern(source, _) => {
            (IssueCode::PatternMismatch, format!("{got} does not match the pattern {}.", quote(source)))
        }
        Assertion::Unique => {
            let index = numbers.first_repeat(value.as_array().map_or(&[], |items| items), work)?.unwrap_or_default();
            (IssueCode::DuplicateItem, format!("Item {index} repeats an earlier one. Send each only once."))
        }
        Assertion::Required { names, because_of } => {
            work.spend(4 * names.len())?;
            for name in names.iter().filter_map(Value::as_str).filter(|name| value.get(name).is_none()) {
                let may_guess = errors.may_guess();
                errors
                    .add_missing(value, name, || missing_property(name, names, *because_of, schema, value, may_guess));
            }
            return Ok(());
        }
    };
    errors.add(value, code, || message);
    Ok(())
}

/// The JSON in a string. A long one is only judged by its brackets, so that no message costs much.
fn unquote(text: &str) -> Option<Value> {
    const MAX_PARSED_BYTES: usize = 200;
    serde_json::from_str(match text.as_bytes() {
        short if short.len() <= MAX_PARSED_BYTES => text,
        [b'{', .., b'}'] | [b'{', .., b'}', b'\n'] => "{}",
        [b'[', .., b']'] | [b'[', .., b']', b'\n'] => "[]",
        _ => return None,
    })
    .ok()
}

fn type_mismatch(types: Types, value: &Value) -> String {
    match value {
        Value::Null => format!("Expected {types}, got null."),
        _ => format!("Expected {types}, got {} {}.", types::name_of(value), quote(value)),
    }
}

pub(crate) fn wrong_type(types: Types, value: &Value) -> String {
    let unquoted = value.as_str().and_then(unquote).filter(|json| types.admits(json));
    let repair = match (unquoted, value) {
        (Some(Value::Object(_) | Value::Array(_)), _) => {
            " This is JSON sent as a string: send the value itself, without encoding it.".into()
        }
        (Some(scalar), _) => format!(" Send {scalar} without the quotes."),
        (None, Value::Null) => " Send a value, or leave the field out if it is optional.".into(),
        (None, Value::Number(_) | Value::Bool(_)) if types.admits(&"".into()) => {
            format!(" Send \"{value}\", in quotes.")
        }
        (None, _) if types.admits(&Value::Array(Vec::new())) => format!(" For one item, send [{}].", quote(value)),
        (None, _) => String::new(),
    };
    type_mismatch(types, value) + &repair
}

pub(crate) fn not_among<'a>(
    options: impl Iterator<Item = &'a Value> + Clone,
    value: &Value,
    numbers: Numbers<'_>,
    may_guess: bool,
) -> String {
    let candidates = options.clone().take(MAX_CANDIDATES);
    let guess = value.as_str().filter(|_| may_guess).and_then(|text| {
        let unquoted = unquote(text);
        let retyped = candidates.clone().find(|option| unquoted.as_ref() == Some(option)).map(quote);
        retyped.or_else(|| near_miss(text, candidates.filter_map(Value::as_str)).map(quote))
    });
    let guess = guess.map(|option| format!(" Did you mean {option}?")).unwrap_or_default();
    let choice = if options.clone().nth(1).is_some() { "one of " } else { "" };
    match options.clone().next() {
        Some(_) => format!(
            "Expected {choice}{}, got {}.{guess}",
            join(options, |option| numbers.quote(option)),
            numbers.quote(value)
        ),
        None => "The schema's enum is empty, so no value is allowed.".into(),
    }
}

fn wrong_size(side: Side, unit: Unit, limit: u64, value: &Value) -> (IssueCode, String) {
    let (min_code, max_code, one, many) = match unit {
        Unit::Characters => (IssueCode::MinLength, IssueCode::MaxLength, "character", "characters"),
        Unit::Items => (IssueCode::MinItems, IssueCode::MaxItems, "item", "items"),
        Unit::Properties => (IssueCode::MinProperties, IssueCode::MaxProperties, "property", "properties"),
    };
    let (code, relation) = match side {
        Side::Min => (min_code, "least"),
        Side::Max => (max_code, "most"),
    };
    let (noun, size) = (if limit == 1 { one } else { many }, unit.count(value).unwrap_or_default());
    (code, format!("Expected at {relation} {limit} {noun}, got {size}."))
}

fn missing_property(
    name: &str,
    required: &[Value],
    because_of: Option<&str>,
    schema: &Value,
    object: &Value,
    may_guess: bool,
) -> String {
    let declared = &schema["properties"];
    let sent = object.as_object().into_iter().flatten().take(MAX_CANDIDATES).map(|(sent, _)| sent.as_str());
    let strays = sent.filter(|sent| declared.get(sent).is_none() && !required.iter().any(|name| name == sent));
    let declared_names = declared.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
    let wanted = required.iter().filter_map(Value::as_str).chain(declared_names).take(MAX_CANDIDATES);
    let absent = wanted.filter(|wanted| object.get(wanted).is_none());
    let slip = may_guess.then(|| mutual_near_miss(name, strays, absent)).flatten();
    let repair = match (slip, declared[name]["type"].as_str()) {
        (Some(sent), _) => format!("Rename {} to {}.", quote(sent), quote(name)),
        (None, Some(kind)) => format!("Add it, with type {kind}."),
        (None, None) => "Add it.".into(),
    };
    let reason = because_of.map(|trigger| format!(" when {} is present", quote(trigger))).unwrap_or_default();
    format!("The property {} is required{reason}. {repair}", quote(name))
}

pub(crate) fn unknown_property<'a>(
    name: &str,
    known: impl Iterator<Item = &'a str> + Clone,
    members: &'a Map<String, Value>,
    may_guess: bool,
) -> String {
    let absent = known.clone().take(MAX_CANDIDATES).filter(|known| !members.contains_key(*known));
    let sent = members.keys().take(MAX_CANDIDATES).map(String::as_str);
    let is_known = |sent: &str| known.clone().take(MAX_CANDIDATES).any(|known| known == sent);
    let strays = sent.clone().filter(|sent| !is_known(sent));
    let repair = match may_guess.then(|| mutual_near_miss(name, absent, strays)) {
        Some(Some(meant)) => format!("Did you mean {}?", quote(meant)),
        Some(None) if let Some(twin) = near_miss(name, sent.filter(|sent| is_known(sent))) => {
            format!("Did you mean {}? That is there already, so send only one of them.", quote(twin))
        }
        Some(None) if known.clone().next().is_some() => {
            format!("Remove it. The known ones are {}.", list(known.clone()))
        }
        _ => "Remove it.".into(),
    };
    format!("The property {} is not allowed. {repair}", quote(name))
}

/// The candidate that `name` is a slip for, unless one of its rivals is a likelier one. So no key is paired twice.
fn mutual_near_miss<'a, 'b>(
    name: &'b str,
    candidates: impl Iterator<Item = &'a str>,
    rivals: impl Iterator<Item = &'b str>,
) -> Option<&'a str> {
    near_miss(name, candidates).filter(|candidate| nearest(candidate, rivals.chain([name])) == Some(name))
}

pub(crate) fn unknown_keyword(name: &str) -> String {
    let nearest = nearest(name, keyword::NAMES.iter().copied()).unwrap_or_default();
    format!(
        "{} is not a JSON Schema keyword, so it would constrain nothing. The nearest is \"{nearest}\". \
         Start an annotation of your own with \"x-\".",
        quote(name)
    )
}

/// Why a value that is neither an object nor a boolean is no schema.
pub fn not_a_schema(value: &Value) -> String {
    wrong_type(Types::named("object").unwrap_or_default(), value)
}
