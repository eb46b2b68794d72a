//! Policy indices. A move is filed under the square it reaches, as the mover sees the board, and
//! the piece that gets there, because those two decide most of its worth.

use std::array::from_fn;
use std::sync::LazyLock;

use shakmaty::{Color, File, Move, Role, Square};

// The first plane of each kind of move.
const PAWN: u16 = 0;
const KNIGHT: u16 = 3;
const BISHOP: u16 = 11;
const ROOK: u16 = 15;
const QUEEN: u16 = 19;
const KING: u16 = 27;
const UNDERPROMOTIONS: u16 = 28;
const DROPS: u16 = 37;
pub const PLANES: u16 = 42;

/// Each direction as the files and ranks that it moves, clockwise from straight ahead.
const LINES: [(i32, i32); 8] =
    [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)];
const JUMPS: [(i32, i32); 8] =
    [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)];

/// The [`travel_plane`] of each role, origin and destination.
static TRAVEL_PLANES: LazyLock<[[[u8; 64]; 64]; 6]> = LazyLock::new(|| {
    Role::ALL.map(|role| {
        from_fn(|from| from_fn(|to| travel_plane(role, Square::ALL[from], Square::ALL[to]) as u8))
    })
});

#[inline]
pub fn action(mover: Color, choice: Move) -> u16 {
    let seen = |square: Square| mover.fold_wb(square, square.flip_vertical());
    let (to, plane) = match choice {
        Move::Put { role, to } => (to, DROPS + role as u16 - Role::Pawn as u16),
        Move::Normal { from, to, promotion: Some(role), .. } if role != Role::Queen => {
            let sideways = travel_plane(Role::Pawn, from, to);
            (to, UNDERPROMOTIONS + 3 * (role as u16 - Role::Knight as u16) + sideways)
        }
        Move::Normal { from, to, .. } | Move::EnPassant { from, to } => {
            let by_squares = &TRAVEL_PLANES[choice.role() as usize - 1];
            (to, by_squares[seen(from) as usize][seen(to) as usize].into())
        }
        Move::Castle { king, rook } => {
            let to = Square::from_coords(if rook > king { File::G } else { File::C }, king.rank());
            // In Chess960 a plain step may reach the same square, but never that of the king's own rook.
            (if king.distance(to) == 1 { rook } else { to }, KING)
        }
    };
    seen(to) as u16 * PLANES + plane
}

/// The direction tells apart two pieces of one kind that reach the same square.
fn travel_plane(role: Role, from: Square, to: Square) -> u16 {
    let files = to.file() - from.file();
    let ranks = to.rank() - from.rank();
    let index = |among: [(i32, i32); 8], offset| {
        among.iter().position(|&known| known == offset).unwrap_or(0) as u16
    };
    let line = || index(LINES, (files.signum(), ranks.signum()));
    match role {
        Role::Pawn => PAWN + (files + 1) as u16,
        Role::Knight => KNIGHT + index(JUMPS, (files, ranks)),
        Role::Bishop => BISHOP + line() / 2,
        Role::Rook => ROOK + line() / 2,
        Role::Queen => QUEEN + line(),
        Role::King => KING,
    }
}
