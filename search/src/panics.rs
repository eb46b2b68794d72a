use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Result, anyhow};

/// The rules of a game that is written in another language have failed, through no fault of the trainer.
///
/// The methods of a game return no errors, so such a game unwinds with this as its payload.
#[derive(Debug)]
pub struct GameFailure;

impl std::fmt::Display for GameFailure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("the game's own code failed")
    }
}

/// Turns a panic into an error, so that a failing thread ends the run instead of hanging it.
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        if payload.is::<GameFailure>() {
            return Err(anyhow::Error::msg(GameFailure));
        }
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        Err(anyhow!("a thread panicked: {}", text.unwrap_or("no message")))
    })
}

/// Ignores poisoning: the panic behind it is already reported through [`catch_panic`].
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
