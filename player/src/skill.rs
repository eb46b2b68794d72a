use rand::seq::IndexedRandom;
use sparring_games::Game;
use sparring_games::random::Random;
use sparring_search::{Line, Search};

/// From 0 to [`Skill::FULL`]. Below that a player searches less and does not always take its
/// best move, so its mistakes are ones that looked reasonable to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Skill(pub u32);

impl Skill {
    pub const FULL: Self = Self(20);

    pub fn most_simulations(self) -> u32 {
        match self.0 {
            ..4 => 0,
            level @ ..20 => 1 << (level / 2),
            _ => u32::MAX,
        }
    }

    pub fn choose<G: Game>(self, search: &mut Search<G>, random: &mut Random) -> Option<G::Move> {
        if self.0 >= Self::FULL.0 || search.proof().is_some() {
            return search.choose_move();
        }
        let sharpness = 8.0 / f64::from(Self::FULL.0 - self.0);
        let weight = |line: &Line<G::Move>| {
            let is_blunder = line.proof.is_some_and(|p| p.winner == Some(!search.mover()));
            if is_blunder {
                0.0
            } else {
                (f64::from(line.visits) + f64::from(line.prior)).powf(sharpness)
            }
        };
        let drawn = search.lines().choose_weighted(random, weight).map(|line| line.moves[0]);
        drawn.ok().or_else(|| search.best_move())
    }
}
