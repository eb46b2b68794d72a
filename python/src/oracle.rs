//! Asks a game in Python about its positions, as seldom as can be.
//!
//! A position is known by the actions that lead to it. One call answers all that is ever needed of it, and
//! the answer is cached. `python/sparring/_rules.py` is the other side.

use std::cell::Cell;
use std::sync::{Arc, Mutex, MutexGuard};

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use quick_cache::Weighter;
use quick_cache::sync::{Cache, DefaultLifecycle};
use rustc_hash::FxBuildHasher;
use sparring_games::{Outcome, Side};
use sparring_search::{GameFailure, lock};

/// This holds the replay window of a few hours on a CPU, whose positions training draws again and again.
const CACHE_BYTES: u64 = 1 << 30;
/// What an entry takes beyond its lists.
const ENTRY_BYTES: usize = 200;
/// A thread tries this often for its turn before it sleeps, since waking takes longer than a quick game's answer.
const SPINS: usize = 4000;

/// All that is known of a position.
pub struct Facts {
    pub mover: Side,
    pub outcome: Option<Outcome>,
    pub legal: Box<[u16]>,
    /// The game's own planes, one after the other. A finished game has none.
    pub planes: Box<[u8]>,
}

#[derive(Clone)]
struct Bytes;

impl Weighter<Vec<u16>, Arc<Facts>> for Bytes {
    fn weight(&self, path: &Vec<u16>, facts: &Arc<Facts>) -> u64 {
        (ENTRY_BYTES + 2 * (path.len() + facts.legal.len()) + facts.planes.len()) as u64
    }
}

pub struct Oracle {
    rules: Py<PyAny>,
    cache: Cache<Vec<u16>, Arc<Facts>, Bytes, FxBuildHasher>,
    /// Threads queue here and not for the GIL, which is slow to change hands.
    turn: Mutex<()>,
    /// These answer in place of the rules from other processes, for which several threads may wait at once.
    pub workers: Mutex<Option<Arc<Py<PyAny>>>>,
    /// The first exception of the game's code.
    failure: Mutex<Option<PyErr>>,
}

impl Oracle {
    pub fn new(rules: Py<PyAny>) -> Self {
        let entries = CACHE_BYTES as usize / (4 * ENTRY_BYTES);
        let lifecycle = DefaultLifecycle::default();
        let cache = Cache::with(entries, CACHE_BYTES, Bytes, FxBuildHasher, lifecycle);
        Self {
            rules,
            cache,
            turn: Mutex::default(),
            workers: Mutex::default(),
            failure: Mutex::default(),
        }
    }

    pub fn facts(&self, path: &[u16]) -> Arc<Facts> {
        self.cache.get(path).unwrap_or_else(|| {
            let facts = Arc::new(self.ask(|rules| describe(rules, path)));
            self.cache.insert(path.into(), facts.clone());
            facts
        })
    }

    /// Puts a `question` to the rules. An exception is kept, and unwinds the thread with a [`GameFailure`].
    pub fn ask<T>(&self, question: impl FnOnce(&Bound<'_, PyAny>) -> PyResult<T>) -> T {
        keep_thread_state();
        let workers = lock(&self.workers).clone();
        let turn = workers.is_none().then(|| self.wait_for_turn());
        let answerer = workers.as_deref().unwrap_or(&self.rules);
        let answer = Python::attach(|py| question(answerer.bind(py)));
        drop(turn);
        answer.unwrap_or_else(|error| {
            lock(&self.failure).get_or_insert(error);
            std::panic::resume_unwind(Box::new(GameFailure))
        })
    }

    pub fn take_failure(&self) -> Option<PyErr> {
        lock(&self.failure).take()
    }

    fn wait_for_turn(&self) -> MutexGuard<'_, ()> {
        for _ in 0..SPINS {
            if let Ok(turn) = self.turn.try_lock() {
                return turn;
            }
            std::hint::spin_loop();
        }
        lock(&self.turn)
    }
}

/// Two bytes for each action, in this machine's order.
pub fn path_bytes<'py>(py: Python<'py>, path: &[u16]) -> Bound<'py, PyBytes> {
    PyBytes::new(py, &path.iter().flat_map(|action| action.to_ne_bytes()).collect::<Vec<_>>())
}

fn describe(rules: &Bound<'_, PyAny>, path: &[u16]) -> PyResult<Facts> {
    let py = rules.py();
    let answer = rules.call_method1(intern!(py, "describe"), (path_bytes(py, path),))?;
    let (mover, result, legal, planes): (u8, Option<i16>, Vec<u16>, Bound<'_, PyBytes>) =
        answer.extract()?;
    Ok(Facts {
        mover: if mover == 0 { Side::White } else { Side::Black },
        outcome: result.map(|result| Outcome::from_score(result, Side::White)),
        legal: legal.into(),
        planes: planes.as_bytes().into(),
    })
}

/// Python makes a thread state for a foreign thread whenever that takes the GIL, and destroys it afterwards,
/// which costs more than a quick game's answer. So a busy thread keeps one. That is only freed when the
/// interpreter ends, since a thread that freed its own could find the interpreter gone.
fn keep_thread_state() {
    const QUESTIONS_OF_A_BUSY_THREAD: u64 = 5000;
    thread_local! {
        static QUESTIONS: Cell<u64> = const { Cell::new(0) };
    }
    if QUESTIONS.replace(QUESTIONS.get() + 1) == QUESTIONS_OF_A_BUSY_THREAD {
        // SAFETY: the interpreter runs, since it waits for the command that this thread works for. Such a
        // thread does not hold the GIL here, and gives it up again at once.
        unsafe {
            pyo3::ffi::PyGILState_Ensure();
            pyo3::ffi::PyEval_SaveThread();
        }
    }
}
