//! `RUN:best`: the highest rated of the checkpoints that a run still has.

use std::path::Path;

use anyhow::Result;
use sparring_checkpoints::checkpoint::{self, Checkpoint};
use sparring_checkpoints::{RunFolder, Series};

use super::Ledger;

/// Loads a file, a run folder's newest checkpoint, `RUN:best` or `pretrained:GAME`.
pub fn load_checkpoint(source: &str, warn: &mut dyn FnMut(String)) -> Result<Checkpoint> {
    let Some(folder) = run_of_best(source) else { return checkpoint::load(source, warn) };
    let run = RunFolder::open(folder)?;
    let newest = run.read_newest_checkpoint(warn)?;
    let (ledger, stored) =
        (Ledger::of_run(&run, &newest.description.game)?, run.numbers(Series::Checkpoints)?);
    let (ranked, advice) =
        (ranked(&ledger, &stored), format!("`sparring rate {}`", folder.display()));
    let &[_, _, ..] = &ranked[..] else {
        warn(format!("{source} is the newest checkpoint, until {advice} has compared them"));
        return Ok(newest);
    };
    for &step in &ranked {
        let Some(best) = run.read_checkpoint(step, warn)? else { continue };
        if ranked.iter().all(|&rated| rated < newest.description.step) {
            warn(format!("{source} is step {step}; the newest has no rating until {advice}"));
        }
        return Ok(best);
    }
    Ok(newest)
}

/// The folder in `RUN:best`, unless a file or a folder has that whole name.
pub fn run_of_best(source: &str) -> Option<&Path> {
    let (folder, word) = source.rsplit_once(':')?;
    let is_best = word.eq_ignore_ascii_case("best") && !Path::new(source).exists();
    Some(Path::new(folder)).filter(|folder| is_best && folder.is_dir())
}

/// The step of the best checkpoint, for each way in which the run has been rated.
pub fn best_steps(run: &RunFolder, game: &str) -> Result<Vec<u64>> {
    let stored = run.numbers(Series::Checkpoints)?;
    let ledgers = Ledger::all_of_run(run, game)?;
    Ok(ledgers.iter().filter_map(|ledger| ranked(ledger, &stored).first().copied()).collect())
}

/// Those of the `stored` steps that have a rating, the best first.
fn ranked(ledger: &Ledger, stored: &[u64]) -> Vec<u64> {
    let ratings = ledger.ratings();
    let kept = ledger.checkpoints().into_iter().filter(|(step, _)| stored.contains(step));
    let mut rated: Vec<_> =
        kept.filter_map(|(step, identity)| Some((step, ratings.of(identity)?.elo))).collect();
    rated.sort_by(|a, b| b.1.total_cmp(&a.1));
    rated.into_iter().map(|(step, _)| step).collect()
}
