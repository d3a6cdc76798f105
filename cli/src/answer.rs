//! `preflight check` and `preflight decide`: the service's answers without the service.

use std::io::Read;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Error, Result};
use preflight_engine::envelope::MAX_CALL_BYTES;
use preflight_engine::{CheckRequest, Enforcement, ErrorBody, Problem, Proposal};
use preflight_outside::Settings;
use serde::Serialize;

use crate::terminal;

pub fn check(file: &Path) -> Result<ExitCode> {
    report(CheckRequest::from_json(&read(file)?).and_then(|request| request.check()), |report| report.valid)
}

pub fn decide(file: &Path) -> Result<ExitCode> {
    let catalog = preflight_catalog_files::load(Settings::from_env().get("CATALOG_PATH")).map_err(Error::msg)?;
    let verdict = Proposal::from_json(&read(file)?, &catalog).map(|proposal| proposal.decide());
    report(verdict, |verdict| verdict.enforcement != Enforcement::SafeToSkip)
}

/// One byte over the limit is enough for the engine to refuse the body.
fn read(file: &Path) -> Result<Vec<u8>> {
    let mut body = Vec::new();
    let reading = terminal::open(file)?.take(MAX_CALL_BYTES as u64 + 1).read_to_end(&mut body);
    reading.with_context(|| format!("cannot read {}", file.display()))?;
    Ok(body)
}

fn report<T: Serialize>(answer: Result<T, Problem>, goes_ahead: impl Fn(&T) -> bool) -> Result<ExitCode> {
    match answer {
        Ok(answer) => terminal::print_json(&answer).map(|()| ExitCode::from(u8::from(!goes_ahead(&answer)))),
        Err(problem) => terminal::print_json(&ErrorBody { error: problem.clone() }).and(Err(problem.into())),
    }
}
