//! `RUN:best`: the highest rated of the checkpoints that a run still has.

use std::collections::BTreeSet;

use anyhow::Result;
use sparring_checkpoints::{Checkpoint, RunFolder, run_of_best};

use super::Ledger;

/// Loads a file, a run folder's newest checkpoint, `RUN:best` or `pretrained:GAME`.
pub fn load_checkpoint(source: &str, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
    let Some(folder) = run_of_best(source) else { return sparring_checkpoints::load(source, warn) };
    let run = RunFolder::open(folder)?;
    let newest = run.read_newest_checkpoint(warn)?;
    let ledger = Ledger::of_run(&run, &newest.description.game)?;
    let rated = ledger.checkpoints();
    let advice = format!("`sparring rate {}`", folder.display());
    let Some(best) = best_checkpoint(&run, &ledger, warn)?.filter(|_| rated.len() > 1) else {
        warn(format!("{source} is the newest checkpoint, until {advice} has compared them"));
        return Ok(newest);
    };
    if rated.iter().all(|&(step, _)| step < newest.description.step) {
        let step = best.description.step;
        warn(format!("{source} is step {step}; the newest has no rating until {advice}"));
    }
    Ok(best)
}

/// Returns the highest rated checkpoint in the run's own `ledger`. A step's file is written again after a crash
/// or a change of size, so a rating counts only for the very weights that earned it.
pub fn best_checkpoint(
    run: &RunFolder,
    ledger: &Ledger,
    warn: &mut dyn FnMut(String),
) -> Result<Option<Checkpoint>> {
    let ratings = ledger.ratings();
    let own = ledger.entrants().filter_map(|entrant| Some((entrant.step?, &*entrant.identity)));
    let mut ranked: Vec<_> = BTreeSet::from_iter(own)
        .into_iter()
        .filter_map(|(step, identity)| Some((ratings.of(identity)?.elo, step, identity)))
        .collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (_, step, identity) in ranked {
        let is_rated = |stored: &Checkpoint| {
            identity.starts_with(&format!("{:08x},", stored.weights.fingerprint()))
        };
        if let Some(best) = run.read_checkpoint(step, warn)?.filter(is_rated) {
            return Ok(Some(best));
        }
    }
    Ok(None)
}
