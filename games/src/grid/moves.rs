use crate::Symmetry;

/// The four directions, in the order of the policy planes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Up,
    Right,
    Down,
    Left,
}

impl Direction {
    pub const ALL: [Self; 4] = [Self::Up, Self::Right, Self::Down, Self::Left];

    #[inline(always)]
    pub fn transform(self, symmetry: Symmetry) -> Self {
        let index = self as usize;
        let horizontal = index % 2 == 1;
        let reversed = if horizontal { symmetry.mirrors_files() } else { symmetry.mirrors_ranks() };
        Self::ALL[index ^ (2 * usize::from(reversed)) ^ usize::from(symmetry.transposes())]
    }
}

/// A move to an orthogonally adjacent square.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GridMove {
    pub(crate) from: u16,
    pub(crate) direction: Direction,
}
