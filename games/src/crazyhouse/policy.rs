//! Policy indices. A move is filed under the square it reaches, as the mover sees the board,
//! because what stands on and around that square decides most of its worth.

use shakmaty::{Color, File, Move, Role, Square};

const KNIGHT_JUMPS: u16 = 56;
const UNDERPROMOTIONS: u16 = 64;
const DROPS: u16 = 73;
pub const PLANES: u16 = 78;

/// (files, ranks) moved, clockwise from straight ahead.
const LINES: [(i32, i32); 8] =
    [(0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1)];
const JUMPS: [(i32, i32); 8] =
    [(1, 2), (2, 1), (2, -1), (1, -2), (-1, -2), (-2, -1), (-2, 1), (-1, 2)];

pub fn action(mover: Color, choice: Move) -> u16 {
    let seen = |square: Square| mover.fold_wb(square, square.flip_vertical());
    let (to, plane) = match choice {
        Move::Put { role, to } => (to, DROPS + role as u16 - Role::Pawn as u16),
        Move::Normal { from, to, promotion: Some(role), .. } if role != Role::Queen => {
            let sideways = (to.file() - from.file() + 1) as u16;
            (to, UNDERPROMOTIONS + 3 * (role as u16 - Role::Knight as u16) + sideways)
        }
        Move::Normal { from, to, .. } | Move::EnPassant { from, to } => {
            (to, travel_plane(seen(from), seen(to)))
        }
        Move::Castle { king, rook } => {
            let to = Square::from_coords(if rook > king { File::G } else { File::C }, king.rank());
            (to, travel_plane(seen(king), seen(to)))
        }
    };
    seen(to) as u16 * PLANES + plane
}

fn travel_plane(from: Square, to: Square) -> u16 {
    let (files, ranks) = (to.file() - from.file(), to.rank() - from.rank());
    let index = |among: [(i32, i32); 8], offset| among.iter().position(|&known| known == offset);
    if let Some(jump) = index(JUMPS, (files, ranks)) {
        return KNIGHT_JUMPS + jump as u16;
    }
    let line = index(LINES, (files.signum(), ranks.signum())).unwrap_or(0);
    line as u16 * 7 + from.distance(to) as u16 - 1
}
