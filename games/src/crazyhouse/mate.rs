//! Forced mates by checks alone. They decide most games, and a hundred checks cost less to try
//! than one evaluation of the network.

use arrayvec::ArrayVec;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{EnPassantMode, Move, Position as _};

use super::checks::{evasions, possible_checks};
use super::{Board, Position, side};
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
    if let Some(plies) = quickest(|plies| search.attack(board, budget, plies)) {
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
    fn attack(&self, board: &Board, budget: f32, plies: u16) -> Option<u16> {
        // Each check with its number of replies.
        let (mut checks, mut has_mate) = (ArrayVec::<(usize, Move), MOST_LINES>::new(), false);
        possible_checks(board, |choice| {
            let Some(next) = self.after(board, choice).filter(Board::is_check) else { return };
            let mut replies = 0;
            evasions(&next, |_| replies += 1);
            has_mate |= replies == 0;
            if plies >= 3 && !checks.is_full() {
                checks.push((replies, choice));
            }
        });
        if has_mate {
            return Some(1);
        }
        checks.sort_unstable_by_key(|check| check.0);
        let weight = |replies: usize| 1.0 / (replies * replies) as f32;
        let total: f32 = checks.iter().map(|check| weight(check.0)).sum();
        let per_weight = (budget - checks.len() as f32) / total.max(1.0);
        let budgets = checks.iter().map(|&(replies, check)| (per_weight * weight(replies), check));
        budgets.take_while(|&(budget, _)| budget >= 1.0).find_map(|(budget, check)| {
            let (next, mut replies) =
                (self.after(board, check)?, ArrayVec::<_, MOST_REPLIES>::new());
            evasions(&next, |reply| replies.push(reply));
            Some(1 + self.defend(&next, &replies, budget, plies - 1)?)
        })
    }

    /// The longest that the mover can put off a mate of at most `plies`, if no reply escapes it.
    fn defend(&self, board: &Board, legal: &[Move], budget: f32, plies: u16) -> Option<u16> {
        legal.iter().try_fold(0, |longest, &reply| {
            Some(longest.max(1 + self.attack(&self.after(board, reply)?, budget, plies - 1)?))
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
