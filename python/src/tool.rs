//! A guarded function, and how each call to it begins.

use std::sync::Arc;

use preflight_guard::{Input, ReasonCode, Step};
use preflight_shell::Reservation;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyTuple};

use crate::binding::{Binding, Named};
use crate::pending::Pending;
use crate::shared::{Shared, State};
use crate::signal::Signal;
use crate::skips::{Refusal, Reused};
use crate::ticket::Ticket;

#[pyclass(frozen, module = "agent_preflight._native")]
pub struct Tool {
    shared: Arc<Shared>,
    tool: preflight_guard::Tool,
    binding: Arc<Binding>,
}

impl Tool {
    pub fn new(shared: Arc<Shared>, tool: preflight_guard::Tool, binding: Binding) -> Self {
        Self { shared, tool, binding: binding.into() }
    }

    fn refuse_unshown(&self, python: Python<'_>, ticket: preflight_guard::Ticket, fault: &PyErr) -> Refusal {
        let reason = ReasonCode::ApprovalRequired;
        self.shared.end(python, ticket.id(), |guard, _| guard.withdraw(ticket, Some(reason)));
        let advice =
            format!("It needs an approval, and its arguments cannot be shown: {}. Tell the user.", fault.value(python));
        preflight_guard::Refusal::new(reason, advice).into()
    }
}

#[pymethods]
impl Tool {
    /// The same tool, with a history of its own for each scope.
    fn within(&self, scope: i64) -> Self {
        Self {
            shared: self.shared.clone(),
            tool: self.tool.distinct(scope.cast_unsigned()),
            binding: self.binding.clone(),
        }
    }

    fn begin(&self, args: &Bound<'_, PyTuple>, kwargs: &Bound<'_, PyDict>) -> PyResult<Py<PyAny>> {
        let (python, Named { value, unread }) = (args.py(), self.binding.bind(args, kwargs)?);
        let input = if unread.is_empty() { Input::Value(&value) } else { Input::Partial(&value, &unread) };
        // A signal takes Python code to make, so a call that has to wait asks twice.
        let mut signal = None;
        loop {
            let step = self.shared.with(python, |state, now| {
                check_policy(state);
                let step = state.guard.begin(&self.tool, input, now);
                if let (Step::Join(leader), Some(signal)) = (&step, &signal) {
                    state.joiners.entry(*leader).or_default().push(Arc::clone(signal));
                }
                step
            });
            return match (step, &signal) {
                (Step::Run(ticket), _)
                    if ticket.needs_clearing()
                        && let Some(budget) = self.shared.budget() =>
                {
                    let details = ticket.needs_approval().then(|| self.binding.describe(args, kwargs)).transpose();
                    let details = match details {
                        Ok(details) => details.unwrap_or_default(),
                        Err(fault) => return self.refuse_unshown(python, ticket, &fault).into_py_any(python),
                    };
                    let reservation = Reservation::new(&ticket, &details);
                    Pending::clearing(python, self.shared.clone(), ticket, &budget, reservation)?.into_py_any(python)
                }
                (Step::Run(ticket), _) => Ticket::new(self.shared.clone(), ticket, None).into_py_any(python),
                (Step::Reuse(reused), _) => Reused::new(python, &reused).into_py_any(python),
                (Step::Refuse(refusal), _) => Refusal::from(refusal).into_py_any(python),
                (Step::Join(_), Some(signal)) => {
                    Pending::joined(self.shared.clone(), signal.clone()).into_py_any(python)
                }
                (Step::Join(_), None) => {
                    signal = Some(Arc::new(Signal::new(python)?));
                    continue;
                }
            };
        }
    }
}

/// By the first call, a program has declared its tools.
fn check_policy(state: &mut State) {
    if let Some(names) = state.unchecked_names.take() {
        let unmatched = state.guard.policy().unmatched(names.iter().map(String::as_str));
        state.warnings.extend(unmatched.into_iter().map(|warning| format!("policy, {warning}")));
    }
}
