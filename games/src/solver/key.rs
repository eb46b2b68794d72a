use crate::random::scramble;

/// Stands for a position in the solver's tables, as two independent hashes of 64 bits.
///
/// The hash alone serves the brief searches of play and self-play, which may leave the check at 0. A search
/// whose result is reported compares both. With 10¹⁰ positions that are looked up 10¹⁴ times, the chance of
/// any false match is then below 10⁻¹⁴.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Key {
    pub hash: u64,
    pub check: u64,
}

impl Key {
    /// Works out each half by `hash`, which must mix in the salt that it is given.
    pub(crate) fn from_salts(hash: impl Fn(u64) -> u64) -> Self {
        Self { hash: hash(0), check: hash(CHECK_SALT) }
    }

    /// The key of two independent parts together, in either order.
    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            hash: self.hash.wrapping_add(other.hash),
            check: self.check.wrapping_add(other.check),
        }
    }

    /// Mixes two keys into one that says nothing of either.
    pub(crate) fn mixed_with(self, other: Self) -> Self {
        Self { hash: scramble(self.hash ^ other.hash), check: scramble(self.check ^ other.check) }
    }
}

/// Makes a check differ from the hash that the same formula gives.
pub(crate) const CHECK_SALT: u64 = scramble(u64::MAX);
