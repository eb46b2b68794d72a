//! Forced mates by checks alone. They decide most games, and a hundred checks cost less to try
//! than one evaluation of the network.

use std::cell::Cell;

use arrayvec::ArrayVec;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{EnPassantMode, Move, Position as _};

use super::checks::{evasions, is_plainly_no_mate, possible_checks};
use super::{Board, Position, side};
use crate::{Outcome, Solution};

/// The cap on the budget. In a sharp position, this many checks take as long as a few evaluations.
const MOST_CHECKS: u32 = 800;
const MOST_PLIES: u16 = 21;
/// How many of a position's checks are followed further. All are tested for mate.
const MOST_LINES: usize = 32;
/// A check with more replies never gets a whole unit of the budget, so it is not followed.
const MOST_REPLIES: usize = MOST_CHECKS.isqrt() as usize;

/// One call makes at most so many moves, which takes a few milliseconds. Only a position with full
/// pockets and bare kings comes near it.
const MOST_MOVES: u64 = 30_000;
/// About this many moves take as long as a node of the other games' solvers.
const MOVES_PER_NODE: u64 = 48;

/// The length of a mate in plies, and its first move.
type Mate = (u16, Move);

/// The quickest mate by either side that can be found by trying about `checks` checks. A mate in
/// one is always found.
pub fn solve(state: &Position, legal: &[Move], checks: u32, nodes: &mut u64) -> Option<Solution> {
    let search = MateSearch::new(state);
    let mover = state.board.turn();
    let found = search.quickest_of_either_side(&state.board, legal, checks);
    *nodes += search.moves.get() / MOVES_PER_NODE;
    let (plies, _) = found?;
    let winner = if plies % 2 == 1 { mover } else { !mover };
    Some(Solution { outcome: Outcome::win(side(winner)), plies })
}

/// The moves of the mate that [`solve`] finds, against the longest defence.
pub fn line(state: &Position, legal: &[Move], checks: u32) -> Vec<Move> {
    let mut board = state.board.clone();
    let mut line = Vec::new();
    let mut next = MateSearch::new(state).quickest_of_either_side(&board, legal, checks);
    while let Some((plies, choice)) = next {
        line.push(choice);
        board.play_unchecked(choice);
        let search = MateSearch::new(state);
        let budget = checks.min(MOST_CHECKS) as f32;
        next = match plies % 2 {
            0 => quickest(plies - 1, |plies| search.attack(&board, budget, plies)),
            _ => search.defend(&board, &board.legal_moves(), budget, plies - 1),
        };
    }
    line
}

/// Shortens a mate until no quicker one is found, so that the winner cannot go round in circles.
fn quickest(most_plies: u16, mate_within: impl Fn(u16) -> Option<Mate>) -> Option<Mate> {
    let quicker = |&(plies, _): &Mate| (plies > 2).then(|| mate_within(plies - 2)).flatten();
    std::iter::successors(mate_within(most_plies), quicker).last()
}

/// A depth-first search that shares its budget among the checks in proportion to `1 / replies²`. A larger
/// budget never finds less, so a mate that was found is found again after each move.
struct MateSearch<'a> {
    /// The positions whose next occurrence draws the game.
    drawn: &'a [Zobrist64],
    /// The number of moves made so far.
    moves: Cell<u64>,
}

impl<'a> MateSearch<'a> {
    fn new(state: &'a Position) -> Self {
        Self { drawn: &state.twice_seen, moves: Cell::new(0) }
    }

    fn quickest_of_either_side(&self, board: &Board, legal: &[Move], checks: u32) -> Option<Mate> {
        let budget = checks.min(MOST_CHECKS) as f32;
        let lost = || quickest(MOST_PLIES, |plies| self.defend(board, legal, budget, plies));
        quickest(MOST_PLIES, |plies| self.attack(board, budget, plies))
            .or_else(|| board.is_check().then(lost).flatten())
    }

    /// A mate by the mover, of at most `plies`.
    fn attack(&self, board: &Board, budget: f32, plies: u16) -> Option<Mate> {
        if self.moves.get() > MOST_MOVES {
            return None;
        }
        let mut checks = ArrayVec::<(usize, Move), MOST_LINES>::new();
        let mut mate = None;
        possible_checks(board, |choice| {
            // Every check takes a unit of the budget, and following one takes another.
            let only_mate_counts = plies < 3 || checks.len() as f32 + 1.0 > budget;
            if only_mate_counts && is_plainly_no_mate(board, choice) {
                self.moves.set(self.moves.get() + 1);
                return;
            }
            let Some(next) = self.after(board, choice).filter(Board::is_check) else { return };
            let mut replies = 0;
            evasions(&next, |_| replies += 1);
            mate = mate.or((replies == 0).then_some((1, choice)));
            if plies >= 3 && !checks.is_full() {
                checks.push((replies, choice));
            }
        });
        if mate.is_some() {
            return mate;
        }
        checks.sort_unstable_by_key(|check| check.0);
        let weight = |replies: usize| 1.0 / (replies * replies) as f32;
        let total: f32 = checks.iter().map(|check| weight(check.0)).sum();
        let per_weight = (budget - checks.len() as f32) / total.max(1.0);
        let budgets = checks.iter().map(|&(replies, check)| (per_weight * weight(replies), check));
        budgets.take_while(|&(budget, _)| budget >= 1.0).find_map(|(budget, check)| {
            let next = self.after(board, check)?;
            let mut replies = ArrayVec::<_, MOST_REPLIES>::new();
            evasions(&next, |reply| replies.push(reply));
            Some((1 + self.defend(&next, &replies, budget, plies - 1)?.0, check))
        })
    }

    /// The longest that the mover can put off a mate of at most `plies`, if no reply escapes it.
    fn defend(&self, board: &Board, legal: &[Move], budget: f32, plies: u16) -> Option<Mate> {
        legal.iter().try_fold(None, |longest: Option<Mate>, &reply| {
            let length = 1 + self.attack(&self.after(board, reply)?, budget, plies - 1)?.0;
            Some(longest.filter(|&(plies, _)| plies >= length).or(Some((length, reply))))
        })?
    }

    /// Returns the board after `choice`, or `None` if that draws by repetition.
    fn after(&self, board: &Board, choice: Move) -> Option<Board> {
        self.moves.set(self.moves.get() + 1);
        let mut next = board.clone();
        next.play_unchecked(choice);
        let is_drawn =
            !self.drawn.is_empty() && self.drawn.contains(&next.zobrist_hash(EnPassantMode::Legal));
        (!is_drawn).then_some(next)
    }
}
