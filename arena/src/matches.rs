//! A match: pairs of games from one opening each, played side by side.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use rand::Rng;
use rayon::ThreadPool;
use sparring_games::{Game, GameLine, Outcome, Side, random};
use sparring_search::{Clock, Stop, lock};

use crate::{Agent, Forfeit, Limit, Openings, Player, Reply, Turn};

/// A move may overstep its clock by this much, so that a delay in the operating system loses no game.
const CLOCK_GRACE: Duration = Duration::from_millis(50);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    OnTheBoard,
    /// The game reached the most plies allowed, and counts as a draw.
    LengthLimit,
    /// The player of this index forfeited.
    Forfeit(usize, Forfeit),
}

/// A finished game. Games `2n` and `2n + 1` share an opening.
#[derive(Clone, Debug)]
pub struct GameReport<G: Game> {
    pub index: u64,
    /// The side of the match's first player.
    pub first_side: Side,
    pub line: GameLine<G>,
    /// Whether an earlier pair of games had the same opening.
    pub reused_opening: bool,
    pub outcome: Outcome,
    pub ending: Ending,
}

pub struct Match<'a, G: Game> {
    pub game: &'a G,
    pub players: [&'a Player; 2],
    pub games: u64,
    pub seed: u64,
    pub pool: &'a ThreadPool,
    pub stop: Stop<'a>,
}

/// Hands out the games in order.
struct Schedule<G: Game> {
    openings: Openings<G>,
    next: u64,
    current: Option<(GameLine<G>, bool)>,
}

struct MatchGame<G: Game> {
    report: GameReport<G>,
    position: G::State,
    plies_left: usize,
    clocks: [Clock; 2],
    seed: u64,
}

impl<G: Game> Match<'_, G> {
    /// Shows `report` the games in their order, so that short ones are not favoured, until it
    /// breaks. When stopped, it is shown what has finished. Returns the positions evaluated.
    pub fn play(
        &self,
        openings: Openings<G>,
        report: &mut dyn FnMut(GameReport<G>) -> Result<ControlFlow<()>>,
    ) -> Result<u64> {
        let workers = (self.pool.current_num_threads() as u64).min(self.games);
        let schedule = Mutex::new(Schedule { openings, next: 0, current: None });
        let over = AtomicBool::new(false);
        let stop = || over.load(Ordering::Relaxed) || (self.stop)();
        let results = Mutex::new(Vec::<Result<u64>>::new());
        let reported = self.pool.in_place_scope(|scope| {
            let (finished, games) = channel::<GameReport<G>>();
            for finished in std::iter::repeat_n(finished, workers as usize) {
                let schedule = &schedule;
                let over = &over;
                let results = &results;
                let stop = &stop;
                scope.spawn(move |_| {
                    let result = self.work(self.games.div_ceil(workers), schedule, &finished, stop);
                    over.fetch_or(result.is_err(), Ordering::Relaxed);
                    lock(results).push(result);
                });
            }
            let reported = report_in_order(games.iter(), report);
            over.store(true, Ordering::Relaxed);
            reported
        });
        reported?;
        results.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().sum()
    }

    fn work(
        &self,
        share: u64,
        schedule: &Mutex<Schedule<G>>,
        finished: &Sender<GameReport<G>>,
        stop: Stop<'_>,
    ) -> Result<u64> {
        let [first, second] = self.players;
        let count = first.most_slots().min(second.most_slots()).min(share as usize);
        let mut agents =
            [first.agent(self.game, count, stop)?, second.agent(self.game, count, stop)?];
        let mut slots: Vec<Option<MatchGame<G>>> = (0..count).map(|_| None).collect();
        let mut exhausted = false;
        while !stop() && (!exhausted || slots.iter().any(Option::is_some)) {
            for (index, place) in slots.iter_mut().enumerate() {
                if place.is_none() && !exhausted {
                    *place = self.next_game(&mut lock(schedule));
                    exhausted = place.is_none();
                    if let Some(slot) = place {
                        agents.iter_mut().for_each(|agent| agent.new_game(index, &slot.position));
                    }
                }
                let Some(slot) = place else { continue };
                if let Some((outcome, ending)) = self.advance(index, slot, &mut agents, stop)? {
                    // Nobody listens once the match is decided.
                    let _ = finished.send(GameReport { outcome, ending, ..slot.report.clone() });
                    *place = None;
                }
            }
            agents.iter_mut().try_for_each(|agent| agent.submit())?;
            agents.iter_mut().try_for_each(|agent| agent.flush())?;
        }
        Ok(agents.iter().map(|agent| agent.evaluations()).sum())
    }

    fn next_game(&self, schedule: &mut Schedule<G>) -> Option<MatchGame<G>> {
        let index = Some(schedule.next).filter(|&index| index < self.games)?;
        schedule.next += 1;
        let first_side = if index.is_multiple_of(2) { Side::White } else { Side::Black };
        if first_side == Side::White {
            schedule.current = Some(schedule.openings.draw());
        }
        let (line, reused_opening) = schedule.current.clone()?;
        let clock = |side: Side| {
            // A clock is only shown, never run, for a player that does not use one.
            let limits =
                [side, !side].map(|side| self.players[usize::from(side != first_side)].limit);
            let clocks = limits.into_iter().find_map(|limit| match limit {
                Limit::Clock { base, increment } => {
                    Some(Clock { left: base, increment, moves_to_go: None })
                }
                _ => None,
            });
            clocks.unwrap_or_default()
        };
        let outcome = Outcome::DRAW;
        let ending = Ending::LengthLimit;
        Some(MatchGame {
            position: line.position(self.game),
            report: GameReport { index, first_side, line, reused_opening, outcome, ending },
            plies_left: self.game.shape().max_plies,
            clocks: [Side::White, Side::Black].map(clock),
            seed: random::stream(self.seed, "game", &[index]).random(),
        })
    }

    /// Plays in one slot until a player has to wait, or the game ends.
    fn advance(
        &self,
        index: usize,
        slot: &mut MatchGame<G>,
        agents: &mut [Box<dyn Agent<G> + '_>; 2],
        stop: Stop<'_>,
    ) -> Result<Option<(Outcome, Ending)>> {
        let MatchGame { report, position, plies_left, clocks, seed } = slot;
        loop {
            let side = self.game.mover(position);
            let player = usize::from(side != report.first_side);
            let forfeit = |reason| Ok(Some((Outcome::win(!side), Ending::Forfeit(player, reason))));
            let on_clock = matches!(self.players[player].limit, Limit::Clock { .. });
            let start = on_clock.then(Instant::now);
            let turn = Turn {
                slot: index,
                line: &report.line,
                position,
                clocks: *clocks,
                is_clock_running: on_clock,
                seed: *seed,
                is_played: true,
            };
            let choice = match agents[player].think(&turn, &mut |_| {})? {
                Reply::Move(choice) if !stop() => choice,
                Reply::Forfeit(reason) => return forfeit(reason),
                _ => return Ok(None),
            };
            if let Some(used) = start.map(|start| start.elapsed()) {
                let clock = &mut clocks[side as usize];
                if used > clock.left + CLOCK_GRACE {
                    return forfeit(Forfeit("lost on time".into()));
                }
                clock.left = clock.left.saturating_sub(used) + clock.increment;
            }
            self.game.play(position, choice);
            report.line.moves.push(choice);
            *plies_left -= 1;
            match self.game.ending(position) {
                Some(outcome) => return Ok(Some((outcome, Ending::OnTheBoard))),
                None if *plies_left == 0 => return Ok(Some((Outcome::DRAW, Ending::LengthLimit))),
                None => agents.iter_mut().for_each(|agent| agent.observe(index, choice)),
            }
        }
    }
}

fn report_in_order<G: Game>(
    games: impl Iterator<Item = GameReport<G>>,
    report: &mut dyn FnMut(GameReport<G>) -> Result<ControlFlow<()>>,
) -> Result<()> {
    let mut early = BTreeMap::new();
    let mut next = 0;
    for game in games {
        early.insert(game.index, game);
        while let Some(game) = early.remove(&next) {
            next += 1;
            if report(game)?.is_break() {
                return Ok(());
            }
        }
    }
    early.into_values().try_for_each(|game| report(game).map(drop))
}
