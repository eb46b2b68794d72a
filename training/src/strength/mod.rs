//! The live strength figures: rating games between checkpoints, games against an opponent and
//! puzzles, each within a share of the run's time.

mod background;
mod benchmarks;

use std::path::Path;
use std::time::Instant;

use anyhow::Result;
use rayon::ThreadPool;
use sparring_arena::rating::{self, Candidate, Ledger, Tournament, Trend};
use sparring_arena::{Brain, Limit, Openings, Player, Stop, TunedPlayer};
use sparring_checkpoints::checkpoint::Checkpoint;
use sparring_checkpoints::{RunFolder, Series};
use sparring_games::Game;
use sparring_games::files::text;
use sparring_model::Precision;
use sparring_selfplay::Starts;

pub use self::background::Background;
use self::benchmarks::Puzzles;
use crate::metrics::Standing;
use crate::{Config, Machine, TrainingEvent, TrainingJob};

const GAMES_EACH: u64 = 1000;
const FEWEST_GAMES: f64 = 16.0;
const MOST_GAMES: f64 = 512.0;
/// A checkpoint joins the scale when it has this many times the steps of the last one that did,
/// which keeps the scale to a few hundred players however long the run.
const GROWTH: f64 = 1.04;
const OPPONENTS: usize = 8;

pub struct Strength<G: Game> {
    game: G,
    run: RunFolder,
    machine: Machine,
    openings: Openings<G>,
    opponent: Option<TunedPlayer>,
    puzzles: Option<Puzzles<G>>,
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

impl<G: Game> Strength<G> {
    /// A run that is trained on random layouts is rated on them. An opponent or puzzles that the call does
    /// not name may have gone since, which is no reason to stop training.
    pub fn new(
        game: &G,
        run: &RunFolder,
        job: &TrainingJob,
        settings: &Config,
        starts: &Starts<G>,
        tell: &mut dyn FnMut(TrainingEvent<'_>),
    ) -> Result<Self> {
        let warn = &mut |text| tell(TrainingEvent::Warning(text));
        let mut strength = Self {
            game: game.clone(),
            run: run.clone(),
            machine: job.machine.clone(),
            openings: match starts {
                Starts::Random => Openings::random_layouts(game, 0)?,
                _ => Openings::random(game, 0),
            },
            opponent: None,
            puzzles: None,
        };
        if !settings.run.opponent.is_empty() {
            match benchmarks::opponent(game, &settings.run.opponent, &job.machine, warn) {
                Ok(opponent) => strength.opponent = Some(opponent),
                Err(error) if job.gives("run.opponent")? => return Err(error),
                Err(error) => warn(format!("{error:#}; going on without the opponent")),
            }
        }
        let (puzzles, is_named) = (Path::new(&settings.run.puzzles), job.gives("run.puzzles")?);
        if text::is_standard_input(puzzles) && !is_named {
            warn("the puzzles came from standard input; going on without them".into());
        } else if !settings.run.puzzles.is_empty() {
            match Puzzles::read(game, puzzles, warn) {
                Ok(puzzles) => strength.puzzles = Some(puzzles),
                Err(error) if is_named => return Err(error.into()),
                Err(error) => warn(format!("{error}; going on without the puzzles")),
            }
        }
        Ok(strength)
    }

    /// The games on the run's own scale.
    pub fn ledger(&self) -> Result<Ledger> {
        let ledger = Ledger::open(&self.run.ratings(), &self.openings.scale())?;
        Ok(ledger.focused(&[rating::usual_search()], &[]))
    }

    pub fn has_benchmarks(&self) -> bool {
        self.opponent.is_some() || self.puzzles.is_some()
    }

    /// Whether [`Strength::update`] would measure anything.
    pub fn is_worth(&self, budget: Budget) -> bool {
        budget.games(0.0) > 0.0 || (self.has_benchmarks() && budget.benchmark_seconds > 0.0)
    }

    pub fn update(
        &self,
        budget: Budget,
        precision: Precision,
        pool: &ThreadPool,
        stop: Stop<'_>,
    ) -> Result<Measured> {
        let began = Instant::now();
        let mut ledger = self.ledger()?;
        let candidates = &self.candidates(&ledger, precision)?;
        let (game, games_each) = (&self.game, GAMES_EACH);
        let tournament =
            Tournament { game, candidates, games_each, games_per_meeting: 0, pool, stop };
        let seconds_per_game = self.rate(&tournament, budget, &mut ledger)?;
        let rating_seconds = began.elapsed().as_secs_f64();

        let (mut warnings, mut puzzle_accuracy) = (Vec::new(), None);
        if budget.benchmark_seconds > 0.0 {
            if let Some(puzzles) = &self.puzzles {
                let newest = self.run.read_newest_checkpoint(&mut drop)?;
                let newest = self.candidate(&newest, precision).player;
                puzzle_accuracy = puzzles.accuracy(game, &newest, pool, stop)?;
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

    /// Returns a better estimate of the seconds that a game takes. Beside a pipeline the games have no
    /// deadline: on a GPU a few take as long as many, and leave it to self-play meanwhile.
    fn rate(
        &self,
        tournament: &Tournament<'_, G, TunedPlayer>,
        mut budget: Budget,
        ledger: &mut Ledger,
    ) -> Result<f64> {
        let (start, has_deadline, total) =
            (Instant::now(), !self.machine.is_pipelined(), budget.games(0.0));
        let spent = || start.elapsed().as_secs_f64();
        let stop = || (has_deadline && spent() >= budget.rating_seconds) || (tournament.stop)();
        // Half the games go to a second meeting, which ties the newcomer in more firmly.
        let games = (total / (1 + newcomers(tournament, ledger)) as f64).max(FEWEST_GAMES);
        let tournament = Tournament { games_per_meeting: games as u64, stop: &stop, ..*tournament };
        if !has_deadline {
            for _ in 0..(total / games).round() as usize {
                tournament.play_next_from(&self.openings, ledger)?;
            }
            return Ok(budget.seconds_per_game);
        }
        while budget.games(spent()) >= 0.9 * games && !stop() {
            let began = Instant::now();
            let played = tournament.play_next_from(&self.openings, ledger)?;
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
        tournament: &Tournament<'_, G, TunedPlayer>,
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
                .play_next_from(&self.openings, ledger)?;
        }
        let candidates = &[newest.clone(), Candidate { player: opponent.clone(), step: None }];
        let identities = [newest.player.identity(), opponent.identity()];
        let mut games_per_meeting = 2 * tournament.pool.current_num_threads() as u64;
        while identities[0] != identities[1]
            && ledger.games_between([&identities[0], &identities[1]]) < MOST_GAMES as u64
        {
            let meeting = Tournament { candidates, games_per_meeting, ..*tournament };
            let Some(tally) = meeting.play_between([0, 1], &self.openings, ledger)? else { break };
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
        let (ratings, checkpoints) = (ledger.ratings(), ledger.checkpoints());
        let newest = checkpoints.last().map(|&(_, identity)| identity);
        let against = |opponent: &TunedPlayer| ratings.difference(newest?, &opponent.identity());
        Standing {
            elo: newest.and_then(|newest| ratings.of(newest)),
            trend: Trend::of(&checkpoints, &ratings).map(|trend| (trend.direction, trend.gain)),
            against_opponent: self.opponent.as_ref().and_then(against),
            ..Standing::default()
        }
    }

    /// The latest rated checkpoints that still exist, and the newest if it is due.
    fn candidates(
        &self,
        ledger: &Ledger,
        precision: Precision,
    ) -> Result<Vec<Candidate<TunedPlayer>>> {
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
        read.map(|checkpoint| Ok(self.candidate(&checkpoint?, precision))).collect()
    }

    fn candidate(&self, checkpoint: &Checkpoint, precision: Precision) -> Candidate<TunedPlayer> {
        let (weights, step) = (&checkpoint.weights, checkpoint.description.step);
        let evaluator = self.machine.evaluators(weights, self.game.plane_kinds(), precision);
        let player = Player {
            name: format!("step {step}"),
            brain: Brain::Network { evaluator, fingerprint: weights.fingerprint() },
            limit: Limit::Count(rating::SIMULATIONS),
        };
        Candidate { player: player.into(), step: Some(step) }
    }
}

/// How many candidates have no games yet.
fn newcomers<G: Game>(tournament: &Tournament<'_, G, TunedPlayer>, ledger: &Ledger) -> usize {
    let games =
        tournament.candidates.iter().map(|candidate| ledger.games_of(&candidate.player.identity()));
    games.filter(|&games| games == 0).count()
}
