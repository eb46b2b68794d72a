//! Reviews a game: each side's chances after every move, and the moves that cost them.
//!
//! A position's value comes from its own search, so it is the same in every game. The game is gone through
//! from its end all the same, because the proof of a later position helps to prove the earlier ones. A
//! move is compared with its best rival, and is faulted only after that rival has been searched as deeply as
//! the move itself.

mod alternatives;
mod exact;
mod graph;
mod mates;
mod report;
mod summary;
mod worth;

use anyhow::Result;
use serde::Serialize;
use sparring_errors::{BadInput, refuse};
use sparring_games::solver::Prove;
use sparring_games::{Game, GameLine, Outcome, Side};
use sparring_search::{Analysis, Value};

pub use self::alternatives::as_good_as;
use self::exact::Exact;
use self::mates::{DeepMates, Mate, SHORT_MATE_PLIES};
pub use self::report::Review;
pub use self::worth::Worth;

/// The least expected score that an inaccuracy, a mistake and a blunder lose.
const THRESHOLDS: [f32; 3] = [0.1, 0.2, 0.3];
/// A move that misses or allows a mate is not faulted if it loses less expected score than this. The mate is
/// then most likely there with every move, only too deep to prove.
const NEGLIGIBLE: f32 = 0.01;
/// This many of the moves that avoid a short mate are searched, to find one that avoids a longer one too.
const ESCAPES_SEARCHED: usize = 4;
/// The position is kept at every multiple of this many plies, so that none is replayed from the start. The
/// analysing player is shown at least this many moves of history.
const WAYPOINT_PLIES: usize = 64;
/// A position carries the game's history, for repetitions, so each move of a longer game would cost more.
const MOST_PLIES: usize = 1000;
const LONGEST_LINE: usize = 8;

/// Searches the position at the end of a line. That position has a legal move.
pub type Analyse<'a, G> = &'a mut dyn FnMut(&GameLine<G>) -> Result<Analysis<G>>;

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

#[derive(Clone, Debug)]
pub struct Verdict<M> {
    pub side: Side,
    pub judgement: Judgement,
    /// The principal variation. It begins with the best move, which may be the one played.
    pub best: Vec<M>,
    /// The worth of the position with the best move, and with the move played.
    pub before: Worth,
    pub after: Worth,
    fault: Option<Fault>,
}

impl<M> Verdict<M> {
    /// The verdict on a move that is as good as any.
    fn sound(side: Side, played: M, before: Worth, after: Worth) -> Self {
        Self { side, judgement: Judgement::Ok, best: vec![played], before, after, fault: None }
    }

    /// The verdict on a move from a position that is proved lost, which no move can make worse.
    fn lost(side: Side, played: M, before: Worth, after: Worth) -> Self {
        let mate_plies = before.mate_plies.map(|plies| plies.saturating_sub(1));
        let after = if after.is_proved { after } else { Worth { mate_plies, ..before } };
        Self::sound(side, played, before, after)
    }
}

/// A position with what search and the solvers make of it.
struct Examined<G: Game> {
    line: GameLine<G>,
    state: G::State,
    analysis: Analysis<G>,
    worth: Worth,
    /// The first move of a mate within two.
    mating_move: Option<G::Move>,
}

/// A move in place of the one played.
struct Rival<M> {
    line: Vec<M>,
    /// The worth of the position before the move, if this move is played.
    worth: Worth,
}

pub struct Reviewer<G: Game> {
    game: G,
    line: GameLine<G>,
    waypoints: Vec<G::State>,
    exact: Exact,
    deep_mates: DeepMates,
    /// The verdicts so far, from the last move backwards.
    verdicts: Vec<Verdict<G::Move>>,
    /// The worth of the position before the last move that was judged.
    earliest: Option<Worth>,
}

impl<G: Game> Reviewer<G> {
    /// `simulations` is about what one search has, and sets the solvers' budgets.
    pub fn new(game: &G, line: GameLine<G>, simulations: u32) -> Result<Self, BadInput> {
        if line.moves.len() > MOST_PLIES {
            refuse!(
                "the game has {} plies, and a review takes at most {MOST_PLIES}",
                line.moves.len()
            );
        }
        let mut waypoints = vec![line.start.clone()];
        for (index, moves) in line.moves.chunks(WAYPOINT_PLIES).enumerate() {
            let stretch = GameLine::<G> { start: waypoints[index].clone(), moves: moves.into() };
            waypoints.push(stretch.position(game));
        }
        Ok(Self {
            game: game.clone(),
            line,
            waypoints,
            exact: Exact::new(simulations),
            deep_mates: DeepMates::new(simulations),
            verdicts: Vec::new(),
            earliest: None,
        })
    }

    pub fn moves_left(&self) -> usize {
        self.line.moves.len() - self.verdicts.len()
    }

    /// Judges one more move, if one is left.
    pub fn step(&mut self, analyse: Analyse<'_, G>) -> Result<()> {
        let Some(ply) = self.moves_left().checked_sub(1) else { return Ok(()) };
        let after = match self.earliest {
            Some(worth) => worth,
            None => self.assess(self.leading_to(ply + 1), analyse)?.0,
        };
        let (verdict, searched) = self.judge(ply, after, analyse)?;
        self.earliest = Some(if verdict.before.is_proved { verdict.before } else { searched });
        self.verdicts.push(verdict);
        Ok(())
    }

    /// Returns the review. Call it once [`Reviewer::moves_left`] is 0.
    pub fn finish(mut self) -> Review<G> {
        self.verdicts.reverse();
        Review::new(self.game, self.line, self.earliest, self.verdicts)
    }

    /// The game up to `plies`, starting from a waypoint.
    fn leading_to(&self, plies: usize) -> GameLine<G> {
        let waypoint = (plies / WAYPOINT_PLIES).saturating_sub(1);
        let moves = self.line.moves[waypoint * WAYPOINT_PLIES..plies].into();
        GameLine { start: self.waypoints[waypoint].clone(), moves }
    }

    /// The worth of the position where `line` ends, with the best line from there.
    fn assess(
        &mut self,
        line: GameLine<G>,
        analyse: Analyse<'_, G>,
    ) -> Result<(Worth, Vec<G::Move>)> {
        let state = line.position(&self.game);
        if let Some(outcome) = self.game.ending(&state) {
            let mut worth = Worth::proved(outcome.winner, outcome.margin.into());
            let is_mate = outcome.winner.is_some() && self.game.prover().finds_only_short_wins();
            worth.mate_plies = is_mate.then_some(0);
            return Ok((worth, Vec::new()));
        }
        let Examined { analysis, worth, .. } = self.examine(line, state, analyse)?;
        let best = analysis.lines.into_iter().next().map(|line| line.moves);
        Ok((worth, best.unwrap_or_default()))
    }

    /// Runs search and the solvers on `state`, which is where `line` ends and must have a move.
    fn examine(
        &mut self,
        line: GameLine<G>,
        state: G::State,
        analyse: Analyse<'_, G>,
    ) -> Result<Examined<G>> {
        let game = &self.game;
        let mover = self.game.mover(&state);
        let analysis = analyse(&line)?;
        let Some(root) = analysis.value else {
            refuse!("this player gives no evaluation, so it cannot review; choose a network");
        };
        let best = analysis.lines.first().and_then(|line| line.value);
        let mut value = best.unwrap_or(Value::new(mover, root));
        let mut proved = analysis.proof.map(|proof| proof.winner);
        let mut mating_move = None;
        let mut mate = None;
        if game.prover().finds_only_short_wins() {
            let short = mates::short(game, &state);
            mating_move = short.map(|(choice, _)| choice);
            let found = [
                short.map(|(_, plies)| Mate { winner: mover, plies }),
                mates::suffered(game, &state),
                mates::static_result(game, &state),
                analysis.proof.and_then(|it| Some(Mate { winner: it.winner?, plies: it.plies })),
            ];
            mate = found.into_iter().flatten().min_by_key(|mate| mate.plies);
            if let Some(winner) = mates::elementary_winner(game, &state) {
                value = Outcome::win(winner).into();
            }
            proved = proved.or(mate.map(|mate| Some(mate.winner)));
        }
        let worth = match proved.or_else(|| self.exact.winner(game, &state)) {
            Some(winner) => {
                let margin = value.seen_by(winner.unwrap_or(mover)).margin.max(0.0);
                Worth { mate_plies: mate.map(|mate| mate.plies), ..Worth::proved(winner, margin) }
            }
            None => Worth::estimated(value),
        };
        Ok(Examined { line, state, analysis, worth, mating_move })
    }

    /// Returns `worth`, or a mate by `winner` that only a deep search of `state` finds. That is costly, so
    /// it is for positions next to one in which `winner` is known to mate.
    fn deepened(&mut self, worth: Worth, state: &G::State, winner: Side) -> Worth {
        if worth.is_proved || !self.game.prover().finds_only_short_wins() {
            return worth;
        }
        self.deep_mates.find(&self.game, state, winner).map_or(worth, Worth::from)
    }

    /// Returns the verdict on a move, and what the search of the position before it found that to be worth.
    fn judge(
        &mut self,
        ply: usize,
        mut after: Worth,
        analyse: Analyse<'_, G>,
    ) -> Result<(Verdict<G::Move>, Worth)> {
        let line = self.leading_to(ply);
        let played = self.line.moves[ply];
        let state = line.position(&self.game);
        let side = self.game.mover(&state);
        // People play on after a repetition, and players have no move to give there.
        if self.game.ending(&state).is_some() {
            return Ok((Verdict::sound(side, played, after.a_ply_earlier(), after), after));
        }
        let mut here = self.examine(line, state, analyse)?;
        if after.is_won_by(!side) {
            here.worth = self.deepened(here.worth, &here.state, !side);
        } else if here.worth.is_won_by(side) && !after.is_proved {
            after = self.deepened(after, &self.game.after(&here.state, played), side);
            self.clear_next_move(after, side);
        }
        let verdict = if after.is_won_by(side) {
            Verdict::sound(side, played, after.a_ply_earlier().or_quicker(here.worth), after)
        } else if here.worth.is_won_by(!side) {
            Verdict::lost(side, played, here.worth, after)
        } else {
            self.compare(&here, played, after, analyse)?
        };
        Ok((verdict, here.worth))
    }

    /// The move after the one under review is no fault if its position is `worth` a win for `winner`.
    fn clear_next_move(&mut self, worth: Worth, winner: Side) {
        let Some(&played) = self.line.moves.get(self.moves_left()) else { return };
        if let Some(next) = self.verdicts.last_mut()
            && worth.is_won_by(winner)
            && next.side != winner
        {
            *next = Verdict::lost(next.side, played, worth, next.after);
        }
    }

    /// Judges the move `played` by its best rival. The move is not proved to win, nor the position to be lost.
    fn compare(
        &mut self,
        here: &Examined<G>,
        played: G::Move,
        after: Worth,
        analyse: Analyse<'_, G>,
    ) -> Result<Verdict<G::Move>> {
        let side = self.game.mover(&here.state);
        let unchanged = Worth { is_proved: here.worth.is_proved, mate_plies: None, ..after };
        let before = if here.worth.is_proved { here.worth } else { unchanged };
        let sound = Verdict::sound(side, played, before, after);
        let others = self.others(here, played);
        let Some(&favourite) = others.first() else {
            return Ok(Verdict { before: after.a_ply_earlier(), ..sound });
        };
        let allows_mate = self.game.prover().finds_only_short_wins()
            && after.is_won_by(!side)
            && self.leads_to_short_mate(&here.state, played, !side);
        let (rival, fault) = if let Some(mate) = here.mating_move {
            (self.search_rival(here, mate, analyse)?, Some(Fault::MissedMate))
        } else if allows_mate {
            let Some(escape) = self.escape(here, &others, analyse)? else { return Ok(sound) };
            (escape, Some(Fault::AllowedMate))
        } else if here.worth.is_won_by(side) && after.is_proved {
            // If the solver finds no winning move, the proof came from search, whose favourite then wins.
            let game = &self.game;
            let exact = &mut self.exact;
            let wins =
                |&&choice: &&G::Move| exact.recall(game, &game.after(&here.state, choice), side);
            let winning = others.iter().find(wins).map_or(favourite, |&choice| choice);
            (self.search_rival(here, winning, analyse)?, None)
        } else if let Some(verdict) = Self::without_search(here, favourite, &sound) {
            return Ok(verdict);
        } else {
            (self.search_rival(here, favourite, analyse)?, None)
        };

        let before = if here.worth.is_proved { here.worth } else { rival.worth };
        let loss = before.score(side) - after.score(side);
        if loss <= 0.0 {
            return Ok(sound);
        }
        let is_proved = before.is_proved && after.is_proved;
        let fault =
            fault.filter(|_| loss >= NEGLIGIBLE).or(is_proved.then_some(Fault::ProvedWorse));
        let passed = THRESHOLDS.iter().filter(|&&least| fault.is_some() || loss >= least).count();
        let judgement = Judgement::ALL[passed];
        Ok(Verdict { side, judgement, best: rival.line, before, after, fault })
    }

    /// The moves besides the one `played`, in search's order.
    fn others(&self, here: &Examined<G>, played: G::Move) -> Vec<G::Move> {
        let rank = |choice| here.analysis.lines.iter().position(|line| line.moves[0] == choice);
        let mut others = self.game.moves(&here.state);
        others.retain(|&choice| choice != played);
        others.sort_by_cached_key(|&choice| rank(choice).unwrap_or(usize::MAX));
        others
    }

    /// Returns a verdict without more search if the position's own search shows that `rival` is not much
    /// better than the move played, whose verdict is `sound`.
    fn without_search(
        here: &Examined<G>,
        rival: G::Move,
        sound: &Verdict<G::Move>,
    ) -> Option<Verdict<G::Move>> {
        let lines = &here.analysis.lines;
        let side = sound.side;
        if here.worth.score(side) == 0.0 {
            return Some(sound.clone());
        }
        let Some(line) = lines.iter().find(|line| line.moves[0] == rival) else {
            return Some(sound.clone());
        };
        let is_best = lines[0].moves[0] == rival;
        let Some(value) = line.value.or(is_best.then_some(here.worth.value)) else {
            return Some(sound.clone());
        };
        let gap = value.seen_by(side).score() - sound.after.score(side);
        if gap <= 0.0 || !is_best {
            return (gap < THRESHOLDS[0]).then(|| sound.clone());
        }
        let before = if here.worth.is_proved { here.worth } else { Worth::estimated(value) };
        (gap < THRESHOLDS[0]).then(|| Verdict { best: line.moves.clone(), before, ..sound.clone() })
    }

    /// Searches the position after `choice` as deeply as that after the move played.
    fn search_rival(
        &mut self,
        here: &Examined<G>,
        choice: G::Move,
        analyse: Analyse<'_, G>,
    ) -> Result<Rival<G::Move>> {
        let mut instead = here.line.clone();
        instead.moves.push(choice);
        let (worth, reply) = self.assess(instead, analyse)?;
        // That one rival does not win proves nothing of the others.
        let is_won = worth.is_won_by(self.game.mover(&here.state));
        Ok(Rival {
            line: [choice].into_iter().chain(reply).take(LONGEST_LINE).collect(),
            worth: if is_won { worth.a_ply_earlier() } else { Worth::estimated(worth.value) },
        })
    }

    fn leads_to_short_mate(&self, state: &G::State, choice: G::Move, winner: Side) -> bool {
        mates::is_within(&self.game, &self.game.after(state, choice), winner, SHORT_MATE_PLIES)
    }

    /// The first of `others` after which no mate of the mover is found, by any means.
    fn escape(
        &mut self,
        here: &Examined<G>,
        others: &[G::Move],
        analyse: Analyse<'_, G>,
    ) -> Result<Option<Rival<G::Move>>> {
        let side = self.game.mover(&here.state);
        let mut searched = 0;
        for &choice in others {
            let next = self.game.after(&here.state, choice);
            let is_mated = self.leads_to_short_mate(&here.state, choice, !side)
                || (self.game.ending(&next).is_none()
                    && mates::static_result(&self.game, &next)
                        .is_some_and(|mate| mate.winner != side));
            if is_mated {
                continue;
            }
            let rival = self.search_rival(here, choice, analyse)?;
            if self.deepened(rival.worth, &next, !side).score(side) > 0.0 {
                return Ok(Some(rival));
            }
            searched += 1;
            if searched == ESCAPES_SEARCHED {
                break;
            }
        }
        Ok(None)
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

    /// The symbol's numeric annotation glyph (NAG) in PGN.
    pub fn glyph(self) -> Option<u8> {
        [None, Some(6), Some(2), Some(4)][self as usize]
    }
}
