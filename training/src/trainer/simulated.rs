//! The real training loop on a simulated GPU, to see whether the host keeps it busy.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;
use sparring_games::Game;
use sparring_selfplay::Unfinished;

use super::{TrainingJob, setup};

/// How long a run goes on past its time for the sake of a first training step.
const LONGEST_OVERTIME: Duration = Duration::from_secs(10);

/// From the start of self-play until it is stopped.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct SimulatedRun {
    /// The share of the time for which the device evaluated or trained.
    #[serde(rename = "simulated_run_busy")]
    pub busy: f64,
    #[serde(rename = "simulated_run_steps")]
    pub steps: u64,
    #[serde(rename = "simulated_run_saves")]
    pub saves: u64,
    #[serde(rename = "simulated_run_evals_per_second")]
    pub evals_per_second: f64,
    /// The planes and legal moves of a position that is evaluated.
    pub bytes_to_device_per_position: f64,
}

/// Starts the new run of `job`, whose machine has a simulated GPU, with `games` under way.
pub fn simulate_run<G: Game>(
    game: &G,
    job: &TrainingJob,
    games: Vec<Unfinished>,
    time: Duration,
) -> Result<SimulatedRun> {
    let gpu = job.machine.simulated.as_ref().context("the machine is not simulated")?;
    let (stop, tell) = (&|| false, &mut |_: super::TrainingEvent<'_>| {});
    let mut trainer = setup::open(game, job, stop, tell)?;
    trainer.pending.unfinished = games;
    trainer.start_pipeline()?;
    let (began, busy_before, saves_before) = (Instant::now(), gpu.busy(), trainer.storage.saves());
    let length = |steps| if steps > 0 { time } else { time + LONGEST_OVERTIME };
    while began.elapsed() < length(trainer.learner.steps()) {
        trainer.take_from_pipeline()?;
        trainer.learn()?;
    }
    let (busy, seconds) = (gpu.busy() - busy_before, began.elapsed().as_secs_f64());
    let usage = trainer.pipelined.as_ref().context("self-play has stopped")?.actors.usage()[0];
    Ok(SimulatedRun {
        busy: busy.as_secs_f64() / seconds,
        steps: trainer.learner.steps(),
        saves: trainer.storage.saves() - saves_before,
        evals_per_second: usage.positions as f64 / seconds,
        bytes_to_device_per_position: usage.bytes_to_device as f64 / usage.positions as f64,
    })
}
