//! Checks and the replies to them, for the mate search. Listing these alone is several times as fast as
//! listing all moves. A position in which a rarer kind of move may count is left to shakmaty.

use shakmaty::{Bitboard, CastlingSide, Move, Position, Rank, Role, Square, attacks};

use super::Board;
use super::moves::{self, checking_squares, droppable, shields};

/// Calls `found` with every legal check, and a few legal moves that only look like one.
pub fn possible_checks(board: &Board, mut found: impl FnMut(Move)) {
    let (us, pieces, occupied) = (board.turn(), board.board(), board.board().occupied());
    let may_castle = CastlingSide::ALL.into_iter().any(|wing| {
        board.castles().has(us, wing) && board.castles().path(us, wing).is_disjoint(occupied)
    });
    let uncovering = shields(board, !us) & board.us();
    let king = pieces.king_of(us).filter(|&king| !uncovering.contains(king));
    let Some(king) = king.filter(|_| !may_castle && !has_rare_pawn_move(board)) else {
        let mut legal = Vec::new();
        moves::legal(board, &mut legal);
        return legal.into_iter().for_each(found);
    };
    let checks = Role::ALL.map(|role| checking_squares(board, role.of(us)));
    let checks_from = |role: Role| checks[role as usize - 1];
    if board.is_check() {
        return evasions(board, |choice| {
            let uncovers = choice.from().is_some_and(|from| uncovering.contains(from));
            if uncovers || checks_from(choice.role()).contains(choice.to()) {
                found(choice);
            }
        });
    }
    let targets =
        |role, from| if uncovering.contains(from) { Bitboard::FULL } else { checks_from(role) };
    let pinned = shields(board, us);
    piece_moves(board, board.us().without(king), targets, |choice| {
        let stays_in_line = |from| attacks::aligned(from, choice.to(), king);
        if choice.from().is_none_or(|from| !pinned.contains(from) || stays_in_line(from)) {
            found(choice);
        }
    });
    drops(board, |role| checks_from(role) & !occupied, found);
}

/// Calls `found` with every legal move of a side that is in check.
pub fn evasions(board: &Board, mut found: impl FnMut(Move)) {
    let (us, pieces) = (board.turn(), board.board());
    let Some(king) = pieces.king_of(us).filter(|_| !has_rare_pawn_move(board)) else {
        return board.legal_moves().iter().copied().for_each(found);
    };
    for to in attacks::king_attacks(king) & !board.us() {
        if pieces.attacks_to(to, !us, pieces.occupied().without(king)).is_empty() {
            found(normal(board, Role::King, king, to));
        }
    }
    let Some(checker) = board.checkers().single_square() else { return };
    let between = attacks::between(king, checker);
    // A pinned piece stays on a line that meets the check's only at the king.
    let mut free = board.us().without(king) & !shields(board, us);
    if between.is_empty() {
        free &= pieces.attacks_to(checker, us, pieces.occupied());
    }
    piece_moves(board, free, |_, _| between.with(checker), &mut found);
    drops(board, |_| between, found);
}

/// Whether a pawn might promote, or capture en passant.
fn has_rare_pawn_move(board: &Board) -> bool {
    let seventh = Bitboard::from(board.turn().relative_rank(Rank::Seventh));
    board.maybe_ep_square().is_some() || board.our(Role::Pawn).intersects(seventh)
}

/// The moves of the `movers` onto the `targets` of each, whether or not they expose the king.
fn piece_moves(
    board: &Board,
    movers: Bitboard,
    targets: impl Fn(Role, Square) -> Bitboard,
    mut found: impl FnMut(Move),
) {
    let (us, occupied) = (board.turn(), board.board().occupied());
    let advance = |pawn: Bitboard| pawn.shift(us.fold_wb(8, -8)) & !occupied;
    for role in Role::ALL {
        for from in movers & board.board().by_role(role) {
            let mut reach = attacks::attacks(from, role.of(us), occupied) & !board.us();
            if role == Role::Pawn {
                let step = advance(from.into());
                let second_step = advance(step) & Bitboard::from(us.relative_rank(Rank::Fourth));
                reach = (reach & occupied) | step | second_step;
            }
            (reach & targets(role, from)).for_each(|to| found(normal(board, role, from, to)));
        }
    }
}

fn normal(board: &Board, role: Role, from: Square, to: Square) -> Move {
    Move::Normal { role, from, to, capture: board.board().role_at(to), promotion: None }
}

/// The `targets` must be empty squares.
pub fn drops(board: &Board, targets: impl Fn(Role) -> Bitboard, mut found: impl FnMut(Move)) {
    for role in droppable(board) {
        let barred = if role == Role::Pawn { Bitboard::BACKRANKS } else { Bitboard::EMPTY };
        (targets(role) & !barred).for_each(|to| found(Move::Put { role, to }));
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::{Crazyhouse, Game, random};

    #[test]
    fn the_checks_and_evasions_are_shakmatys() {
        let (game, random) = (&Crazyhouse, &mut random::stream(0, "", &[]));
        let mut positions_in_check = 0;
        for _ in 0..200 {
            let mut state = game.start();
            while state.history.len() < 200
                && !random::wander(game, &mut state, 1, random).is_empty()
            {
                let (board, legal) = (&state.board, HashSet::from_iter(game.moves(&state)));
                let mut listed = HashSet::new();
                possible_checks(board, |choice| assert!(listed.insert(choice)));
                let mut left_out = legal.difference(&listed);
                let is_check = |&choice| game.after(&state, choice).board.is_check();
                assert!(
                    listed.is_subset(&legal) && !left_out.any(is_check),
                    "{}",
                    game.fen(&state)
                );
                if board.is_check() {
                    positions_in_check += 1;
                    listed.clear();
                    evasions(board, |choice| assert!(listed.insert(choice)));
                    assert_eq!(listed, legal, "{}", game.fen(&state));
                }
            }
        }
        assert!(positions_in_check > 1000);
    }
}
