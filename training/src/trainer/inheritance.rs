//! Starting a new run from a trained network, without harming it.
//!
//! The run takes over the network's age, and so its learning rate, EMA and replay window. A network
//! that cannot grow into the run's architecture teaches a new one instead.

use anyhow::Result;
use sparring_backend::{Schedule, Snapshot};
use sparring_checkpoints::{Checkpoint, RunFolder, Series};
use sparring_errors::{BadInput, refuse};
use sparring_network::Weights;
use sparring_records::GamesReader;

use super::Trainer;
use crate::event::Tell;
use crate::saves::Saves;
use crate::state::{Counters, Pending, State};
use crate::{Config, Environment, Parent, Replay, TrainingEvent, TrainingJob};

/// On another board or under other rules a network has much to learn, so it counts as young.
const MOST_AGE_FROM_ANOTHER_GAME: u64 = 50_000;
/// The teacher labels one position for every so many that it was trained on.
const DISTILLATION_DIVISOR: u64 = 3;
/// The first step waits for the replay window of the inherited age over this, up to `replay.min_window`.
const FIRST_STEP_DIVISOR: u64 = 10;

/// Refuses a network of another game, unless it has the same planes and moves and can be kept or grown.
pub fn check_source(
    game: &dyn Environment,
    from: &Checkpoint,
    settings: &Config,
) -> Result<(), BadInput> {
    let architecture = from.weights.architecture;
    match from.check_plays(&game.name(), &game.shape()) {
        Err(error) if !architecture.fits(&game.shape()) => Err(error),
        Err(_) if architecture.check_grows_into(&settings.network).is_err() => {
            let trained = &from.description.game;
            refuse!("a network of {trained} can only be kept or grown: it is {architecture}")
        }
        _ => Ok(()),
    }
}

/// The state of a new run. The games of the run that it starts from go into `buffer` and `saves`.
pub fn first_state(
    game: &dyn Environment,
    job: &TrainingJob,
    settings: &Config,
    buffer: &mut dyn Replay,
    saves: &mut Saves,
    tell: Tell<'_>,
) -> Result<State> {
    let untrained = Weights::initial(settings.network, settings.seed);
    let mut counters = Counters::default();
    let pending = Pending::default();
    let Some(parent @ Parent { checkpoint: from, .. }) = &job.from else {
        return Ok(State { counters, pending, optimiser: Snapshot::fresh(untrained) });
    };
    let is_same_game = from.description.game == game.name();
    let age = if is_same_game { from.age } else { from.age.min(MOST_AGE_FROM_ANOTHER_GAME) };
    counters.inherited_positions = age;
    if from.is_finished {
        // An annealed network would beat one that still gains, so trials wait until training has undone the annealing.
        counters.retry_age = age.saturating_add(settings.replay.window(age) as u64);
    }
    counters.lineage.parent = Some(parent.name.clone());
    counters.lineage.inherited_seconds = parent.seconds;
    if let Some(run) = parent.run_of(&game.name()).filter(|_| parent.gives_games) {
        copy_games(game, run, buffer, saves, tell)?;
    }
    let reuse = settings.training.samples_per_position;
    let old = from.weights.architecture;
    let optimiser = if old.check_grows_into(&untrained.architecture).is_ok() {
        let lacking = settings.replay.window(age).saturating_sub(buffer.positions());
        let schedule = Schedule::inherited(&settings.training, age, lacking);
        Snapshot { schedule, ..Snapshot::fresh(from.weights.grown(untrained)) }
    } else {
        tell(TrainingEvent::Note(format!("{old} will teach the new network before self-play")));
        counters.samples_owed = buffer.positions() as f64 * reuse;
        counters.positions_to_distil = (from.age / DISTILLATION_DIVISOR).max(1);
        from.write(&saves.run.teacher())?;
        Snapshot::fresh(untrained)
    };
    Ok(State { counters, pending, optimiser })
}

/// Copies the replay window of `run`. That run may still be training, and delete its oldest files meanwhile.
fn copy_games(
    game: &dyn Environment,
    run: &RunFolder,
    buffer: &mut dyn Replay,
    saves: &mut Saves,
    tell: Tell<'_>,
) -> Result<()> {
    for number in run.numbers(Series::Replay)? {
        let mut games = GamesReader::open(&run.path(Series::Replay, number), &game.name());
        while let Ok(reader) = &mut games {
            match reader
                .next_game()
                .and_then(|next| next.map(|r| buffer.add(&r).map(|()| r)).transpose())
            {
                Ok(Some(record)) => saves.add_game(record)?,
                Ok(None) => break,
                Err(error) => games = Err(error),
            }
        }
        if let Err(error) = games {
            tell(TrainingEvent::Warning(format!(
                "{error:#}; going on without the rest of its games"
            )));
        }
    }
    tell(TrainingEvent::Note(format!(
        "took {} positions from {}",
        buffer.positions(),
        run.root().display()
    )));
    Ok(())
}

impl Trainer<'_> {
    /// How many positions the buffer must hold for a step.
    pub(super) fn least_positions(&self) -> usize {
        let replay = self.settings.replay;
        let inherited = self.counters.inherited_positions;
        replay.window(inherited / FIRST_STEP_DIVISOR).min(replay.min_window).max(1)
    }
}
