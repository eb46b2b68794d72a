//! A position as a few bytes, seen by the side to move.

use sparring_games::{Diagram, Piece, Side};

use crate::Variant;

/// The roles, in Fairy-Stockfish's order. A Clobber stone counts as the first.
const ROLES: &str = "pnbrqk";
pub const KING: usize = 5;
/// Each side has a pocket for every role but the king.
pub const POCKETS: usize = 2 * KING;
/// The engine's features count up to this many pieces in one pocket.
pub const POCKET_SIZE: usize = 16;

/// A kind of piece, numbered `2 × role`, and one more if it is the opponent's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kind(pub usize);

impl Kind {
    fn of(piece: &Piece, mover: Side) -> Self {
        let role = ROLES.find(piece.role).expect("these games have no other pieces");
        Self(2 * role + usize::from(piece.side != mover))
    }

    pub fn role(self) -> usize {
        self.0 / 2
    }

    pub fn is_opposing(self) -> bool {
        self.0 % 2 == 1
    }

    /// Returns the same piece as the other side sees it.
    pub fn swapped(self) -> Self {
        Self(self.0 ^ 1)
    }
}

/// The bytes are the squares from a1 along each rank, as 0 or one more than a [`Kind`], and then the
/// number of pieces in each pocket. With Black to move, the ranks are reversed.
#[derive(Clone, Copy, Debug)]
pub struct Board<'a> {
    pub variant: Variant,
    pub bytes: &'a [u8],
}

impl Board<'_> {
    pub fn size_in_bytes(variant: Variant) -> usize {
        variant.squares() + if variant == Variant::Crazyhouse { POCKETS } else { 0 }
    }

    /// Appends the bytes of the position that `diagram` shows.
    pub fn encode(variant: Variant, diagram: &Diagram, bytes: &mut Vec<u8>) {
        let Diagram { files, ranks, squares, pockets, mover } = diagram;
        let code = |piece: &Option<Piece>| piece.map_or(0, |it| Kind::of(&it, *mover).0 as u8 + 1);
        let start = bytes.len();
        for seen in 0..*ranks {
            let rank = if *mover == Side::White { seen } else { ranks - 1 - seen };
            bytes.extend(squares[rank * files..][..*files].iter().map(code));
        }
        bytes.resize(start + Self::size_in_bytes(variant), 0);
        for piece in pockets {
            bytes[start + squares.len() + Kind::of(piece, *mover).0] = piece.count as u8;
        }
    }

    /// Whether every byte is in its range, which is all that the other methods rely on.
    pub fn is_valid(self) -> bool {
        let roles = if self.variant == Variant::Crazyhouse { ROLES.len() } else { 1 };
        let (squares, pockets) = self.bytes.split_at(self.variant.squares());
        let highest = |bytes: &[u8]| usize::from(bytes.iter().copied().fold(0, u8::max));
        highest(squares) <= 2 * roles && highest(pockets) <= POCKET_SIZE
    }

    /// Yields each piece on the board, after its square.
    pub fn pieces(self) -> impl Iterator<Item = (usize, Kind)> {
        // A bitboard spares a branch on each square, which a processor cannot predict.
        let squares = self.bytes[..self.variant.squares()].iter().rev();
        let mut occupied = squares.fold(0, |bits, &code| bits << 1 | u128::from(code != 0));
        std::iter::from_fn(move || {
            let square = occupied.trailing_zeros() as usize;
            occupied &= occupied.checked_sub(1)?;
            Some((square, Kind(usize::from(self.bytes[square]) - 1)))
        })
    }

    /// Yields each kind of piece that can be in hand, with its number.
    pub fn pockets(self) -> impl Iterator<Item = (Kind, usize)> {
        let pockets = self.bytes[self.variant.squares()..].iter().enumerate();
        pockets.map(|(kind, &count)| (Kind(kind), count.into()))
    }
}
