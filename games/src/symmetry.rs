/// A way to turn or mirror a board: mirror the files, mirror the ranks, then swap the two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symmetry(u8);

impl Symmetry {
    pub const IDENTITY: Self = Self(0);
    pub(crate) const ALL: &[Self] =
        &[Self(0), Self(1), Self(2), Self(3), Self(4), Self(5), Self(6), Self(7)];

    /// The identity and the mirror that swaps left and right.
    pub fn left_right() -> &'static [Self] {
        &Self::ALL[..2]
    }

    /// The eight symmetries of a square board, or the four of any other.
    pub fn of_board(files: usize, ranks: usize) -> &'static [Self] {
        &Self::ALL[..if files == ranks { 8 } else { 4 }]
    }

    /// Where `square` lands.
    pub fn apply(self, square: usize, files: usize, ranks: usize) -> usize {
        let file = square % files;
        let rank = square / files;
        let file = if self.mirrors_files() { files - 1 - file } else { file };
        let rank = if self.mirrors_ranks() { ranks - 1 - rank } else { rank };
        if self.transposes() { file * files + rank } else { rank * files + file }
    }

    /// The symmetry that undoes this one.
    pub fn inverse(self) -> Self {
        let is_quarter_turn = self.transposes() && self.mirrors_files() != self.mirrors_ranks();
        if is_quarter_turn { Self(self.0 ^ 3) } else { self }
    }

    /// The symmetry that does this one and then `next`.
    pub fn then(self, next: Self) -> Self {
        // Once files and ranks have been swapped, a mirror of the one acts on the other.
        let swaps_mirrors = self.transposes() && next.mirrors_files() != next.mirrors_ranks();
        Self(self.0 ^ next.0 ^ if swaps_mirrors { 3 } else { 0 })
    }

    /// A number below 8, for tables.
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub(crate) fn mirrors_files(self) -> bool {
        self.0 & 1 != 0
    }

    pub(crate) fn mirrors_ranks(self) -> bool {
        self.0 & 2 != 0
    }

    pub(crate) fn transposes(self) -> bool {
        self.0 & 4 != 0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn two_symmetries_in_a_row_are_one() {
        for (&first, &second) in
            Symmetry::ALL.iter().flat_map(|a| Symmetry::ALL.iter().map(move |b| (a, b)))
        {
            let one_by_one = second.apply(first.apply(1, 4, 4), 4, 4);
            assert_eq!(first.then(second).apply(1, 4, 4), one_by_one);
        }
    }
}
