use std::array::from_fn;
use std::ops::{BitAnd, BitOr, Shl, Shr, Sub};

/// A set of squares on a board of up to `64 * WORDS`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bitboard<const WORDS: usize>(pub [u64; WORDS]);

impl<const WORDS: usize> Bitboard<WORDS> {
    pub const EMPTY: Self = Self([0; WORDS]);

    #[inline(always)]
    pub fn only(square: usize) -> Self {
        Self(from_fn(|word| u64::from(word == square / 64) << (square % 64)))
    }

    pub fn is_empty(self) -> bool {
        self.0.into_iter().fold(0, |any, word| any | word) == 0
    }

    pub fn contains(self, square: usize) -> bool {
        !(self & Self::only(square)).is_empty()
    }

    pub fn len(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The squares in rising order.
    pub fn squares(self) -> impl Iterator<Item = usize> {
        Squares(self.0)
    }
}

struct Squares<const WORDS: usize>([u64; WORDS]);

impl<const WORDS: usize> Iterator for Squares<WORDS> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let (index, word) = self.0.iter_mut().enumerate().find(|(_, word)| **word != 0)?;
        let square = index * 64 + word.trailing_zeros() as usize;
        *word &= *word - 1;
        Some(square)
    }

    /// Unlike `next`, this keeps each word in a register, so `for_each` is faster than a `for` loop.
    #[inline(always)]
    fn fold<T, F: FnMut(T, usize) -> T>(self, mut folded: T, mut add: F) -> T {
        for (index, mut word) in self.0.into_iter().enumerate() {
            while word != 0 {
                folded = add(folded, index * 64 + word.trailing_zeros() as usize);
                word &= word - 1;
            }
        }
        folded
    }
}

impl<const WORDS: usize> FromIterator<usize> for Bitboard<WORDS> {
    fn from_iter<I: IntoIterator<Item = usize>>(squares: I) -> Self {
        squares.into_iter().fold(Self::EMPTY, |set, square| set | Self::only(square))
    }
}

impl<const WORDS: usize> BitAnd for Bitboard<WORDS> {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl<const WORDS: usize> BitOr for Bitboard<WORDS> {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] | other.0[word]))
    }
}

/// Set difference.
impl<const WORDS: usize> Sub for Bitboard<WORDS> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(from_fn(|word| self.0[word] & !other.0[word]))
    }
}

/// Shifts by 1 to 63 squares.
impl<const WORDS: usize> Shl<usize> for Bitboard<WORDS> {
    type Output = Self;

    fn shl(self, by: usize) -> Self {
        let carry = |word: usize| if word > 0 { self.0[word - 1] >> (64 - by) } else { 0 };
        Self(from_fn(|word| (self.0[word] << by) | carry(word)))
    }
}

/// Shifts by 1 to 63 squares.
impl<const WORDS: usize> Shr<usize> for Bitboard<WORDS> {
    type Output = Self;

    fn shr(self, by: usize) -> Self {
        let carry = |word: usize| self.0.get(word + 1).map_or(0, |next| next << (64 - by));
        Self(from_fn(|word| (self.0[word] >> by) | carry(word)))
    }
}
