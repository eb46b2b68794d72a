use std::time::{Duration, Instant};

use anyhow::Result;
use sparring_backend::Report;
use sparring_cluster::Progress;
use sparring_network::Weights;
use sparring_records::Record;
use sparring_search::{Counts, Uniform};
use sparring_selfplay::{
    Generation, Lockstep, Pace, Parallelism, Played, SelfPlayConfig, Starts, Unfinished,
};
use sparring_training::sources::{self, GameSource, Held, Request, SelfPlay};
use sparring_training::{Config, Environment, LONGEST_OVERTIME, Machine, Overrides, thread_pool};

use super::rate::Rate;

/// Search alone is measured with at most this many games at once.
const MOST_GAMES_ALONE: usize = 512;

/// A new run's settings and network on one machine.
pub struct Setup {
    pub machine: Machine,
    pub settings: Config,
    pub weights: Weights,
    pub selfplay: SelfPlay,
}

/// What self-play has done, and the moves that it made in its time.
#[derive(Clone, Copy, Default)]
pub struct Work {
    pub counts: Counts,
    pub moves: Rate,
}

impl Setup {
    pub fn new(game: &dyn Environment, machine: &Machine, overrides: &Overrides) -> Result<Self> {
        let settings =
            Config::defaults(game, machine, 0).with_overrides(overrides, &game.shape())?;
        let weights = Weights::initial(settings.network, settings.seed);
        let compute =
            settings.run.compute(machine, machine.calibrate(&game.encoding(), &weights)?)?;
        let config = settings.selfplay;
        let selfplay =
            SelfPlay { game: game.shared(), config, starts: Starts::Standard, seed: 0, compute };
        Ok(Self { machine: machine.clone(), settings, weights, selfplay })
    }

    /// A source that is full of games, which are copies of those `under_way`.
    pub fn source(&self, under_way: &[Unfinished]) -> Box<dyn GameSource> {
        sources::self_play(self.selfplay.clone(), self.held(under_way, u64::MAX))
    }

    /// Returns as many copies of the games `under_way` as a run with `positions` positions plays at once.
    pub fn held(&self, under_way: &[Unfinished], positions: u64) -> Held {
        let copies = under_way.iter().cycle().take(self.selfplay.pace(positions).games);
        Held { unfinished: copies.cloned().collect(), ..Held::default() }
    }

    /// Asks `source` once for games, as an old run does, and adds what it did to `work`.
    pub fn take_turn(&self, source: &mut dyn GameSource, work: &mut Work) -> Result<()> {
        let mut request = Request {
            progress: Progress { positions: u64::MAX, ..Progress::default() },
            weights: &|| Ok(self.weights.clone()),
            swaps_at_once: false,
            stop: &|| false,
            tell: &mut |_| {},
        };
        work.moves.time(|| {
            let played = source.next_games(&mut request)?.played;
            work.counts += played.counts;
            Ok(played.moves)
        })
    }

    /// Plays on a pipeline for `time`, and at least one simulation. It goes into overtime until the device
    /// `has_worked`, because on a loaded host all the simulations of a short time may use answers from before it.
    pub fn play(
        &self,
        source: &mut dyn GameSource,
        time: Duration,
        has_worked: impl Fn(&Work, &Report) -> bool,
    ) -> Result<Work> {
        let began = Instant::now();
        let mut work = Work::default();
        loop {
            self.take_turn(source, &mut work)?;
            let Some(overtime) = began.elapsed().checked_sub(time) else { continue };
            if work.counts.simulations > 0
                && (overtime >= LONGEST_OVERTIME || has_worked(&work, &source.report()))
            {
                return Ok(work);
            }
        }
    }

    /// Plays on a pipeline for `time`, and at least one simulation, without measuring it.
    pub fn warm_up(&self, source: &mut dyn GameSource, time: Duration) -> Result<()> {
        self.play(source, time, |_, _| true).map(drop)
    }

    /// Simulations a second on one core, with an evaluator that costs nothing, and some finished games.
    pub fn search_alone(&self, time: Duration) -> Result<(f64, Vec<Record>)> {
        let games = self.selfplay.compute.calibration.batch.min(MOST_GAMES_ALONE);
        let began = Instant::now();
        let is_enough = |finished| finished > 0 && began.elapsed() >= time;
        let played = self.play_without_network(self.selfplay.config, games, is_enough)?;
        Ok((played.counts.simulations as f64 / began.elapsed().as_secs_f64(), played.finished))
    }

    /// Hastily played games at every stage, so that a short measurement meets what a long run does.
    pub fn games_under_way(&self) -> Result<Vec<Unfinished>> {
        const GAMES: usize = 128;
        let config = SelfPlayConfig { simulations: 2, generation_moves: 8, ..self.selfplay.config };
        Ok(self.play_without_network(config, GAMES, |finished| finished >= GAMES)?.unfinished)
    }

    /// Plays `games` games at once, until the number that have finished `is_enough`.
    fn play_without_network(
        &self,
        config: SelfPlayConfig,
        games: usize,
        is_enough: impl Fn(usize) -> bool,
    ) -> Result<Played> {
        let game_batch = |slots| self.selfplay.game.game_batch(config, &Starts::Standard, slots);
        let mut lockstep =
            Lockstep::new(game_batch, Parallelism::lockstep(1, games), thread_pool(1)?);
        let mut all = Played::default();
        for seed in 1.. {
            let generation = Generation {
                seed,
                pace: Pace { games, moves_each: config.generation_moves },
                unfinished: &all.unfinished,
                network_step: None,
                evaluator: &|_| Ok(Box::new(Uniform)),
            };
            let played = lockstep.play(&generation, &|| false)?.unwrap_or_default();
            all.finished.extend(played.finished);
            all.unfinished = played.unfinished;
            all.counts += played.counts;
            if is_enough(all.finished.len()) {
                break;
            }
        }
        Ok(all)
    }
}
