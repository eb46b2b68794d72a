//! Self-play for a learner on another machine.

use std::time::Instant;

use anyhow::Result;
use rand::Rng;
use sparring_arena::Stop;
use sparring_checkpoints::{Architecture, Folded};
use sparring_cluster::{Brief, Orders, Uplink};
use sparring_games::{Game, random};
use sparring_model::{Calibration, calibrate};
use sparring_selfplay::SelfPlay;

use crate::machine::Role;
use crate::settings::NetworkSettings;
use crate::{Machine, Settings, thread_pool};

/// Plays generation after generation with the newest weights, until the run ends or `stop` comes
/// true. Games that are unfinished by then are dropped.
pub fn work<G: Game>(
    game: &G,
    machine: &Machine,
    seed: u64,
    uplink: &mut Uplink<'_>,
    stop: Stop<'_>,
    say: &mut dyn FnMut(String),
) -> Result<()> {
    let Some(Orders { brief, checkpoint, .. }) = uplink.orders()? else { return Ok(()) };
    checkpoint.check_plays(game)?;
    let (shape, pool) = (game.shape(), thread_pool(machine.threads)?);
    let mut settings = Settings::defaults(game, machine, seed);
    let Architecture { blocks, channels, .. } = checkpoint.weights.architecture;
    (settings.network, settings.selfplay) = (NetworkSettings { blocks, channels }, brief.selfplay);
    settings.run.batch = brief.batch.unwrap_or(settings.run.batch);
    settings.run.precision = brief.precision.clone().unwrap_or(settings.run.precision);
    machine.check_memory(&settings, &shape, Role::Worker)?;
    let calibrated = calibrate(game, &Folded::new(&checkpoint.weights), machine.main_device())?;
    let Calibration { batch, precision } = settings.run.overrule(calibrated)?;
    let layout = machine.layout(batch);
    say(format!("playing {} on {}: {precision}, batch {batch}", game.name(), machine.describe()));

    let seat = |brief: &Brief| {
        let starts = brief.starts(game)?;
        anyhow::Ok((
            brief.clone(),
            SelfPlay::new(game, brief.selfplay, starts, layout, pool.clone())?,
        ))
    };
    let ((mut seated_for, mut selfplay), mut unfinished) = (seat(brief)?, Vec::new());
    for generation in 0.. {
        let Some(Orders { brief, bulletin, checkpoint }) = uplink.orders()? else { break };
        if *brief != seated_for {
            (seated_for, selfplay) = seat(brief)?;
        }
        // The run's progress keeps a worker that is restarted with its seed from repeating itself.
        let seed = random::stream(seed, "worker", &[bulletin.positions, generation]).random();
        let pace = machine.pace(
            &brief.selfplay,
            checkpoint.weights.architecture,
            &shape,
            layout,
            bulletin.positions / bulletin.workers.max(1) as u64,
        );
        let (lanes, began) = (machine.lanes(&checkpoint.weights, shape, precision), Instant::now());
        let Some(played) = selfplay.play(seed, pace, &unfinished, &lanes, stop)? else {
            break;
        };
        unfinished = played.unfinished;
        uplink.upload(played.finished, played.moves as f64 / began.elapsed().as_secs_f64())?;
    }
    Ok(())
}
