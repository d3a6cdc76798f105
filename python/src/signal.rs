//! Tells a waiting call, on whatever thread or event loop, that it can go on.

use pyo3::prelude::*;

/// A `concurrent.futures.Future`, which a thread can block on and a task can await.
pub struct Signal(pub Py<PyAny>);

impl Signal {
    pub fn new(python: Python<'_>) -> PyResult<Self> {
        Ok(Self(python.import("concurrent.futures")?.call_method0("Future")?.unbind()))
    }

    pub fn fire(&self, python: Python<'_>) {
        // It fails only for a call that has been cancelled.
        _ = self.0.call_method1(python, "set_result", (python.None(),));
    }
}
