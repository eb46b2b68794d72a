//! Why a typed move is illegal.

use shakmaty::san::San;
use shakmaty::{Bitboard, CastlingSide, Position, Rank, Role, Square, attacks};

use super::notation::{self, AMBIGUOUS};
use super::{Board, moves, side};

const NAMES: [&str; 6] = ["pawn", "knight", "bishop", "rook", "queen", "king"];

fn name(role: Role) -> &'static str {
    NAMES[role as usize - 1]
}

pub fn why_illegal(board: &Board, text: &str) -> String {
    if notation::parse_move(board, text) == Err(AMBIGUOUS) {
        return "more than one piece can go there; name its file or rank too, as in Nbd2".into();
    }
    match notation::readings(text).first() {
        Some(&San::Castle(wing)) => why_not_castle(board, wing).into(),
        Some(&San::Put { role, to }) => why_not_drop(board, role, to),
        Some(&San::Normal { role, file, rank, to, promotion, .. }) => {
            // Without a letter, a whole square of origin is UCI, and names any piece.
            let origin = file.zip(rank).map(|(file, rank)| Square::from_coords(file, rank));
            let role = match origin.map(|from| (from, board.board().piece_at(from))) {
                Some((from, None)) => return format!("{from} is empty"),
                Some((from, Some(piece))) if piece.color != board.turn() => {
                    return format!(
                        "the {} on {from} is {}'s",
                        name(piece.role),
                        side(piece.color)
                    );
                }
                Some((_, Some(piece))) if role == Role::Pawn => piece.role,
                _ => role,
            };
            let usual_file = (role == Role::Pawn).then_some(to.file());
            let movers = board.our(role)
                & file.or(usual_file).map_or(Bitboard::FULL, Bitboard::from_file)
                & rank.map_or(Bitboard::FULL, Bitboard::from_rank);
            why_not_move(board, role, movers, to, promotion.is_some())
        }
        _ => "a move looks like e4, Nf3, g1f3, O-O or N@f7".into(),
    }
}

fn why_not_castle(board: &Board, wing: CastlingSide) -> &'static str {
    if !board.castles().has(board.turn(), wing) {
        "the king or that rook has moved"
    } else if board.is_check() {
        "you cannot castle out of check"
    } else if (board.castles().path(board.turn(), wing) & board.board().occupied()).any() {
        "a piece stands between the king and the rook, or where they would go"
    } else {
        "the king would cross or reach an attacked square"
    }
}

fn why_not_drop(board: &Board, role: Role, to: Square) -> String {
    if moves::in_pocket(board, role.of(board.turn())) == 0 {
        format!("you have no {} in hand", name(role))
    } else if board.board().occupied().contains(to) {
        format!("{to} is not empty")
    } else if role == Role::Pawn && Bitboard::BACKRANKS.contains(to) {
        "a pawn cannot be dropped on the first or last rank".into()
    } else {
        "your king would still be in check".into()
    }
}

fn why_not_move(board: &Board, role: Role, movers: Bitboard, to: Square, promotes: bool) -> String {
    let is_legal = |from| {
        let goes_there = |choice: &shakmaty::Move| choice.from() == Some(from) && choice.to() == to;
        let mut legal = Vec::new();
        moves::legal(board, &mut legal);
        legal.iter().any(goes_there)
    };
    if board.us().contains(to) {
        format!("your own piece is on {to}")
    } else if movers.into_iter().any(is_legal) {
        match role == Role::Pawn && Bitboard::BACKRANKS.contains(to) {
            true if !promotes => format!("say what the pawn becomes, as in {to}=Q"),
            _ if promotes => "a pawn promotes on the last rank, to Q, R, B or N".into(),
            _ => format!("there is nothing to capture on {to}"),
        }
    } else if !movers.into_iter().any(|from| reach(board, role, from).contains(to)) {
        format!("no such {} can reach {to}", name(role))
    } else if board.is_check() && role != Role::King {
        "your king would still be in check".into()
    } else {
        "your king would be in check".into()
    }
}

/// Where a piece could go if checks did not count.
fn reach(board: &Board, role: Role, from: Square) -> Bitboard {
    let colour = board.turn();
    let occupied = board.board().occupied();
    let attacked = attacks::attacks(from, role.of(colour), occupied);
    if role != Role::Pawn {
        return attacked;
    }
    let push = |pawns: Bitboard| pawns.shift(colour.fold_wb(8, -8)) & !occupied;
    let single = push(from.into());
    let double = push(single & Bitboard::from_rank(colour.relative_rank(Rank::Third)));
    let en_passant: Bitboard = board.maybe_ep_square().into_iter().collect();
    single | double | (attacked & (board.them() | en_passant))
}
