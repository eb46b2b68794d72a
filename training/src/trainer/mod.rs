//! The loop.
//!
//! Games enter the replay buffer one at a time, and a training step follows whenever their
//! positions have earned a batch. The weights therefore depend on the sequence of games alone,
//! and the loop can be saved, stopped and resumed between any two of its actions. The games come
//! from generations played in lockstep with training, from a pipeline beside it, or from workers.

mod configuration;
mod growth;
mod inheritance;
mod journal;
mod lockstep;
mod measuring;
mod pipelined;
mod rating;
mod remote;
mod setup;
mod simulated;
mod small_board;
mod starts;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rand::Rng;
use rayon::ThreadPool;
use sparring_arena::Stop;
use sparring_checkpoints::RunLock;
use sparring_cluster::Intake;
use sparring_games::{Game, random};
use sparring_model::Calibration;
use sparring_selfplay::{Lockstep, Played, Record, SelfPlayConfig, Starts};

pub use self::inheritance::Parent;
use self::journal::Journal;
use self::pipelined::Pipelined;
use self::rating::Rating;
pub use self::simulated::{SimulatedRun, simulate_run};
use crate::imported::ImportedGames;
use crate::learner::Learner;
use crate::machine::{Arithmetic, Node};
use crate::metrics::{Activity, Row};
use crate::replay::ReplayBuffer;
use crate::state::{Counters, Pending};
use crate::storage::Storage;
use crate::strength::Strength;
use crate::{Config, Machine, Overrides};

/// In seconds: how long a line of metrics may wait for a round to end.
const LONGEST_ROUND: f64 = 30.0;

/// One call of training.
///
/// ```no_run
/// use sparring_games::Crazyhouse;
/// use sparring_training::{Config, Machine, TrainingJob};
///
/// let mut job = TrainingJob::new("runs/wide", Machine::new("auto", None)?);
/// let config = job.config.insert(Config::defaults(&Crazyhouse, &job.machine, 1));
/// config.network.channels = 64;
/// config.selfplay.parameters.solver_budget = Some(50);
/// job.games = Some(10_000);
/// job.run(&Crazyhouse, &|| false, &mut |event| println!("{event:?}"))?;
/// # anyhow::Ok(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TrainingJob {
    /// A run to resume, or a place for a new one.
    pub folder: PathBuf,
    pub machine: Machine,
    /// Takes the place of the defaults, and of a resumed run's own settings.
    pub config: Option<Config>,
    /// A program's own changes to those. Unlike the user's, they do not pass to a run that starts from this one.
    pub presets: Overrides,
    /// The user's changes, laid over all that.
    pub overrides: Overrides,
    /// What a new run starts from.
    pub from: Option<Parent>,
    /// Where workers bring their games. With one, this machine plays none.
    pub store: Option<String>,
    /// Limits this call.
    pub time: Option<Duration>,
    /// Limits the run's total of self-play games.
    pub games: Option<u64>,
}

/// What training has to tell the user.
#[derive(Debug)]
#[non_exhaustive]
pub enum TrainingEvent<'a> {
    Note(String),
    Warning(String),
    Metrics(&'a Row),
}

impl TrainingJob {
    /// With the default settings, and no limit.
    pub fn new(folder: impl Into<PathBuf>, machine: Machine) -> Self {
        Self {
            folder: folder.into(),
            machine,
            config: None,
            presets: Overrides::default(),
            overrides: Overrides::default(),
            from: None,
            store: None,
            time: None,
            games: None,
        }
    }

    /// The part of the run that this machine takes.
    fn node(&self) -> Node {
        if self.store.is_some() { Node::Learner } else { Node::Standalone }
    }

    /// Whether this call gives the setting `key`, rather than leaving it as the run has it.
    pub(crate) fn gives(&self, key: &str) -> Result<bool> {
        Ok(self.config.is_some() || self.overrides.mention(key)?)
    }

    /// Trains until a limit is reached or `stop` comes true, and saves.
    pub fn run<G: Game>(
        &self,
        game: &G,
        stop: Stop<'_>,
        tell: &mut dyn FnMut(TrainingEvent<'_>),
    ) -> Result<()> {
        let began = Instant::now();
        let is_over = || self.time.is_some_and(|time| began.elapsed() >= time) || stop();
        let mut trainer = setup::open(game, self, &is_over, tell)?;
        match trainer.train() {
            Ok(()) => trainer.finish(stop),
            Err(error) => Err(trainer.abandon(error)),
        }
    }
}

struct Trainer<'a, G: Game> {
    game: &'a G,
    job: &'a TrainingJob,
    stop: Stop<'a>,
    settings: Config,
    /// The settings' own, as far as they have grown.
    selfplay: SelfPlayConfig,
    calibration: Calibration,
    arithmetic: Arithmetic,
    /// Whether the user has been told that a network was too inaccurate in it.
    quantisation_fell_short: bool,
    pool: Arc<ThreadPool>,
    counters: Counters,
    pending: Pending,
    buffer: ReplayBuffer<G>,
    learner: Learner<G>,
    imported: Option<ImportedGames>,
    intake: Option<Intake>,
    starts: Starts<G>,
    /// One of these two is started when games are wanted of it.
    lockstep: Option<Lockstep<G>>,
    pipelined: Option<Pipelined<G>>,
    storage: Storage,
    journal: Journal<'a>,
    last_save: Instant,
    /// Whether the state may be saved. It is not in the middle of [`Trainer::changing`].
    is_sound: bool,
    rating: Rating,
    strength: Arc<Strength<G>>,
    _lock: RunLock,
}

impl<G: Game> Trainer<'_, G> {
    fn train(&mut self) -> Result<()> {
        while self.learn()? {
            // Rates only make sense over whole rounds of playing and learning.
            if self.journal.is_due(0.0) {
                self.write_metrics()?;
            }
            self.timed(Activity::SelfPlay, Self::get_games)?;
        }
        Ok(())
    }

    /// For work whose failure leaves the state half changed, or may mean that the network has diverged.
    fn changing(&mut self, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let was_sound = std::mem::replace(&mut self.is_sound, false);
        work(self).map(|()| self.is_sound = was_sound)
    }

    /// Saves before giving up, if the state is sound.
    fn abandon(mut self, error: anyhow::Error) -> anyhow::Error {
        if self.is_sound {
            let saved = self.stop_pipeline().and_then(|()| self.save());
            self.journal.tell(match saved {
                Ok(()) => TrainingEvent::Note("the run is saved".into()),
                Err(cause) => TrainingEvent::Warning(format!("the run cannot be saved: {cause:#}")),
            });
        }
        error
    }

    /// Learns from the games at hand. Returns whether more are wanted.
    fn learn(&mut self) -> Result<bool> {
        while !(self.stop)() {
            self.changing(Self::grow)?;
            self.do_periodic_work()?;
            if self.counters.samples_owed >= self.settings.training.batch as f64
                && self.buffer.len() >= self.least_positions()
            {
                self.changing(|trainer| trainer.timed(Activity::Training, Self::step))?;
            } else if self.counters.positions_to_distil > 0 {
                self.changing(|trainer| trainer.timed(Activity::SelfPlay, Self::distil))?;
            } else if self.imported.is_some() {
                self.take_imported_game()?;
            } else if self.job.games.is_some_and(|most| self.counters.games >= most) {
                break;
            } else if self.counters.small_board_games > 0 {
                self.changing(Self::learn_on_small_board)?;
            } else if let Some(record) = self.pending.finished.pop_front() {
                self.counters.games += 1;
                self.counters.positions += record.targets.len() as u64;
                self.journal.meter.add_game(&record);
                self.take(record)?;
            } else {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn get_games(&mut self) -> Result<()> {
        if self.intake.is_some() {
            self.collect()?;
        } else if self.job.machine.is_pipelined() {
            self.changing(Self::take_from_pipeline)?;
        } else {
            self.changing(Self::play_generation)?;
        }
        self.measure_held_out()
    }

    /// Whether imported games or a teacher's come before self-play.
    fn has_other_games(&self) -> bool {
        self.imported.is_some() || self.counters.positions_to_distil > 0
    }

    fn generation_seed(&self) -> u64 {
        random::stream(self.settings.seed, "generation", &[self.counters.generations]).random()
    }

    fn accept(&mut self, Played { finished, unfinished, counts, .. }: Played) {
        self.journal.meter.add_search(counts);
        self.pending.finished.extend(finished);
        self.pending.unfinished = unfinished;
    }

    fn step(&mut self) -> Result<()> {
        let pieces = self.learner.pieces;
        self.learner.step(&self.buffer, self.settings.replay.window(self.counters.age()))?;
        self.counters.samples_owed -= self.settings.training.batch as f64;
        if self.learner.pieces != pieces {
            let size = self.learner.piece_size();
            self.journal.tell(TrainingEvent::Warning(format!(
                "out of memory; training on {size} positions at a time"
            )));
        }
        Ok(())
    }

    fn take(&mut self, record: Record) -> Result<()> {
        self.changing(|trainer| {
            trainer.buffer.add(&record)?;
            trainer.journal.meter.add_positions(record.targets.len());
            trainer.counters.samples_owed +=
                record.targets.len() as f64 * trainer.settings.training.samples_per_position;
            trainer.storage.add_game(record)
        })
    }

    fn take_imported_game(&mut self) -> Result<()> {
        let Some(imported) = &mut self.imported else { return Ok(()) };
        let next = imported.next_game()?;
        self.counters.imported_games = imported.read;
        if let Some(record) = next {
            self.counters.imported_positions += record.targets.len() as u64;
            return self.take(record);
        }
        self.measure_accuracy()?;
        self.write_metrics()?;
        (self.imported, self.counters.import_finished) = (None, true);
        let games = self.counters.imported_games;
        self.journal.tell(TrainingEvent::Note(format!(
            "read all {games} imported games; going on by self-play"
        )));
        Ok(())
    }

    fn do_periodic_work(&mut self) -> Result<()> {
        self.exchange()?;
        if self.journal.is_due(if self.has_other_games() { 0.0 } else { LONGEST_ROUND }) {
            self.write_metrics()?;
        }
        if self.last_save.elapsed().as_secs_f64() >= self.settings.run.save_seconds {
            self.changing(|trainer| trainer.timed(Activity::Saving, Self::save))?;
        }
        self.timed(Activity::Rating, Self::rate)
    }

    fn save(&mut self) -> Result<()> {
        self.counters.seconds = self.journal.seconds();
        self.counters.metrics_bytes = self.journal.log.bytes;
        if let Some(intake) = &self.intake {
            self.counters.accounts = Some(intake.accounts.clone());
        }
        let positions = self.counters.positions;
        let mut save = |pending: &Pending| {
            let optimiser = self.learner.snapshot()?;
            self.storage.save(&mut self.counters, pending, &optimiser, &self.settings.replay)
        };
        match &self.pipelined {
            Some(pipelined) => pipelined
                .actors
                .running_ahead(positions, || save(&pipelined.added_to(&self.pending)))?,
            None => save(&self.pending)?,
        }
        self.intake.iter_mut().for_each(Intake::confirm_save);
        (self.last_save, self.rating.is_stale) = (Instant::now(), true);
        Ok(())
    }

    fn measure_at_the_end(&mut self, interrupted: Stop<'_>) -> Result<()> {
        self.measure_accuracy()?;
        if self.strength.has_benchmarks() && !interrupted() {
            self.changing(Self::save)?;
            self.timed(Activity::Rating, |trainer| trainer.run_last_benchmarks(interrupted))?;
        }
        self.write_metrics()
    }

    /// `interrupted` leaves out the time limit.
    fn finish(mut self, interrupted: Stop<'_>) -> Result<()> {
        self.stop_pipeline()?;
        if let Err(error) = self.measure_at_the_end(interrupted) {
            return Err(self.abandon(error));
        }
        self.save()?;
        self.dismiss_workers();
        Ok(())
    }
}
