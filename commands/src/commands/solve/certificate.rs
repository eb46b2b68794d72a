//! `solve --certificate`.

use std::path::Path;
use std::time::Instant;

use anyhow::{Context, Result};
use indicatif::{DecimalBytes, HumanCount};
use serde_json::json;
use sparring_errors::refuse;
use sparring_games::{ClobberBoard, Side};
use sparring_solver::{LongSearch, check_certifiable};
use sparring_storage::Destination;

use super::progress::Progress;
use crate::console::Output;

pub struct Certificate {
    board: ClobberBoard,
    destination: Destination,
}

impl Certificate {
    /// Refuses what could not be written, before the search has taken its time.
    pub fn claim(path: &Path, board: Option<ClobberBoard>) -> Result<Self> {
        let Some(board) = board else {
            refuse!("--certificate is for one board of clobber or cannibal");
        };
        check_certifiable(&board)?;
        Ok(Self { board, destination: Destination::claim(path, "empty", |_| false)? })
    }

    /// Writes the proof of `results`, if the search has found them, and adds that or the failure to `output`.
    pub fn write(
        mut self,
        search: &mut LongSearch<'_>,
        results: Option<Vec<(Side, bool)>>,
        progress: &Progress,
        output: &mut Output,
    ) {
        let began = Instant::now();
        progress.count("positions of the certificate");
        let path = self.destination.path().display().to_string();
        match self.stream(search, results).with_context(|| format!("{path} was not written")) {
            Ok((positions, bytes)) => {
                let seconds = began.elapsed().as_secs_f64();
                let size = format!("{} positions, {}", HumanCount(positions), DecimalBytes(bytes));
                output.text += &format!(
                    "\nWrote {path} in {seconds:.3} s: {size}. `sparring verify` checks it."
                );
                output.json["certificate"] = json!({
                    "file": path, "positions": positions, "bytes": bytes, "seconds": seconds,
                });
            }
            Err(error) => output.fail(error),
        }
    }

    /// Returns the numbers of positions and of bytes.
    fn stream(
        &mut self,
        search: &mut LongSearch<'_>,
        results: Option<Vec<(Side, bool)>>,
    ) -> Result<(u64, u64)> {
        let results = results.context("the outcome is unknown")?;
        let draft = self.destination.draft()?;
        let positions =
            search.certify(&self.board, &results, &mut draft.file())?.context("stopped")?;
        let bytes = draft.file().metadata()?.len();
        self.destination.commit(draft)?;
        Ok((positions, bytes))
    }
}
