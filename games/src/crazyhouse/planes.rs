//! Input planes. Black sees the board with its ranks reversed, so both colours look alike.

use shakmaty::{Bitboard, ByColor, ByRole, CastlingSide, Piece, Position, Role};

use super::moves::{DROPS, attacks, checking_squares, in_pocket, shields};
use crate::canvas::Canvas;
use crate::{PlaneKind, grid};

pub const NAMES: &[&str] = &[
    "board",
    "promoted piece",
    "en passant square",
    "earlier occurrences",
    "checking piece",
    "mover is in check",
    "own pawn",
    "own knight",
    "own bishop",
    "own rook",
    "own queen",
    "own king",
    "attacked by own pawn",
    "attacked by own knight",
    "attacked by own bishop",
    "attacked by own rook",
    "attacked by own queen",
    "attacked by own king",
    "own pawns in pocket",
    "own knights in pocket",
    "own bishops in pocket",
    "own rooks in pocket",
    "own queens in pocket",
    "own pawn would check",
    "own knight would check",
    "own bishop would check",
    "own rook would check",
    "own attackers",
    "own piece hanging",
    "own kingside castling",
    "own queenside castling",
    "piece shielding own king",
    "opposing pawn",
    "opposing knight",
    "opposing bishop",
    "opposing rook",
    "opposing queen",
    "opposing king",
    "attacked by opposing pawn",
    "attacked by opposing knight",
    "attacked by opposing bishop",
    "attacked by opposing rook",
    "attacked by opposing queen",
    "attacked by opposing king",
    "opposing pawns in pocket",
    "opposing knights in pocket",
    "opposing bishops in pocket",
    "opposing rooks in pocket",
    "opposing queens in pocket",
    "opposing pawn would check",
    "opposing knight would check",
    "opposing bishop would check",
    "opposing rook would check",
    "opposing attackers",
    "opposing piece hanging",
    "opposing kingside castling",
    "opposing queenside castling",
    "piece shielding opposing king",
    "far half of the board",
    "own piece in danger",
    "attacked by own knight in danger",
    "attacked by own bishop in danger",
    "attacked by own rook in danger",
    "attacked by own queen in danger",
];

const BOARD: usize = 0;
const REPETITIONS: usize = 3;
const IN_CHECK: usize = 5;
const OWN: usize = 6;
const OPPOSING: usize = 32;

// Offsets within the planes of one side.
const PIECES: usize = 0;
const ATTACKS: usize = 6;
const POCKET: usize = 12;
const CHECKS: usize = 17;
const ATTACKERS: usize = 21;
const HANGING: usize = 22;
const CASTLING: usize = 23;
const SHIELDS: usize = 25;

const FAR_HALF: usize = 58;
const IN_DANGER: usize = 59;
const ESCAPES: usize = 60;

pub fn kinds() -> Vec<PlaneKind> {
    let mut kinds = vec![PlaneKind::Binary; NAMES.len()];
    for plane in [BOARD, REPETITIONS, IN_CHECK] {
        kinds[plane] = PlaneKind::Uniform;
    }
    for first in [OWN, OPPOSING] {
        kinds[first + POCKET..][..DROPS.len()].fill(PlaneKind::Uniform);
        kinds[first + CASTLING..][..CastlingSide::ALL.len()].fill(PlaneKind::Uniform);
        kinds[first + ATTACKERS] = PlaneKind::Counts;
    }
    kinds[ESCAPES..].fill(PlaneKind::Counts);
    kinds
}

pub fn paint(state: &super::Position, canvas: &mut impl Canvas) {
    let board = &state.board;
    let us = board.turn();
    let first_plane = |color| if color == us { OWN } else { OPPOSING };
    let sides = [us, !us];

    let mut uniform = [0; NAMES.len()];
    uniform[BOARD] = 1;
    uniform[REPETITIONS] = state.repetitions().min(2) as u8;
    uniform[IN_CHECK] = board.is_check().into();
    for color in sides {
        let planes = &mut uniform[first_plane(color)..];
        for (index, role) in DROPS.into_iter().enumerate() {
            planes[POCKET + index] = in_pocket(board, role.of(color));
        }
        for (index, wing) in CastlingSide::ALL.into_iter().enumerate() {
            planes[CASTLING + index] = board.castles().has(color, wing).into();
        }
    }
    canvas.fill(&uniform);

    let seen = |squares: Bitboard| grid::Bitboard([us.fold_wb(squares, squares.flip_vertical()).0]);
    canvas.mark(1, seen(board.promoted()));
    canvas.mark(2, seen(board.legal_ep_square().into_iter().collect()));
    canvas.mark(4, seen(board.checkers()));
    canvas.mark(FAR_HALF, seen(us.fold_wb(Bitboard::NORTH, Bitboard::SOUTH)));
    let mut attacked = ByColor::<Bitboard>::default();
    let mut threats = ByRole::<Bitboard>::default();
    for color in sides {
        let first = first_plane(color);
        for (index, role) in Role::ALL.into_iter().enumerate() {
            let piece = Piece { color, role };
            let squares = board.board().by_piece(piece);
            let mut reached = Bitboard::EMPTY;
            for square in squares {
                let reach = attacks(square, piece, board.board().occupied());
                canvas.count(first + ATTACKERS, seen(reach));
                reached |= reach;
            }
            attacked[color] |= reached;
            if color != us {
                threats[role] = reached;
            }
            canvas.mark(first + PIECES + index, seen(squares));
            canvas.mark(first + ATTACKS + index, seen(reached));
            if role < Role::Queen {
                canvas.mark(first + CHECKS + index, seen(checking_squares(board, piece)));
            }
        }
    }
    let undefended = ByColor::new_with(|color| attacked[!color] & !attacked[color]);
    for color in sides {
        canvas.mark(
            first_plane(color) + HANGING,
            seen(board.board().by_color(color) & undefended[color]),
        );
        canvas.mark(first_plane(color) + SHIELDS, seen(shields(board, color)));
    }
    // The policy sits at a move's destination, which may be far from the piece that has to flee.
    let by_minor = threats.pawn | threats.knight | threats.bishop;
    let by_lesser = [threats.pawn, threats.pawn, by_minor, by_minor | threats.rook];
    for (index, (role, by_lesser)) in DROPS[1..].iter().zip(by_lesser).enumerate() {
        let in_danger = board.our(*role) & (undefended[us] | by_lesser);
        canvas.mark(IN_DANGER, seen(in_danger));
        for square in in_danger {
            canvas.count(
                ESCAPES + index,
                seen(attacks(square, role.of(us), board.board().occupied())),
            );
        }
    }
}
