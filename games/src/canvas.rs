//! Lets a game describe its input planes once, as bitboards, and have them written plain or packed.

use crate::Packing;
use crate::grid::Bitboard;

/// One position's planes, which are zero at first. There is a method for each [`PlaneKind`](crate::PlaneKind).
pub(crate) trait Canvas {
    /// Sets the uniform planes, before any other. `values` has an entry for every plane, and 0 for the others.
    fn fill(&mut self, values: &[u8]);

    /// Sets `squares` to 1 in a binary plane.
    fn mark<const WORDS: usize>(&mut self, plane: usize, squares: Bitboard<WORDS>);

    /// Adds 1 on `squares` in a plane of counts, on a board of 64 squares.
    fn count(&mut self, plane: usize, squares: Bitboard<1>);
}

/// A byte for each plane of each square, as [`Game::encode`](crate::Game::encode) writes them.
pub(crate) struct Plain<'a> {
    pub planes: usize,
    pub bytes: &'a mut [u8],
}

impl Canvas for Plain<'_> {
    #[inline(always)]
    fn fill(&mut self, values: &[u8]) {
        self.bytes.chunks_exact_mut(self.planes).for_each(|square| square.copy_from_slice(values));
    }

    #[inline(always)]
    fn mark<const WORDS: usize>(&mut self, plane: usize, squares: Bitboard<WORDS>) {
        squares.squares().for_each(|square| self.bytes[square * self.planes + plane] = 1);
    }

    #[inline(always)]
    fn count(&mut self, plane: usize, squares: Bitboard<1>) {
        squares.squares().for_each(|square| self.bytes[square * self.planes + plane] += 1);
    }
}

pub(crate) struct Packed<'a> {
    pub packing: &'a Packing,
    pub bytes: &'a mut [u8],
}

/// For each byte, the word that has the byte's eight bits in its eight bytes.
static SPREAD: [u64; 256] = {
    let mut words = [0; 256];
    let mut byte = 1;
    while byte < words.len() {
        words[byte] = words[byte / 2] << 8 | (byte % 2) as u64;
        byte += 1;
    }
    words
};

impl Packed<'_> {
    #[inline(always)]
    fn plane(&mut self, plane: usize) -> &mut [u8] {
        &mut self.bytes[self.packing.start_of(plane)..self.packing.start_of(plane + 1)]
    }
}

impl Canvas for Packed<'_> {
    #[inline(always)]
    fn fill(&mut self, values: &[u8]) {
        for &plane in self.packing.uniform_planes() {
            self.bytes[self.packing.start_of(plane)] = values[plane];
        }
    }

    #[inline(always)]
    fn mark<const WORDS: usize>(&mut self, plane: usize, squares: Bitboard<WORDS>) {
        let (words, rest) = self.plane(plane).as_chunks_mut::<8>();
        for (word, bits) in words.iter_mut().zip(squares.0) {
            *word = (u64::from_le_bytes(*word) | bits).to_le_bytes();
        }
        if let Some(bits) = squares.0.get(words.len()) {
            rest.iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, bits)| *byte |= bits);
        }
    }

    #[inline(always)]
    fn count(&mut self, plane: usize, Bitboard([squares]): Bitboard<1>) {
        // One addition counts on the eight squares of a rank.
        let ranks = &mut self.plane(plane).as_chunks_mut::<8>().0[..8];
        for (rank, bits) in ranks.iter_mut().zip(squares.to_le_bytes()) {
            *rank = (u64::from_le_bytes(*rank) + SPREAD[usize::from(bits)]).to_le_bytes();
        }
    }
}
