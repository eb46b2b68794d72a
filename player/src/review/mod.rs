//! Reviews a game: each side's chances after every move, and the moves that cost them.
//!
//! The game is gone through from its end, so that what is known of a later position counts for the
//! earlier ones. A move is compared with its best rival, and is faulted only after that rival has been
//! searched as deeply as the move itself.

mod exact;
mod graph;
mod report;

use anyhow::Result;
use serde::Serialize;
use sparring_games::files::book::Opening;
use sparring_games::{Game, Side, refuse};
use sparring_search::{Analysis, Value, Wdl};

use self::exact::{Exact, mates_within, mating_move};
pub use self::report::Review;

/// The share of the point that an inaccuracy, a mistake and a blunder lose at least.
const THRESHOLDS: [f32; 3] = [0.1, 0.2, 0.3];
/// A mate in two moves.
const MATE_PLIES: u16 = 3;
const LONGEST_LINE: usize = 8;

/// Searches the position where a game ends, which has a move.
pub type Analyse<'a, G> = &'a mut dyn FnMut(&Opening<G>) -> Result<Analysis<G>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Judgement {
    Ok,
    Inaccuracy,
    Mistake,
    Blunder,
}

/// What makes a move a blunder, whatever the chances say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fault {
    MissedMate,
    AllowedMate,
    /// The result is proved both with the best move and with this one.
    ProvedWorse,
}

/// What a position is worth.
#[derive(Clone, Copy, Debug)]
pub struct Worth {
    pub value: Value,
    pub is_proved: bool,
}

impl Worth {
    /// `winner` is `None` for a draw.
    fn proved(winner: Option<Side>, margin: f32) -> Self {
        let wdl = match winner {
            Some(_) => Wdl { win: 1.0, margin, ..Wdl::default() },
            None => Wdl { draw: 1.0, ..Wdl::default() },
        };
        Self { value: Value::new(winner.unwrap_or(Side::White), wdl), is_proved: true }
    }

    pub fn score(self, side: Side) -> f32 {
        self.value.seen_by(side).score()
    }

    fn is_won_by(self, side: Side) -> bool {
        self.is_proved && self.score(side) == 1.0
    }
}

/// The verdict on one move.
#[derive(Clone, Debug)]
pub struct Verdict<M> {
    pub side: Side,
    pub judgement: Judgement,
    /// Begins with the best move, which may be the one played.
    pub best: Vec<M>,
    /// With the best move, and with this one.
    pub before: Worth,
    pub after: Worth,
    fault: Option<Fault>,
}

/// A review under way.
pub struct Reviewer<G: Game> {
    game: G,
    line: Opening<G>,
    exact: Exact,
    /// The last move's first.
    verdicts: Vec<Verdict<G::Move>>,
}

impl<G: Game> Reviewer<G> {
    /// `simulations` is about what one search has, and sets the solver's budget.
    pub fn new(game: &G, line: Opening<G>, simulations: u32) -> Self {
        Self { game: game.clone(), line, exact: Exact::new(simulations), verdicts: Vec::new() }
    }

    pub fn moves_left(&self) -> usize {
        self.line.moves.len() - self.verdicts.len()
    }

    /// Judges one more move, if one is left.
    pub fn step(&mut self, analyse: Analyse<'_, G>) -> Result<()> {
        let Some(ply) = self.moves_left().checked_sub(1) else { return Ok(()) };
        let after = match self.verdicts.last() {
            Some(next) => next.before,
            None => self.assess(&self.line.clone(), analyse)?.0,
        };
        let verdict = self.judge(ply, after, analyse)?;
        self.verdicts.push(verdict);
        Ok(())
    }

    /// Of the moves judged so far, which should be all.
    pub fn finish(mut self) -> Review<G> {
        self.verdicts.reverse();
        Review { game: self.game, line: self.line, verdicts: self.verdicts }
    }

    /// The worth of the position where `line` ends, with the best line from there.
    fn assess(
        &mut self,
        line: &Opening<G>,
        analyse: Analyse<'_, G>,
    ) -> Result<(Worth, Vec<G::Move>)> {
        let state = line.position(&self.game);
        if let Some(outcome) = self.game.ending(&state) {
            return Ok((Worth::proved(outcome.winner, outcome.margin.into()), Vec::new()));
        }
        let analysis = analyse(line)?;
        let worth = self.worth_of(&state, &analysis)?;
        let line = analysis.lines.into_iter().next().map(|line| line.moves);
        Ok((worth, line.unwrap_or_default()))
    }

    fn worth_of(&mut self, state: &G::State, analysis: &Analysis<G>) -> Result<Worth> {
        let (game, mover) = (&self.game, self.game.mover(state));
        let Some(root) = analysis.value else {
            refuse!("this player gives no evaluation, so it cannot review; choose a network");
        };
        let best = analysis.lines.first().and_then(|line| line.value);
        let value = best.unwrap_or(Value::new(mover, root));
        let proved = (analysis.proof.map(|proof| proof.winner))
            .or_else(|| mating_move(game, state).map(|_| Some(mover)))
            .or_else(|| self.exact.winner(game, state));
        let margin = |winner: Option<Side>| value.seen_by(winner.unwrap_or(mover)).margin.max(0.0);
        let unproved = Worth { value, is_proved: false };
        Ok(proved.map_or(unproved, |winner| Worth::proved(winner, margin(winner))))
    }

    fn judge(
        &mut self,
        ply: usize,
        after: Worth,
        analyse: Analyse<'_, G>,
    ) -> Result<Verdict<G::Move>> {
        let (line, played) = (self.line.until(ply), self.line.moves[ply]);
        let state = line.position(&self.game);
        let side = self.game.mover(&state);
        let judgement = Judgement::Ok;
        let sound =
            Verdict { side, judgement, best: vec![played], before: after, after, fault: None };
        // People play on after a repetition, and players have no move to give there.
        if self.game.ending(&state).is_some() {
            return Ok(sound);
        }
        let analysis = analyse(&line)?;
        let here = self.worth_of(&state, &analysis)?;
        let mut order: Vec<_> = analysis.lines.iter().map(|line| line.moves[0]).collect();
        order.extend(
            self.game.moves(&state).into_iter().filter(|m| !order.contains(m)).collect::<Vec<_>>(),
        );
        order.retain(|&choice| choice != played);

        let forced = self.forced_rival(&state, played, &order, [here, after]);
        let Some(rival) = forced.map(|(rival, _)| rival).or(order.first().copied()) else {
            return Ok(sound);
        };
        let searched = analysis.lines.iter().find(|line| line.moves[0] == rival);
        let is_favourite = analysis.lines[0].moves[0] == rival;
        let estimate = searched.and_then(|line| line.value).or(is_favourite.then_some(here.value));
        let gap = estimate.map_or(0.0, |value| value.seen_by(side).score() - after.score(side));
        if forced.is_none() {
            if after.is_won_by(side) || here.is_won_by(!side) {
                let before = if after.is_won_by(side) { after } else { here };
                return Ok(Verdict { before, ..sound });
            }
            if gap < THRESHOLDS[0] {
                let better = searched.zip(estimate).filter(|_| is_favourite && gap > 0.0);
                let is_proved = here.is_proved;
                let (best, value) = better.map_or((vec![played], after.value), |(line, value)| {
                    (line.moves.clone(), value)
                });
                let before = if is_proved { here } else { Worth { value, is_proved } };
                return Ok(Verdict { best, before, ..sound });
            }
        }

        let mut instead = line;
        instead.moves.push(rival);
        let (mut before, reply) = self.assess(&instead, analyse)?;
        let fault = forced.and_then(|(_, fault)| fault);
        if fault == Some(Fault::MissedMate) {
            before = Worth::proved(Some(side), 0.0);
        } else if here.is_proved {
            before = here;
        }
        let loss = before.score(side) - after.score(side);
        if fault.is_none() && loss <= 0.0 {
            return Ok(Verdict { before: Worth { is_proved: here.is_proved, ..after }, ..sound });
        }
        // That one rival loses does not prove that all of them do.
        before.is_proved &= here.is_proved || before.is_won_by(side);
        let is_proved = before.is_proved && after.is_proved;
        let fault = fault.or(is_proved.then_some(Fault::ProvedWorse));
        let passed = THRESHOLDS.iter().filter(|&&least| fault.is_some() || loss >= least).count();
        let judgement = Judgement::ALL[passed];
        let best = [rival].into_iter().chain(reply).take(LONGEST_LINE).collect();
        Ok(Verdict { side, judgement, best, before, after, fault })
    }

    /// The first of `others` that is proved to be better than the move `played`, which leads from the
    /// first of `worths` to the second.
    fn forced_rival(
        &mut self,
        state: &G::State,
        played: G::Move,
        others: &[G::Move],
        [here, after]: [Worth; 2],
    ) -> Option<(G::Move, Option<Fault>)> {
        let (game, side) = (&self.game, self.game.mover(state));
        let leads_to_mate =
            |choice, winner, plies| mates_within(game, &game.after(state, choice), winner, plies);
        let mut others = others.iter().copied();
        if let Some(mate) = mating_move(game, state) {
            let is_missed = !leads_to_mate(played, side, MATE_PLIES - 1);
            return is_missed.then_some((mate, Some(Fault::MissedMate)));
        }
        if leads_to_mate(played, !side, MATE_PLIES) {
            let escape = others.find(|&choice| !leads_to_mate(choice, !side, MATE_PLIES))?;
            return Some((escape, Some(Fault::AllowedMate)));
        }
        if !here.is_won_by(side) || !after.is_proved || after.is_won_by(side) {
            return None;
        }
        // Where the solver has no say, the proof is search's, and so is the first move.
        let first = others.clone().next();
        let wins = |&choice: &G::Move| self.exact.recall(game, &game.after(state, choice), side);
        Some((others.find(wins).or(first)?, None))
    }
}

impl Judgement {
    pub const ALL: [Self; 4] = [Self::Ok, Self::Inaccuracy, Self::Mistake, Self::Blunder];

    pub fn name(self) -> &'static str {
        ["Ok", "Inaccuracy", "Mistake", "Blunder"][self as usize]
    }

    pub fn symbol(self) -> &'static str {
        ["", "?!", "?", "??"][self as usize]
    }

    /// PGN's number for the symbol.
    pub fn glyph(self) -> Option<u8> {
        [None, Some(6), Some(2), Some(4)][self as usize]
    }
}
