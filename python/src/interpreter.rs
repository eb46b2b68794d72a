//! Errors, warnings and Ctrl-C, as Python has them.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::Result;
use pyo3::exceptions::{PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use sparring_commands::is_bad_input;
use sparring_search::{Stop, catch_panic, lock};

/// Looking for a signal takes the GIL, so it is not done at every chance.
pub const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

pub fn raise(error: impl Into<anyhow::Error>) -> PyErr {
    let error = error.into();
    let message = format!("{error:#}");
    if is_bad_input(&error) {
        PyValueError::new_err(message)
    } else if error.chain().any(|cause| cause.is::<std::io::Error>()) {
        PyOSError::new_err(message)
    } else {
        PyRuntimeError::new_err(message)
    }
}

/// Gives `work` a function to warn with.
pub fn with_warnings<T>(
    py: Python<'_>,
    work: impl FnOnce(&mut dyn FnMut(String)) -> Result<T>,
) -> PyResult<T> {
    let mut warnings = Vec::new();
    let result = work(&mut |warning| warnings.push(warning)).map_err(raise)?;
    for warning in warnings {
        py.import("warnings")?.call_method1("warn", (warning,))?;
    }
    Ok(result)
}

/// Runs `work` with the GIL released. It is told to stop once a signal handler has raised an exception.
pub fn interruptibly<T: Send>(
    py: Python<'_>,
    work: impl FnOnce(Stop<'_>) -> Result<T> + Send,
) -> PyResult<T> {
    let state = Mutex::new((Instant::now(), None));
    let stop = || {
        let (looked, raised) = &mut *lock(&state);
        if raised.is_none() && looked.elapsed() >= SIGNAL_INTERVAL {
            *raised = Python::attach(|py| py.check_signals().err());
            *looked = Instant::now();
        }
        raised.is_some()
    };
    let result = py.detach(|| catch_panic(|| work(&stop)));
    lock(&state).1.take().map_or(result.map_err(raise), Err)
}
