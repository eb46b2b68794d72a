/// The dimensions of a game, as search and network need them.
///
/// Squares count from a1 along each rank. Inputs and policy are laid out square by square: plane
/// `p` of square `s` is at `s * planes + p`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub files: usize,
    pub ranks: usize,
    /// The name of each input plane.
    pub planes: &'static [&'static str],
    /// Policy entries per square.
    pub move_planes: usize,
    /// The largest possible margin of a win. It is zero in games without margins.
    pub max_margin: u16,
    /// Self-play and matches stop a game after this many plies.
    pub max_plies: usize,
}

/// What an input plane holds, which decides how few bytes carry it to a GPU.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PlaneKind {
    /// Each square holds 0 or 1, and takes a bit.
    Binary,
    /// Every square holds the same number, so the plane takes one byte.
    Uniform,
    /// Each square holds any number, and takes a byte.
    Counts,
}

impl Shape {
    /// Whether a square has as many kinds of move as in the chess family. Such a game gets the defaults
    /// that were chosen for Crazyhouse.
    pub fn has_many_move_types(&self) -> bool {
        self.move_planes > 16
    }

    pub fn squares(&self) -> usize {
        self.files * self.ranks
    }

    /// Bytes in one encoded position.
    pub fn input_len(&self) -> usize {
        self.squares() * self.planes.len()
    }

    pub fn actions(&self) -> usize {
        self.squares() * self.move_planes
    }

    /// The margin for which the network outputs 1: `√squares`, so that its output is alike on every board.
    pub fn margin_unit(&self) -> f32 {
        if self.max_margin == 0 { 0.0 } else { (self.squares() as f32).sqrt() }
    }
}
