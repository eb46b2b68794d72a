//! The live strength figure: rating games between checkpoints, within a share of the run's time.

use std::time::Instant;

use anyhow::Result;
use rayon::ThreadPool;
use sparring_arena::rating::{self, Candidate, Ledger, Tournament};
use sparring_arena::stats::Elo;
use sparring_arena::{Brain, Limit, Player, Stop};
use sparring_checkpoints::{RunFolder, Series};
use sparring_games::Game;
use sparring_model::{Device, Precision};

use crate::evaluator_factory;

const GAMES_EACH: u64 = 1000;
const FEWEST_GAMES: f64 = 16.0;
const MOST_GAMES: f64 = 512.0;
/// A checkpoint joins the scale when it has this many times the steps of the last one that did,
/// which keeps the scale to a few hundred players however long the run.
const GROWTH: f64 = 1.04;
const OPPONENTS: usize = 8;

pub struct Strength<'a, G: Game> {
    pub game: &'a G,
    pub run: &'a RunFolder,
    pub device: Device,
    pub precision: Precision,
    pub pool: &'a ThreadPool,
    pub stop: Stop<'a>,
}

impl<G: Game> Strength<'_, G> {
    /// Plays for at most `seconds`, and returns the rating of the latest checkpoint that has one.
    /// `seconds_per_game` is an estimate, which this corrects.
    pub fn update(&self, seconds: f64, seconds_per_game: &mut f64) -> Result<Option<Elo>> {
        let start = Instant::now();
        let left = || seconds - start.elapsed().as_secs_f64();
        let stop = || left() <= 0.0 || (self.stop)();
        let mut ledger = Ledger::open(&self.run.ratings(), &self.game.name())?;
        let affordable = |seconds_per_game: f64| (0.6 * left() / seconds_per_game).min(MOST_GAMES);
        if affordable(*seconds_per_game) >= FEWEST_GAMES {
            let candidates = &self.candidates(&ledger)?;
            let unrated =
                candidates.iter().filter(|c| ledger.games_of(&c.player.identity()) == 0).count();
            // Half the time goes to a second meeting, which ties the newcomer in more firmly.
            let games = (affordable(*seconds_per_game) / (1 + unrated) as f64).max(FEWEST_GAMES);
            while affordable(*seconds_per_game) >= games && !stop() {
                let (game, pool, games_per_meeting) = (self.game, self.pool, games as u64);
                let tournament = Tournament {
                    game,
                    candidates,
                    games_each: GAMES_EACH,
                    games_per_meeting,
                    pool,
                    stop: &stop,
                };
                let began = Instant::now();
                let played = tournament.play_next(&mut ledger)?;
                let cost = began.elapsed().as_secs_f64() / games;
                match played {
                    Some(_) => *seconds_per_game = cost,
                    None if stop() => *seconds_per_game = seconds_per_game.max(2.0 * cost),
                    None => break,
                }
            }
        }
        Ok(ledger.checkpoints().last().and_then(|(_, identity)| ledger.ratings().of(identity)))
    }

    /// The latest rated checkpoints that still exist, and the newest if it is due.
    fn candidates(&self, ledger: &Ledger) -> Result<Vec<Candidate>> {
        let stored = self.run.numbers(Series::Checkpoints)?;
        let rated: Vec<u64> = ledger.checkpoints().iter().map(|(step, _)| *step).collect();
        let mut steps: Vec<u64> =
            stored.iter().copied().filter(|step| rated.contains(step)).collect();
        steps.drain(..steps.len().saturating_sub(OPPONENTS));
        if steps.is_empty() {
            steps.extend(stored.first());
        }
        // The last one rated may have been thinned away since.
        let last = rated.last().or(steps.last()).map_or(0.0, |&step| step as f64);
        steps.extend(stored.last().filter(|&&newest| newest as f64 > last * GROWTH));
        let mut candidates = Vec::new();
        for step in steps {
            let Some(checkpoint) = self.run.checkpoint(step, &mut drop)? else { continue };
            let evaluator = evaluator_factory(&checkpoint.weights, self.device, self.precision);
            let brain = Brain::Network { evaluator, fingerprint: checkpoint.weights.fingerprint() };
            let player = Player {
                name: format!("step {step}"),
                brain,
                limit: Limit::Count(rating::SIMULATIONS),
            };
            candidates.push(Candidate { player, step: Some(step) });
        }
        Ok(candidates)
    }
}
