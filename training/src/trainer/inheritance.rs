//! Starting a new run from a trained network, without harming it.
//!
//! The run takes over the network's age, and so its learning rate, EMA and replay window. A network
//! that cannot grow into the run's architecture teaches a new one instead.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use sparring_arena::load_checkpoint;
use sparring_arena::rating::run_of_best;
use sparring_checkpoints::checkpoint::Checkpoint;
use sparring_checkpoints::{RunFolder, Series};
use sparring_games::{BadInput, Game, random, refuse};
use sparring_network::Weights;
use sparring_records::GamesReader;

use super::{Trainer, TrainingEvent, TrainingJob};
use crate::Config;
use crate::optimiser::{Schedule, Snapshot};
use crate::replay::ReplayBuffer;
use crate::state::{Counters, Pending, State};
use crate::storage::Storage;
use crate::teacher::Teacher;

/// On another board or under other rules a network has much to learn, so it counts as young.
pub const MOST_AGE_FROM_ANOTHER_GAME: u64 = 50_000;
/// The teacher labels a position for so many that it has learned from.
const DISTILLATION_DIVISOR: u64 = 3;
/// Training waits for a position for so many that were inherited, up to `replay.min_window`.
const FIRST_STEP_DIVISOR: u64 = 10;

/// The network that a new run starts from, and the run that trained it.
#[derive(Clone, Debug)]
pub struct Parent {
    pub checkpoint: Checkpoint,
    /// What `status` and the report call it.
    pub name: String,
    /// If it has the same game, the new run keeps its settings.
    pub run: Option<RunFolder>,
    /// Whether that run's games also fill the first replay window.
    pub gives_games: bool,
}

impl Parent {
    pub fn of_checkpoint(checkpoint: Checkpoint) -> Self {
        let name = format!("a network of {}", checkpoint.description.game);
        Self { checkpoint, name, run: None, gives_games: false }
    }

    /// As `--from` reads `source`. One checkpoint of a run brings the run's settings but not its games,
    /// which may be the very thing that the user wants to leave behind.
    pub fn load(source: &str, warn: &mut dyn FnMut(String)) -> Result<Self> {
        let checkpoint = load_checkpoint(source, warn)?;
        let path = run_of_best(source).unwrap_or(Path::new(source));
        let gives_games = path.is_dir();
        let run =
            if gives_games { Some(RunFolder::open(path)?) } else { RunFolder::of_checkpoint(path) };
        let name = format!("{source} at step {}", checkpoint.description.step);
        Ok(Self { checkpoint, name, run, gives_games })
    }

    /// Its run, if that is of `game`.
    pub(super) fn run_of<G: Game>(&self, game: &G) -> Option<&RunFolder> {
        self.run.as_ref().filter(|_| self.checkpoint.description.game == game.name())
    }
}

/// Related rules are those with the same planes and moves.
pub fn check_source<G: Game>(
    game: &G,
    from: &Checkpoint,
    settings: &Config,
) -> Result<(), BadInput> {
    let architecture = from.weights.architecture;
    match from.check_plays(game) {
        Err(error) if !architecture.fits(&game.shape()) => Err(error),
        Err(_) if architecture.check_grows_into(&settings.architecture(&game.shape())).is_err() => {
            let trained = &from.description.game;
            refuse!("a network of {trained} can only be kept or grown: it is {architecture}")
        }
        _ => Ok(()),
    }
}

/// The state of a new run. The games of the run that it starts from go into `buffer` and `storage`.
pub fn first_state<G: Game>(
    game: &G,
    job: &TrainingJob,
    settings: &Config,
    (buffer, storage): (&mut ReplayBuffer<G>, &mut Storage),
    tell: &mut dyn FnMut(TrainingEvent<'_>),
) -> Result<State> {
    let untrained = Weights::initial(settings.architecture(&game.shape()), settings.seed);
    let (mut counters, pending) = (Counters::default(), Pending::default());
    let Some(parent @ Parent { checkpoint: from, .. }) = &job.from else {
        return Ok(State { counters, pending, optimiser: Snapshot::fresh(untrained) });
    };
    let is_same_game = from.description.game == game.name();
    let age = if is_same_game { from.age } else { from.age.min(MOST_AGE_FROM_ANOTHER_GAME) };
    counters.inherited_positions = age;
    counters.parent = Some(parent.name.clone());
    if let Some(run) = parent.run_of(game).filter(|_| parent.gives_games) {
        copy_games(game, run, (buffer, storage), tell)?;
    }
    let (reuse, old) = (settings.training.samples_per_position, from.weights.architecture);
    let optimiser = if old.check_grows_into(&untrained.architecture).is_ok() {
        let schedule = Schedule::inherited(settings, age, buffer.len());
        Snapshot { schedule, ..Snapshot::fresh(from.weights.grown(untrained)) }
    } else {
        tell(TrainingEvent::Note(format!("{old} will teach the new network before self-play")));
        counters.samples_owed = buffer.len() as f64 * reuse;
        counters.positions_to_distil = (from.age / DISTILLATION_DIVISOR).max(1);
        from.write(&teacher_path(&storage.run))?;
        Snapshot::fresh(untrained)
    };
    Ok(State { counters, pending, optimiser })
}

/// The other run may be training, and delete its oldest files meanwhile.
fn copy_games<G: Game>(
    game: &G,
    run: &RunFolder,
    (buffer, storage): (&mut ReplayBuffer<G>, &mut Storage),
    tell: &mut dyn FnMut(TrainingEvent<'_>),
) -> Result<()> {
    for number in run.numbers(Series::Replay)? {
        let mut games = GamesReader::open(&run.path(Series::Replay, number), &game.name());
        while let Ok(reader) = &mut games {
            match reader
                .next_game()
                .and_then(|next| next.map(|r| buffer.add(&r).map(|()| r)).transpose())
            {
                Ok(Some(record)) => storage.add_game(record)?,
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
        buffer.len(),
        run.root().display()
    )));
    Ok(())
}

fn teacher_path(run: &RunFolder) -> PathBuf {
    run.root().join("teacher.safetensors")
}

impl<G: Game> Trainer<'_, G> {
    /// How many positions the buffer must hold for a step.
    pub(super) fn least_positions(&self) -> usize {
        let (replay, inherited) = (self.settings.replay, self.counters.inherited_positions);
        replay.window(inherited / FIRST_STEP_DIVISOR).min(replay.min_window).max(1)
    }

    /// Takes a round of the teacher's games. One that is stopped is played again on resuming.
    pub(super) fn distil(&mut self) -> Result<()> {
        let Self { game, job, stop, .. } = *self;
        let weights = Checkpoint::read(&teacher_path(&self.storage.run))?.weights;
        let (evaluators, _) = job.machine.self_play_evaluators(game, &weights, self.arithmetic)?;
        let (seed, left) = (self.settings.seed, self.counters.positions_to_distil);
        let teacher = Teacher {
            game,
            starts: &self.starts,
            random_plies: self.settings.selfplay.random_plies,
        };
        let play = |thread: usize| {
            let random = &mut random::stream(seed, "teacher", &[left, thread as u64]);
            teacher.play(&mut *evaluators(game.shape())?, random, stop)
        };
        let round: Result<Option<Vec<_>>> =
            self.pool.install(|| (0..job.machine.threads).into_par_iter().map(play).collect());
        for record in round?.into_iter().flatten().flatten() {
            let left = &mut self.counters.positions_to_distil;
            *left = left.saturating_sub(record.targets.len() as u64);
            self.counters.positions_distilled += record.targets.len() as u64;
            self.take(record)?;
        }
        if self.counters.positions_to_distil == 0 {
            self.journal
                .tell(TrainingEvent::Note("the teacher is done; going on by self-play".into()));
        }
        Ok(())
    }
}
