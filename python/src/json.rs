//! Python values as JSON. Whatever JSON would not tell apart from another value is an error.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::ser::{Error, Serialize, Serializer};

/// A list that holds itself ends here.
const MAX_LEVELS: usize = 64;

pub struct Json<'py> {
    value: Bound<'py, PyAny>,
    level: usize,
}

impl<'py> Json<'py> {
    pub fn of(value: Bound<'py, PyAny>) -> Self {
        Self { value, level: 0 }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (value, not_json) = (&self.value, || S::Error::custom("not JSON"));
        let child = |value| Self { value, level: self.level + 1 };
        if self.level > MAX_LEVELS {
            Err(not_json())
        } else if let Ok(text) = value.cast::<PyString>() {
            serializer.serialize_str(text.to_str().map_err(|_| not_json())?)
        } else if value.is_none() {
            serializer.serialize_unit()
        } else if let Ok(flag) = value.cast::<PyBool>() {
            serializer.serialize_bool(flag.is_true())
        } else if value.is_instance_of::<PyInt>() {
            match value.extract() {
                Ok(integer) => serializer.serialize_i64(integer),
                Err(_) => serializer.serialize_u64(value.extract().map_err(|_| not_json())?),
            }
        } else if let Ok(float) = value.cast::<PyFloat>() {
            serializer.serialize_f64(Some(float.value()).filter(|float| float.is_finite()).ok_or_else(not_json)?)
        } else if let Ok(members) = value.cast::<PyDict>() {
            if !members.iter().all(|(key, _)| key.is_instance_of::<PyString>()) {
                return Err(not_json());
            }
            serializer.collect_map(members.iter().map(|(key, member)| (child(key), child(member))))
        } else if let Ok(items) = value.cast::<PyList>() {
            serializer.collect_seq(items.iter().map(child))
        } else if let Ok(items) = value.cast::<PyTuple>() {
            serializer.collect_seq(items.iter().map(child))
        } else {
            child(fields_of_model(value).ok_or_else(not_json)?).serialize(serializer)
        }
    }
}

/// Frameworks hand a tool its JSON as Pydantic models. One with state outside its fields is more than that JSON.
fn fields_of_model<'py>(value: &Bound<'py, PyAny>) -> Option<Bound<'py, PyAny>> {
    let python = value.py();
    let is_empty = |name| value.getattr(name).and_then(|state| state.is_truthy()).is_ok_and(|has_any| !has_any);
    if !is_empty(intern!(python, "__pydantic_private__")) || !is_empty(intern!(python, "__pydantic_extra__")) {
        return None;
    }
    let fields = value.getattr(intern!(python, "__dict__")).ok()?.cast::<PyDict>().ok()?.copy().ok()?;
    fields.set_item("__class__", value.get_type().qualname().ok()?).ok()?;
    Some(fields.into_any())
}
