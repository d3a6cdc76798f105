//! Turns a user's options and environment into the parts of a guard.

use std::path::{Path, PathBuf};

use preflight_catalog::Catalog;
use preflight_engine::Amount;
use preflight_guard::Policy;
use preflight_outside::Settings;

use crate::log::Log;
use crate::shared_budget::SharedBudget;

/// What a user can ask for.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// A policy file.
    pub policy: Option<PathBuf>,
    /// The budget of this process. It overrides the file's.
    pub budget_usd: Option<Amount>,
    /// A file to which each call adds a line.
    pub log: Option<PathBuf>,
    /// The name under which a shared budget books the calls. It overrides `PREFLIGHT_AGENT`.
    pub agent: Option<String>,
}

/// The parts of a guard.
pub struct Setup {
    /// The policy, which knows of the log and the shared budget.
    pub policy: Policy,
    /// The built-in capabilities, and those under `CATALOG_PATH`.
    pub catalog: Catalog,
    /// The log, if one was asked for.
    pub log: Option<Log>,
    /// The budget that `PREFLIGHT_URL` and `PREFLIGHT_TOKEN` name.
    pub shared_budget: Option<SharedBudget>,
    /// What the user should be told.
    pub warning: Option<&'static str>,
}

impl Setup {
    /// Opens everything, or says what is wrong.
    pub fn new(options: Options, environment: &Settings) -> Result<Self, String> {
        let catalog = preflight_catalog_files::load(environment.get("CATALOG_PATH"))?;
        let mut policy = options.policy.map(|path| read_policy(&path, &catalog)).transpose()?.unwrap_or_default();
        let agent = options.agent.as_deref().or(environment.get("PREFLIGHT_AGENT"));
        let (url, token) = (environment.get("PREFLIGHT_URL"), environment.get("PREFLIGHT_TOKEN"));
        let shared_budget = match (url, token) {
            (Some(url), Some(token)) => Some(SharedBudget::new(url, token, agent)?),
            (None, Some(_)) => return Err("PREFLIGHT_TOKEN is set: set PREFLIGHT_URL to its service too".into()),
            (_, None) => None,
        };
        let log = options.log.map(Log::open).transpose()?;
        if let Some(budget) = options.budget_usd {
            policy = policy.budget_usd(budget);
        }
        if shared_budget.is_some() {
            policy = policy.with_shared_budget();
        }
        if log.is_some() {
            policy = policy.with_journal();
        }
        let warning = url.and(token.is_none().then_some("PREFLIGHT_TOKEN is not set, so no shared budget is used"));
        Ok(Self { policy, catalog, log, shared_budget, warning })
    }
}

/// Reads a policy file.
pub fn read_policy(path: &Path, catalog: &Catalog) -> Result<Policy, String> {
    let bytes = std::fs::read(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    Policy::from_toml(&encoding_rs::UTF_8.decode(&bytes).0, catalog)
        .map_err(|error| format!("{}, {error}", path.display()))
}
