//! Sparring's commands, for its own games and for one that is written in Python.

use std::ffi::OsString;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex};

use pyo3::prelude::*;
use sparring_commands::{AnyGame, BuiltIn, Catalog, Host, OwnGames};
use sparring_errors::{BadInput, bad_input};
use sparring_metrics::Row;
use sparring_search::lock;

use crate::interpreter::{SIGNAL_INTERVAL, raise};
use crate::own_game::OwnGame;

/// A command gets the stack that a program's main thread has.
const STACK_BYTES: usize = 8 << 20;

/// The built-in games, or else the one that the caller has named.
struct Games(OwnGames);

impl Games {
    fn with(own: Option<OwnGame>) -> Self {
        #[cfg(feature = "libtorch")]
        sparring_training::libtorch::install(&sparring_model::Libtorch);
        Self(OwnGames(own.into_iter().map(AnyGame::new).collect()))
    }

    fn has_own(&self) -> bool {
        !self.0.0.is_empty()
    }
}

impl Catalog for Games {
    fn find(&self, name: &str) -> Result<AnyGame, BadInput> {
        match self.has_own() {
            true => self.0.find(name),
            false => BuiltIn.find(name).map_err(|error| {
                bad_input!("{error}. A game in Python must be given, as `game=` or with --class")
            }),
        }
    }

    fn sized_for(&self, game: &AnyGame, fen: &str) -> Result<AnyGame, BadInput> {
        if self.has_own() { Ok(game.clone()) } else { BuiltIn.sized_for(game, fen) }
    }

    fn main_game(&self) -> Result<AnyGame, BadInput> {
        self.0.main_game().or_else(|_| BuiltIn.main_game())
    }

    /// `doctor --full` starts this program again for each of its steps, and here that is Python itself.
    fn examples(&self) -> Result<Vec<AnyGame>, BadInput> {
        Err(bad_input!("the self-test needs the program of ./run or ./install"))
    }

    fn help(&self) -> String {
        let own = "or a game in Python, after `sparring --class MODULE:CLASS` or `--class openspiel:NAME`";
        if self.has_own() {
            self.0.help()
        } else {
            format!("{};\n            {own}", BuiltIn.help())
        }
    }

    fn program(&self) -> Option<String> {
        None
    }

    fn has_web_page(&self) -> bool {
        !self.has_own()
    }
}

/// A message, and the metrics as JSON if it is a line of those.
type Event = (String, Option<String>);

struct Caller {
    events: Sender<Event>,
    is_stopped: Arc<AtomicBool>,
}

// The receiver outlives the command, so nothing that is sent is lost.
impl Host for Caller {
    fn is_stopped(&self) -> bool {
        self.is_stopped.load(Ordering::Relaxed)
    }

    fn say(&self, message: String) {
        let _ = self.events.send((message, None));
    }

    fn show_metrics(&self, row: &Row, line: String) {
        let _ = self.events.send((line, Some(serde_json::json!(row).to_string())));
    }
}

/// Runs a command on a thread of its own, and returns its JSON. Meanwhile this thread hands each [`Event`] to
/// `listener`. An exception there, or from a signal handler, stops the command and is raised once it has ended.
#[pyfunction]
pub fn call(
    py: Python<'_>,
    words: Vec<OsString>,
    game: Option<OwnGame>,
    listener: Bound<'_, PyAny>,
) -> PyResult<String> {
    let (sender, events) = channel();
    let events = Mutex::new(events);
    let is_stopped = Arc::<AtomicBool>::default();
    let host = Arc::new(Caller { events: sender, is_stopped: is_stopped.clone() });
    let own = game.clone();
    let command = std::thread::Builder::new()
        .stack_size(STACK_BYTES)
        .spawn(move || sparring_commands::call(&Games::with(own), words, host))?;
    let mut raised = None;
    loop {
        let heard = match py.detach(|| lock(&events).recv_timeout(SIGNAL_INTERVAL)) {
            Ok(event) if raised.is_none() => listener.call1(event).map(drop),
            Ok(_) | Err(RecvTimeoutError::Timeout) => Ok(()),
            Err(RecvTimeoutError::Disconnected) => break,
        };
        if let Err(error) = heard.and_then(|()| py.check_signals()) {
            raised.get_or_insert(error);
            is_stopped.store(true, Ordering::Relaxed);
        }
    }
    let result =
        py.detach(|| command.join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    match game.and_then(|game| game.take_failure()).or(raised) {
        Some(error) => Err(error),
        None => Ok(result.map_err(raise)?.to_string()),
    }
}

/// Does all that the program `sparring` does, signals and output included, and returns its exit status.
#[pyfunction]
pub fn main(py: Python<'_>, words: Vec<OsString>, game: Option<OwnGame>) -> PyResult<u8> {
    let own = game.clone();
    let status = py.detach(|| sparring_commands::exit_status_of(&Games::with(own), words));
    game.and_then(|game| game.take_failure()).map_or(Ok(status), Err)
}
