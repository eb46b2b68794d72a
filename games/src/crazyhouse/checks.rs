//! Checks and the replies to them, for the mate search. Listing these alone is several times as fast as
//! listing all moves. A position in which castling or en passant may count is left to shakmaty.

use shakmaty::{Bitboard, CastlingSide, Move, Position, Rank, Role, Square, attacks};

use super::Board;
use super::moves::{self, DROPS, checking_squares, drops, in_pocket, shields};

/// Calls `found` with every legal check, and a few legal moves that only look like one.
pub fn possible_checks(board: &Board, mut found: impl FnMut(Move)) {
    let us = board.turn();
    let pieces = board.board();
    let occupied = board.board().occupied();
    let checks = Role::ALL.map(|role| checking_squares(board, role.of(us)));
    let checks_from = |role: Role| checks[role as usize - 1];
    let castling_may_check = CastlingSide::ALL.into_iter().any(|wing| {
        board.castles().has(us, wing)
            && (checks_from(Role::Rook).contains(wing.rook_to(us))
                || board.their(Role::King).intersects(us.backrank()))
    });
    let is_plain = !castling_may_check && board.legal_ep_square().is_none();
    let Some(king) = pieces.king_of(us).filter(|_| is_plain) else {
        let mut legal = Vec::new();
        moves::legal(board, &mut legal);
        return legal.into_iter().for_each(found);
    };
    // These pieces may check from any square: by uncovering another, or by promoting.
    let promoting = board.our(Role::Pawn) & Bitboard::from(us.relative_rank(Rank::Seventh));
    let anywhere = (shields(board, !us) & board.us()) | promoting;
    if board.is_check() {
        return evasions(board, |choice| {
            if choice.from().is_some_and(|from| anywhere.contains(from))
                || checks_from(choice.role()).contains(choice.to())
            {
                found(choice);
            }
        });
    }
    let targets =
        |role, from| if anywhere.contains(from) { Bitboard::FULL } else { checks_from(role) };
    if anywhere.contains(king) {
        king_moves(board, king, &mut found);
    }
    let pinned = shields(board, us);
    piece_moves(board, board.us().without(king), targets, |choice| {
        let stays_in_line = |from| attacks::aligned(from, choice.to(), king);
        if choice.from().is_none_or(|from| !pinned.contains(from) || stays_in_line(from)) {
            found(choice);
        }
    });
    drops(board, |role| checks_from(role) & !occupied, found);
}

/// Whether `choice` is a drop that the other side can answer, as far as that shows without making the move: by
/// dropping a piece in between, or by a step of the king that takes the piece or leaves its lines.
pub fn is_plainly_no_mate(board: &Board, choice: Move) -> bool {
    let us = board.turn();
    let pieces = board.board();
    let (Move::Put { role, to }, Some(king)) = (choice, pieces.king_of(!us)) else { return false };
    let can_interpose = DROPS[1..].iter().any(|held| in_pocket(board, held.of(!us)) > 0);
    if can_interpose && attacks::between(king, to).any() {
        return true;
    }
    let occupied = pieces.occupied().without(king).with(to);
    let steps =
        attacks::king_attacks(king) & !board.them() & !moves::attacks(to, role.of(us), occupied);
    steps.into_iter().any(|step| pieces.attacks_to(step, us, occupied).is_empty())
}

/// Calls `found` with every legal move of a side that is in check.
pub fn evasions(board: &Board, mut found: impl FnMut(Move)) {
    let us = board.turn();
    let pieces = board.board();
    let Some(king) = pieces.king_of(us).filter(|_| board.maybe_ep_square().is_none()) else {
        return board.legal_moves().iter().copied().for_each(found);
    };
    king_moves(board, king, &mut found);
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

/// Calls `found` with every legal move of the king except castling.
fn king_moves(board: &Board, king: Square, mut found: impl FnMut(Move)) {
    let others = board.board().occupied().without(king);
    for to in attacks::king_attacks(king) & !board.us() {
        if board.board().attacks_to(to, !board.turn(), others).is_empty() {
            found(normal(board, Role::King, [king, to], None));
        }
    }
}

/// Calls `found` with the moves of `movers` onto their `targets`, even those that expose the king.
fn piece_moves(
    board: &Board,
    movers: Bitboard,
    targets: impl Fn(Role, Square) -> Bitboard,
    mut found: impl FnMut(Move),
) {
    let us = board.turn();
    let occupied = board.board().occupied();
    let advance = |pawn: Bitboard| pawn.shift(us.fold_wb(8, -8)) & !occupied;
    for role in Role::ALL {
        for from in movers & board.board().by_role(role) {
            let mut reach = moves::attacks(from, role.of(us), occupied) & !board.us();
            if role == Role::Pawn {
                let step = advance(from.into());
                let second_step = advance(step) & Bitboard::from(us.relative_rank(Rank::Fourth));
                reach = (reach & occupied) | step | second_step;
            }
            for to in reach & targets(role, from) {
                if role == Role::Pawn && Bitboard::BACKRANKS.contains(to) {
                    DROPS[1..]
                        .iter()
                        .for_each(|&new| found(normal(board, role, [from, to], Some(new))));
                } else {
                    found(normal(board, role, [from, to], None));
                }
            }
        }
    }
}

fn normal(board: &Board, role: Role, [from, to]: [Square; 2], promotion: Option<Role>) -> Move {
    Move::Normal { role, from, to, capture: board.board().role_at(to), promotion }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;
    use crate::{Crazyhouse, Game, random};

    #[test]
    fn the_checks_and_evasions_are_shakmatys() {
        let game = &Crazyhouse;
        let random = &mut random::stream(0, "", &[]);
        let mut positions_in_check = 0;
        for _ in 0..200 {
            let mut state = game.start();
            while state.history.len() < 200
                && !random::play_random_moves(game, &mut state, 1, random).is_empty()
            {
                let board = &state.board;
                let legal = HashSet::from_iter(game.moves(&state));
                let mut listed = HashSet::new();
                possible_checks(board, |choice| assert!(listed.insert(choice)));
                let mut left_out = legal.difference(&listed);
                let is_check = |&choice| game.after(&state, choice).board.is_check();
                assert!(
                    listed.is_subset(&legal) && !left_out.any(is_check),
                    "{}",
                    game.fen(&state)
                );
                for &choice in listed.iter().filter(|&&choice| is_plainly_no_mate(board, choice)) {
                    assert!(
                        !game.after(&state, choice).board.is_checkmate(),
                        "{}",
                        game.fen(&state)
                    );
                }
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

    #[test]
    fn rare_checks_are_listed() {
        for (fen, check) in [
            ("5k2/8/8/8/8/8/8/4K2R[] w K - 0 1", "O-O"),
            ("8/8/8/8/8/8/8/1k2K2R[] w K - 0 1", "O-O"),
            ("8/8/8/k2pP2R/8/8/8/4K3[] w - d6 0 2", "exd6"),
            ("8/1P1k4/8/8/8/8/8/4K3[] w - - 0 1", "b8=N"),
            ("4k3/8/8/8/8/8/4K3/4R3[] w - - 0 1", "Kd2"),
        ] {
            let state = Crazyhouse.parse_fen(fen).unwrap();
            let mut listed = Vec::new();
            possible_checks(&state.board, |choice| listed.push(choice));
            assert!(listed.contains(&Crazyhouse.parse_move(&state, check).unwrap()), "{fen}");
        }
    }
}
