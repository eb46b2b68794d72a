//! Lets `bench` time the real loop, without its setting up and its last save.

use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_backend::Usage;

use super::Trainer;
use crate::sources::{self, Held};
use crate::{Environment, TrainingEvent, TrainingJob};

/// A measurement goes on at most this long past its time, to see a first evaluation or training step.
/// It cannot wait for ever, because a small solved board may never ask the network.
pub const LONGEST_OVERTIME: Duration = Duration::from_secs(10);

/// What a run did from the start of self-play until it was stopped.
#[derive(Clone, Debug)]
pub struct TimedRun {
    pub time: Duration,
    /// How long the device was busy during `time`.
    pub busy: Duration,
    pub steps: u64,
    pub saves: u64,
    pub usage: Vec<Usage>,
}

/// Runs the new run of `job` for `time`, with games `under_way`. `busy` is a device's own clock.
pub fn time_run(
    game: &dyn Environment,
    job: &TrainingJob,
    under_way: Held,
    time: Duration,
    busy: &dyn Fn() -> Duration,
) -> Result<TimedRun> {
    let tell = &mut |_: TrainingEvent<'_>| {};
    let mut trainer = Trainer::open(game, job, Instant::now(), &|| false, tell)?;
    trainer.source = sources::self_play(trainer.selfplay.clone(), under_way);
    // A pipeline's first request only starts it.
    trainer.get_games()?;
    let began = Instant::now();
    let busy_before = busy();
    let saves_before = trainer.saves.count();
    let length = |steps| if steps > 0 { time } else { time + LONGEST_OVERTIME };
    while began.elapsed() < length(trainer.learner.steps) {
        trainer.get_games()?;
        trainer.learn()?;
    }
    Ok(TimedRun {
        time: began.elapsed(),
        busy: busy() - busy_before,
        steps: trainer.learner.steps,
        saves: trainer.saves.count() - saves_before,
        usage: trainer.source.report().usage,
    })
}
