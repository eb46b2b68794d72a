//! Forced mates by checks alone. They decide most games, and a hundred checks cost less to try
//! than one evaluation of the network.

use arrayvec::ArrayVec;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{EnPassantMode, Move, Position as _};

use super::{Board, Position, moves, side};
use crate::{Outcome, Solution};

/// In a sharp position, this many already take as long as a few evaluations.
const MOST_CHECKS: u32 = 800;
const MOST_PLIES: u16 = 21;
/// How many of a position's checks are followed further. All are tested for mate.
const MOST_LINES: usize = 32;
/// A check with more replies never gets a whole unit of the budget, so it is not followed.
const MOST_REPLIES: usize = MOST_CHECKS.isqrt() as usize;

/// The quickest mate by either side that can be found by trying about `checks` checks. A mate in
/// one is always found.
pub fn solve(state: &Position, legal: &[Move], checks: u32) -> Option<Solution> {
    let (board, budget) = (&state.board, checks.min(MOST_CHECKS) as f32);
    let search = MateSearch { drawn: &state.twice_seen };
    let won_by = |winner, plies| Solution { outcome: Outcome::win(side(winner)), plies };
    if let Some(plies) = quickest(|plies| search.attack(board, legal, budget, plies)) {
        return Some(won_by(board.turn(), plies));
    }
    let lost =
        board.is_check().then(|| quickest(|plies| search.defend(board, legal, budget, plies)));
    Some(won_by(!board.turn(), lost??))
}

/// A winner that always takes the quickest mate cannot go round in circles.
fn quickest(mate_within: impl Fn(u16) -> Option<u16>) -> Option<u16> {
    let quicker = |&plies: &u16| (plies > 2).then(|| mate_within(plies - 2)).flatten();
    std::iter::successors(mate_within(MOST_PLIES), quicker).last()
}

/// A depth-first search that shares its budget among the checks, most to those with fewest replies.
/// A larger budget never finds less, so a mate that was found is found again after each move.
struct MateSearch<'a> {
    /// The positions whose next occurrence draws the game.
    drawn: &'a [Zobrist64],
}

impl MateSearch<'_> {
    /// The length of a mate by the mover, of at most `plies`.
    fn attack(&self, board: &Board, legal: &[Move], budget: f32, plies: u16) -> Option<u16> {
        // Each check's number of replies, its position, and those replies.
        let mut checks =
            ArrayVec::<(usize, Board, ArrayVec<Move, MOST_REPLIES>), MOST_LINES>::new();
        for choice in moves::possible_checks(board, legal) {
            let Some(next) = self.after(board, choice).filter(Board::is_check) else { continue };
            let replies = next.legal_moves();
            if replies.is_empty() {
                return Some(1);
            }
            if plies >= 3 && !checks.is_full() {
                checks.push((
                    replies.len(),
                    next,
                    replies.iter().copied().take(MOST_REPLIES).collect(),
                ));
            }
        }
        let mut order: ArrayVec<_, MOST_LINES> = checks.iter().collect();
        order.sort_unstable_by_key(|check| check.0);
        let weight = |replies: usize| 1.0 / (replies * replies) as f32;
        let total: f32 = order.iter().map(|check| weight(check.0)).sum();
        let per_weight = (budget - order.len() as f32) / total.max(1.0);
        let budgets = order.iter().map(|check| (per_weight * weight(check.0), check));
        budgets.take_while(|&(budget, _)| budget >= 1.0).find_map(|(budget, (_, next, replies))| {
            Some(1 + self.defend(next, replies, budget, plies - 1)?)
        })
    }

    /// The longest that the mover can put off a mate of at most `plies`, if no reply escapes it.
    fn defend(&self, board: &Board, legal: &[Move], budget: f32, plies: u16) -> Option<u16> {
        legal.iter().try_fold(0, |longest, &reply| {
            let next = self.after(board, reply).filter(moves::fit_a_list)?;
            Some(longest.max(1 + self.attack(&next, &next.legal_moves(), budget, plies - 1)?))
        })
    }

    /// `None` if the move draws by repetition.
    fn after(&self, board: &Board, choice: Move) -> Option<Board> {
        let mut next = board.clone();
        next.play_unchecked(choice);
        let is_drawn =
            !self.drawn.is_empty() && self.drawn.contains(&next.zobrist_hash(EnPassantMode::Legal));
        (!is_drawn).then_some(next)
    }
}
