//! A run's strength while it trains: rating games between checkpoints, games against an opponent and
//! puzzles, each within a share of the run's time.

use std::time::Instant;

use anyhow::Result;
use rayon::ThreadPool;
use sparring_backend::Backend;
use sparring_checkpoints::{Checkpoint, RunFolder, Series};
use sparring_search::Stop;

use super::{Candidate, Direction, Ledger, SIMULATIONS, Tournament, Trend, Venue, usual_search};
use crate::stats::Elo;
use crate::{Brain, Limit, Network, Player, Puzzles};

const GAMES_EACH: u64 = 1000;
const FEWEST_GAMES: f64 = 16.0;
const MOST_GAMES: f64 = 512.0;
/// A checkpoint joins the scale when it has this many times the steps of the last one that did,
/// which keeps the scale to a few hundred players however long the run.
const GROWTH: f64 = 1.04;
const OPPONENTS: usize = 8;

pub struct LiveRating {
    pub run: RunFolder,
    pub venue: Box<dyn Venue>,
    pub opponent: Option<Player>,
    pub puzzles: Option<Puzzles>,
    /// Whether rating games are cut off when their time is up. On a GPU a few take as long as many, and
    /// leave it to self-play meanwhile, so there they are not.
    pub has_deadline: bool,
}

/// How strong a run is. A figure is missing until it has been measured.
#[derive(Clone, Copy, Debug, Default)]
pub struct Standing {
    /// The latest rated checkpoint's rating.
    pub elo: Option<Elo>,
    /// What the latest rated checkpoints have gained on earlier ones.
    pub trend: Option<(Direction, Elo)>,
    pub against_opponent: Option<Elo>,
    pub puzzle_accuracy: Option<f64>,
}

/// Time that may be spent, or that was.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub rating_seconds: f64,
    pub benchmark_seconds: f64,
    /// What a rating game is thought to cost.
    pub seconds_per_game: f64,
}

impl Budget {
    /// How many rating games are worth starting on, once `spent` seconds are gone. It may be none.
    fn games(self, spent: f64) -> f64 {
        let games = 0.6 * (self.rating_seconds - spent) / self.seconds_per_game;
        if games >= FEWEST_GAMES { games.min(MOST_GAMES) } else { 0.0 }
    }
}

pub struct Measured {
    pub standing: Standing,
    pub spent: Budget,
    pub warnings: Vec<String>,
}

impl LiveRating {
    /// The games on the run's own scale.
    pub fn ledger(&self) -> Result<Ledger> {
        let ledger = Ledger::open(&self.run.ratings(), &self.venue.scale())?;
        Ok(ledger.focused(&[usual_search()], &[]))
    }

    pub fn has_benchmarks(&self) -> bool {
        self.opponent.is_some() || self.puzzles.is_some()
    }

    /// Whether [`LiveRating::update`] would measure anything.
    pub fn is_worth(&self, budget: Budget) -> bool {
        budget.games(0.0) > 0.0 || (self.has_benchmarks() && budget.benchmark_seconds > 0.0)
    }

    pub fn update(
        &self,
        budget: Budget,
        backend: &dyn Backend,
        pool: &ThreadPool,
        stop: Stop<'_>,
    ) -> Result<Measured> {
        let began = Instant::now();
        let mut ledger = self.ledger()?;
        let candidates = &self.candidates(&ledger, backend)?;
        let venue = &*self.venue;
        let tournament = Tournament {
            venue,
            candidates,
            games_each: GAMES_EACH,
            games_per_meeting: 0,
            pool,
            stop,
        };
        let seconds_per_game = self.rate(&tournament, budget, &mut ledger)?;
        let rating_seconds = began.elapsed().as_secs_f64();

        let mut warnings = Vec::new();
        let mut puzzle_accuracy = None;
        if budget.benchmark_seconds > 0.0 {
            if let Some(puzzles) = &self.puzzles {
                let newest = self.run.read_newest_checkpoint(&mut drop)?;
                let policy =
                    Player { limit: Limit::Count(0), ..candidate(&newest, backend).player };
                puzzle_accuracy = puzzles.accuracy(&policy, pool, stop)?;
            }
            // An engine that fails must not end the training.
            let met = self.meet_opponent(&tournament, budget, &mut ledger, &mut warnings);
            warnings.extend(met.err().map(|error| format!("run.opponent: {error:#}")));
        }
        let benchmark_seconds = began.elapsed().as_secs_f64() - rating_seconds;
        Ok(Measured {
            standing: Standing { puzzle_accuracy, ..self.standing(&ledger) },
            spent: Budget { rating_seconds, benchmark_seconds, seconds_per_game },
            warnings,
        })
    }

    /// Returns a better estimate of the seconds that a game takes.
    fn rate(
        &self,
        tournament: &Tournament<'_>,
        mut budget: Budget,
        ledger: &mut Ledger,
    ) -> Result<f64> {
        let start = Instant::now();
        let total = budget.games(0.0);
        let spent = || start.elapsed().as_secs_f64();
        let stop =
            || (self.has_deadline && spent() >= budget.rating_seconds) || (tournament.stop)();
        // Half the games go to a second meeting, which ties the newcomer in more firmly.
        let games = (total / (1 + newcomers(tournament, ledger)) as f64).max(FEWEST_GAMES);
        let tournament = Tournament { games_per_meeting: games as u64, stop: &stop, ..*tournament };
        if !self.has_deadline {
            for _ in 0..(total / games).round() as usize {
                tournament.play_next(ledger)?;
            }
            return Ok(budget.seconds_per_game);
        }
        while budget.games(spent()) >= 0.9 * games && !stop() {
            let began = Instant::now();
            let played = tournament.play_next(ledger)?;
            let cost = began.elapsed().as_secs_f64() / games;
            budget.seconds_per_game = match played {
                Some(_) => cost,
                None if stop() => budget.seconds_per_game.max(2.0 * cost),
                None => break,
            };
        }
        Ok(budget.seconds_per_game)
    }

    /// Plays the newest candidate against the opponent, in ever larger meetings until the time is used.
    /// A meeting is never cut short, because one game of an engine may take longer than all that time.
    fn meet_opponent(
        &self,
        tournament: &Tournament<'_>,
        budget: Budget,
        ledger: &mut Ledger,
        warnings: &mut Vec<String>,
    ) -> Result<()> {
        let (Some(opponent), Some(newest)) = (&self.opponent, tournament.candidates.last()) else {
            return Ok(());
        };
        let began = Instant::now();
        // Without games against the others, a checkpoint would be on the opponent's scale alone.
        for _ in 0..newcomers(tournament, ledger) {
            Tournament { games_per_meeting: FEWEST_GAMES as u64, ..*tournament }
                .play_next(ledger)?;
        }
        let candidates = [newest, &Candidate { player: opponent.clone(), step: None }];
        let identities = [newest.player.identity(), opponent.identity()];
        let mut games_per_meeting = 2 * tournament.pool.current_num_threads() as u64;
        while identities[0] != identities[1]
            && ledger.games_between([&identities[0], &identities[1]]) < MOST_GAMES as u64
        {
            let meeting = Tournament { games_per_meeting, ..*tournament };
            let Some(tally) = meeting.play_between(candidates, ledger)? else { break };
            let forfeits = tally.forfeits.iter().map(|((player, reason), count)| {
                format!("{} forfeited {count}: {reason}", candidates[*player].player.name)
            });
            warnings.extend(forfeits);
            if 2.0 * began.elapsed().as_secs_f64() > budget.benchmark_seconds {
                break;
            }
            games_per_meeting *= 2;
        }
        Ok(())
    }

    pub fn standing(&self, ledger: &Ledger) -> Standing {
        let ratings = ledger.ratings();
        let checkpoints = ledger.checkpoints();
        let newest = checkpoints.last().map(|&(_, identity)| identity);
        let against = |opponent: &Player| ratings.difference(newest?, &opponent.identity());
        Standing {
            elo: newest.and_then(|newest| ratings.of(newest)),
            trend: Trend::of(&checkpoints, ledger, &ratings)
                .map(|trend| (trend.direction, trend.gain)),
            against_opponent: self.opponent.as_ref().and_then(against),
            puzzle_accuracy: None,
        }
    }

    /// The latest rated checkpoints that still exist, and the newest if it is due.
    fn candidates(&self, ledger: &Ledger, backend: &dyn Backend) -> Result<Vec<Candidate>> {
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
        let read = steps
            .into_iter()
            .filter_map(|step| self.run.read_checkpoint(step, &mut drop).transpose());
        read.map(|checkpoint| Ok(candidate(&checkpoint?, backend))).collect()
    }
}

fn candidate(checkpoint: &Checkpoint, backend: &dyn Backend) -> Candidate {
    let step = checkpoint.description.step;
    let brain = Brain::Network(Network::of_checkpoint(checkpoint).on(backend));
    let player = Player::new(&format!("step {step}"), brain, Limit::Count(SIMULATIONS));
    Candidate { player, step: Some(step) }
}

fn newcomers(tournament: &Tournament<'_>, ledger: &Ledger) -> usize {
    let is_new = |candidate: &&Candidate| ledger.games_of(&candidate.player.identity()) == 0;
    tournament.candidates.iter().filter(is_new).count()
}
