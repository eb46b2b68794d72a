//! Randomness that depends on a seed and a purpose alone, so that none of it needs saving.

use std::hash::{BuildHasher, RandomState};

use rand::SeedableRng;
use rand::seq::IndexedRandom;

use crate::Game;

/// A generator whose output is the same on every platform.
pub type Random = rand_xoshiro::Xoshiro256PlusPlus;

/// The generator for one use of `seed`, such as `("move", [game, ply])`.
pub fn stream(seed: u64, purpose: &str, indices: &[u64]) -> Random {
    let parts = purpose.bytes().map(u64::from).chain(indices.iter().copied());
    Random::seed_from_u64(parts.fold(scramble(seed), |state, part| scramble(state ^ part)))
}

/// Returns a different, unpredictable seed at each call.
pub fn fresh_seed() -> u64 {
    RandomState::new().hash_one(())
}

/// SplitMix64's bijection: neighbouring inputs give unrelated outputs.
pub(crate) const fn scramble(input: u64) -> u64 {
    let x = input.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ (x >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ (x >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ (x >> 31)
}

/// Plays up to `plies` random moves and returns them, stopping short of the game's end.
pub fn play_random_moves<G: Game>(
    game: &G,
    state: &mut G::State,
    plies: usize,
    random: &mut Random,
) -> Vec<G::Move> {
    let mut played = Vec::new();
    while played.len() < plies {
        let Some(&choice) = game.moves(state).choose(random) else { break };
        let next = game.after(state, choice);
        if game.ending(&next).is_some() {
            break;
        }
        *state = next;
        played.push(choice);
    }
    played
}
