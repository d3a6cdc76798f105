//! The service's answers, offline. Each is the JSON of the answer or of the error, as HTTP gives it.

use std::sync::LazyLock;

use preflight_catalog::Catalog;
use preflight_engine::{CheckRequest, ErrorBody, Problem, Proposal};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde::Serialize;

static CATALOG: LazyLock<Result<Catalog, String>> =
    LazyLock::new(|| preflight_catalog_files::load(preflight_outside::Settings::from_env().get("CATALOG_PATH")));

#[pyfunction]
pub fn check(python: Python<'_>, body: &[u8]) -> String {
    python.detach(|| to_json(CheckRequest::from_json(body).and_then(|request| request.check())))
}

#[pyfunction]
pub fn decide(python: Python<'_>, body: &[u8]) -> PyResult<String> {
    let catalog = CATALOG.as_ref().map_err(|fault| PyValueError::new_err(fault.clone()))?;
    Ok(python.detach(|| to_json(Proposal::from_json(body, catalog).map(|proposal| proposal.decide()))))
}

fn to_json(answer: Result<impl Serialize, Problem>) -> String {
    match answer {
        Ok(answer) => serde_json::to_string(&answer),
        Err(error) => serde_json::to_string(&ErrorBody { error }),
    }
    .unwrap_or_default()
}
