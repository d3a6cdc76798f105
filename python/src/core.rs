//! One guard, and the tools that are made for it.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use preflight_catalog::Catalog;
use preflight_guard::{Amount, Guard, Settings, ToolDefinition, built_in_settings, duration};
use preflight_outside::Settings as Environment;
use preflight_shell::{Options, Setup};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::binding::Binding;
use crate::json::Json;
use crate::shared::{Shared, warn};
use crate::tool::Tool;

#[pyclass(frozen, module = "agent_preflight._native")]
pub struct Core {
    shared: Arc<Shared>,
    catalog: Catalog,
    functions: AtomicU64,
}

/// The keys of a policy's table.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Keys {
    price_usd: Option<f64>,
    capability: Option<String>,
    read_only: Option<bool>,
    reuse: Option<String>,
    survives_writes: bool,
    strict: bool,
    max_repeats: Option<i64>,
    approval: bool,
}

#[pymethods]
impl Core {
    #[new]
    fn new(
        python: Python<'_>,
        policy: Option<PathBuf>,
        budget_usd: Option<f64>,
        log: Option<PathBuf>,
        agent: Option<String>,
    ) -> PyResult<Self> {
        let budget_usd =
            budget_usd.map(|budget| amount("budget_usd", budget)).transpose().map_err(PyValueError::new_err)?;
        let setup = Setup::new(Options { policy, budget_usd, log, agent }, &Environment::from_env());
        let Setup { policy, catalog, log, shared_budget, warning } = setup.map_err(PyValueError::new_err)?;
        warning.into_iter().for_each(|warning| warn(python, warning));
        Ok(Self { shared: Shared::new(Guard::new(policy), log, shared_budget).into(), catalog, functions: 0.into() })
    }

    fn function(
        &self,
        name: &str,
        keys: Keys,
        positional: Vec<String>,
        defaults: &Bound<'_, PyDict>,
    ) -> PyResult<Tool> {
        let settings = keys.settings(&self.catalog).map_err(PyValueError::new_err)?;
        let asks_for_reuse = settings.asks_for_reuse();
        let tool = self.register(defaults.py(), name, &ToolDefinition::default(), settings);
        match tool.warning() {
            Some(fault) if asks_for_reuse => return Err(PyValueError::new_err(fault)),
            warning => warning.iter().for_each(|warning| warn(defaults.py(), warning)),
        }
        // Two closures can have one name and different results.
        let tool = tool.distinct(self.functions.fetch_add(1, Ordering::Relaxed));
        Ok(Tool::new(self.shared.clone(), tool, Binding::new(positional, defaults)))
    }

    fn described(&self, name: &str, definition: Bound<'_, PyAny>, is_schema_advisory: bool) -> Tool {
        let python = definition.py();
        let definition =
            serde_json::to_value(Json::of(definition)).and_then(serde_json::from_value).unwrap_or_default();
        let built_in = built_in_settings(name, None, &self.catalog, |name| std::env::var(name).ok());
        let settings = if is_schema_advisory { built_in.advisory_schema(true) } else { built_in };
        let tool = self.register(python, name, &definition, settings);
        tool.warning().iter().for_each(|warning| warn(python, warning));
        Tool::new(self.shared.clone(), tool, Binding::new(Vec::new(), &PyDict::new(python)))
    }

    fn report(&self, python: Python<'_>) -> String {
        serde_json::to_string(&self.shared.with(python, |state, _| state.guard.totals())).unwrap_or_default()
    }

    fn flush(&self, python: Python<'_>) {
        let warning = self.shared.budget().and_then(|budget| python.detach(|| budget.flush()));
        warning.iter().for_each(|warning| warn(python, warning));
    }
}

impl Core {
    fn register(
        &self,
        python: Python<'_>,
        name: &str,
        definition: &ToolDefinition,
        settings: Settings,
    ) -> preflight_guard::Tool {
        self.shared.with(python, |state, _| {
            state.unchecked_names.iter_mut().for_each(|names| names.push(name.to_owned()));
            state.guard.tool(name, definition, settings)
        })
    }
}

impl Keys {
    fn settings(self, catalog: &Catalog) -> Result<Settings, String> {
        let mut settings =
            Settings::default().survives_writes(self.survives_writes).strict(self.strict).approval(self.approval);
        settings = match (self.price_usd, self.capability) {
            (Some(_), Some(_)) => return Err("give either price_usd or capability".into()),
            (Some(price), None) => settings.price_usd(amount("price_usd", price)?),
            (None, Some(id)) => settings.capability(&id, catalog)?,
            (None, None) => settings,
        };
        if let Some(is_read_only) = self.read_only {
            settings = settings.read_only(is_read_only);
        }
        if let Some(within) = self.reuse {
            settings = settings.reuse(duration(&within).map_err(|fault| format!("reuse: {fault}"))?);
        }
        self.max_repeats.into_iter().try_fold(settings, Settings::max_repeats)
    }
}

fn amount(name: &str, usd: f64) -> Result<Amount, String> {
    usd.try_into().map_err(|fault| format!("{name}: {fault}"))
}
