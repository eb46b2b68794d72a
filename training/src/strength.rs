//! The live strength figure: rating games between checkpoints, within a share of the run's time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::JoinHandle;
use std::time::Instant;

use anyhow::{Result, anyhow};
use rayon::ThreadPool;
use sparring_arena::rating::{self, Candidate, Ledger, Tournament};
use sparring_arena::stats::Elo;
use sparring_arena::{Brain, Limit, Player, Stop};
use sparring_checkpoints::{RunFolder, Series};
use sparring_games::Game;
use sparring_model::Precision;
use sparring_search::catch_panic;

use crate::{Machine, thread_pool};

const GAMES_EACH: u64 = 1000;
const FEWEST_GAMES: f64 = 16.0;
const MOST_GAMES: f64 = 512.0;
/// A checkpoint joins the scale when it has this many times the steps of the last one that did,
/// which keeps the scale to a few hundred players however long the run.
const GROWTH: f64 = 1.04;
const OPPONENTS: usize = 8;
/// A match keeps its threads to itself, so one that runs beside self-play has a few of its own.
const BACKGROUND_THREADS: usize = 2;

pub struct Strength<G: Game> {
    pub game: G,
    pub run: RunFolder,
    pub machine: Machine,
    pub precision: Precision,
}

/// Rating games on a thread of their own. Dropping this abandons them.
pub struct BackgroundRating {
    /// The share of the machine's threads that it uses, and so of the time that it costs the run.
    pub machine_share: f64,
    stop: Arc<AtomicBool>,
    thread: Option<JoinHandle<Result<Option<Elo>>>>,
}

impl BackgroundRating {
    /// Once the games are over, the rating of the latest checkpoint that has one.
    pub fn poll(&mut self) -> Option<Result<Option<Elo>>> {
        let thread = self.thread.take_if(|thread| thread.is_finished())?;
        Some(thread.join().unwrap_or_else(|_| Err(anyhow!("the rating thread panicked"))))
    }
}

impl Drop for BackgroundRating {
    fn drop(&mut self) {
        self.stop.store(true, Ordering::Relaxed);
        drop(self.thread.take().map(JoinHandle::join));
    }
}

/// How many games are worth starting on, with so many `seconds` to spend. It may be none.
pub fn affordable_games(seconds: f64, seconds_per_game: f64) -> f64 {
    let games = (0.6 * seconds / seconds_per_game).min(MOST_GAMES);
    if games >= FEWEST_GAMES { games } else { 0.0 }
}

impl<G: Game> Strength<G> {
    /// Plays for at most `seconds`, and returns the rating of the latest checkpoint that has one.
    /// `seconds_per_game` is an estimate, which this corrects.
    pub fn update(
        &self,
        seconds: f64,
        seconds_per_game: &mut f64,
        pool: &ThreadPool,
        stop: Stop<'_>,
    ) -> Result<Option<Elo>> {
        let start = Instant::now();
        let left = || seconds - start.elapsed().as_secs_f64();
        let stop = || left() <= 0.0 || stop();
        let mut ledger = Ledger::open(&self.run.ratings(), &self.game.name())?;
        let affordable = |seconds_per_game: f64| affordable_games(left(), seconds_per_game);
        if affordable(*seconds_per_game) > 0.0 {
            let candidates = &self.candidates(&ledger)?;
            let games = games_per_meeting(affordable(*seconds_per_game), candidates, &ledger);
            let tournament = self.tournament(candidates, games, pool, &stop);
            while affordable(*seconds_per_game) >= games && !stop() {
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
        Ok(latest_rating(&ledger))
    }

    /// Starts on up to so many `games`. They have no deadline: on a GPU a few games take as long as
    /// many, and leave it to self-play meanwhile.
    pub fn update_in_background(self, games: f64) -> Result<BackgroundRating> {
        let stop = Arc::new(AtomicBool::new(false));
        let stopped = stop.clone();
        let threads = self.machine.threads.min(BACKGROUND_THREADS);
        let machine_share = threads as f64 / self.machine.threads as f64;
        let rate = move || {
            let pool = thread_pool(threads)?;
            let stop = || stopped.load(Ordering::Relaxed);
            let mut ledger = Ledger::open(&self.run.ratings(), &self.game.name())?;
            let candidates = &self.candidates(&ledger)?;
            let each = games_per_meeting(games, candidates, &ledger);
            let tournament = self.tournament(candidates, each, &pool, &stop);
            for _ in 0..(games / each).round() as usize {
                if tournament.play_next(&mut ledger)?.is_none() {
                    break;
                }
            }
            Ok(latest_rating(&ledger))
        };
        let thread =
            std::thread::Builder::new().name("rating".into()).spawn(|| catch_panic(rate))?;
        Ok(BackgroundRating { machine_share, stop, thread: Some(thread) })
    }

    fn tournament<'a>(
        &'a self,
        candidates: &'a [Candidate],
        games: f64,
        pool: &'a ThreadPool,
        stop: Stop<'a>,
    ) -> Tournament<'a, G> {
        let (game, games_per_meeting) = (&self.game, games as u64);
        Tournament { game, candidates, games_each: GAMES_EACH, games_per_meeting, pool, stop }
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
            let Some(checkpoint) = self.run.read_checkpoint(step, &mut drop)? else { continue };
            let evaluator = self.machine.evaluators(
                &checkpoint.weights,
                self.game.plane_kinds(),
                self.precision,
            );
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

/// Half the games go to a second meeting, which ties the newcomer in more firmly.
fn games_per_meeting(games: f64, candidates: &[Candidate], ledger: &Ledger) -> f64 {
    let unrated = candidates.iter().filter(|c| ledger.games_of(&c.player.identity()) == 0).count();
    (games / (1 + unrated) as f64).max(FEWEST_GAMES)
}

fn latest_rating(ledger: &Ledger) -> Option<Elo> {
    ledger.checkpoints().last().and_then(|(_, identity)| ledger.ratings().of(identity))
}
