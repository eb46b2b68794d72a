//! Move generation on top of shakmaty's.

use shakmaty::{Bitboard, Color, EnPassantMode, Move, Piece, Position, Role, Square, attacks};

use super::{Board, from_setup};

pub const DROPS: [Role; 5] = [Role::Pawn, Role::Knight, Role::Bishop, Role::Rook, Role::Queen];

/// shakmaty panics on a position with more moves than this.
const LIST_CAPACITY: usize = 450;

pub fn in_pocket(board: &Board, piece: Piece) -> u8 {
    board.pockets().map_or(0, |pockets| pockets[piece.color][piece.role])
}

pub fn legal(board: &Board, moves: &mut Vec<Move>) {
    moves.clear();
    if fit_a_list(board) {
        moves.extend_from_slice(&board.legal_moves());
        return;
    }
    // Out of check every drop is legal, so only the moves on the board need shakmaty.
    let mut setup = board.to_setup(EnPassantMode::Legal);
    setup.pockets = None;
    let without_pockets = from_setup(setup).expect("pockets do not make a position legal");
    moves.extend_from_slice(&without_pockets.legal_moves());
    drops(board, |_| !board.board().occupied(), |choice| moves.push(choice));
}

/// Calls `found` with each drop onto the `targets` of its piece, which must be empty squares.
pub fn drops(board: &Board, targets: impl Fn(Role) -> Bitboard, mut found: impl FnMut(Move)) {
    for role in droppable(board) {
        let barred = if role == Role::Pawn { Bitboard::BACKRANKS } else { Bitboard::EMPTY };
        (targets(role) & !barred).for_each(|to| found(Move::Put { role, to }));
    }
}

/// Whether shakmaty's list is sure to hold the legal moves.
fn fit_a_list(board: &Board) -> bool {
    move_bound(board) <= LIST_CAPACITY || board.is_check()
}

pub fn droppable(board: &Board) -> impl Iterator<Item = Role> {
    DROPS.into_iter().filter(|role| in_pocket(board, role.of(board.turn())) > 0)
}

/// An upper bound on the number of legal moves.
fn move_bound(board: &Board) -> usize {
    let most_moves = Role::ALL.into_iter().zip([12, 8, 13, 14, 27, 10]);
    let on_board: usize = most_moves.map(|(role, most)| board.our(role).count() * most).sum();
    on_board + droppable(board).count() * (!board.board().occupied()).count()
}

/// The squares that `piece` attacks from `square`. Unlike shakmaty's function this one is inlined, so a loop
/// over the roles does not branch on each.
#[inline(always)]
pub fn attacks(square: Square, piece: Piece, occupied: Bitboard) -> Bitboard {
    match piece.role {
        Role::Pawn => attacks::pawn_attacks(piece.color, square),
        Role::Knight => attacks::knight_attacks(square),
        Role::Bishop => attacks::bishop_attacks(square, occupied),
        Role::Rook => attacks::rook_attacks(square, occupied),
        Role::Queen => attacks::queen_attacks(square, occupied),
        Role::King => attacks::king_attacks(square),
    }
}

/// The squares from which `piece` would attack the other side's king.
#[inline(always)]
pub fn checking_squares(board: &Board, piece: Piece) -> Bitboard {
    let Some(king) = board.board().king_of(!piece.color) else { return Bitboard::EMPTY };
    attacks(king, piece.role.of(!piece.color), board.board().occupied())
}

/// The pieces, of either side, that alone stand between the king of `color` and a check.
pub fn shields(board: &Board, color: Color) -> Bitboard {
    let pieces = board.board();
    let Some(king) = pieces.king_of(color) else { return Bitboard::EMPTY };
    let straight = attacks::rook_attacks(king, Bitboard::EMPTY) & pieces.rooks_and_queens();
    let diagonal = attacks::bishop_attacks(king, Bitboard::EMPTY) & pieces.bishops_and_queens();
    let aiming = (straight | diagonal) & pieces.by_color(!color);
    let between = |slider| (attacks::between(king, slider) & pieces.occupied()).single_square();
    aiming.into_iter().filter_map(between).collect()
}

/// The move with left and right swapped. Positions that can castle are never mirrored.
pub fn mirrored(mut choice: Move) -> Move {
    match &mut choice {
        Move::Normal { from, to, .. } | Move::EnPassant { from, to } => {
            *from = from.flip_horizontal();
            *to = to.flip_horizontal();
        }
        Move::Put { to, .. } => *to = to.flip_horizontal(),
        Move::Castle { .. } => {}
    }
    choice
}
