//! How the network and the simulations grow with a run's age, which is counted in positions.
//!
//! A small network and a short search learn fastest at first, and level off soonest.

use serde::{Deserialize, Serialize};
use sparring_games::Shape;
use sparring_network::Architecture;
use sparring_selfplay::SelfPlayConfig;

use super::Config;

/// Each entry is an age, and the blocks and channels from that age on.
const NETWORKS: [(u64, (usize, usize)); 5] = [
    (1_500_000, (6, 48)),
    (4_000_000, (6, 64)),
    (12_000_000, (8, 96)),
    (35_000_000, (10, 128)),
    (120_000_000, (15, 192)),
];
/// From this age on, pointwise blocks become residual ones.
const WIDER_KERNELS: u64 = 4_000_000;
/// Each entry is an age, and the simulations from that age on.
const SIMULATIONS: [(u64, u32); 4] =
    [(600_000, 16), (2_500_000, 32), (20_000_000, 64), (80_000_000, 128)];

/// What a run may raise as it ages. It never lowers anything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrowthSettings {
    pub network: bool,
    pub simulations: bool,
    /// Whether a new run starts on a [smaller board](sparring_games::Game::smaller).
    #[serde(default)]
    pub board: bool,
}

impl GrowthSettings {
    /// The age at which a small network first grows.
    pub fn first_age(shape: &Shape) -> u64 {
        (NETWORKS[0].0 as f64 / pace(shape)) as u64
    }
}

impl Config {
    /// What the `current` network should be at `age`.
    pub(crate) fn architecture_at(
        &self,
        age: u64,
        shape: &Shape,
        current: Architecture,
    ) -> Architecture {
        let mut grown = current;
        let age = if self.growth.network { pace(shape) * age as f64 } else { 0.0 };
        if let Some((blocks, channels)) = stage(&NETWORKS, age) {
            grown.blocks = blocks.max(grown.blocks);
            grown.channels = channels.max(grown.channels);
        }
        if age >= WIDER_KERNELS as f64 {
            grown.block = grown.block.widened();
        }
        grown
    }

    pub(crate) fn selfplay_at(&self, age: u64, shape: &Shape) -> SelfPlayConfig {
        let mut grown = self.selfplay;
        let due = stage(&SIMULATIONS, pace(shape) * age as f64).filter(|_| self.growth.simulations);
        if let Some(simulations) = due.filter(|&due| due > grown.simulations) {
            grown.simulations = simulations;
            grown.root_moves = self.root_moves_for(simulations, shape);
        }
        grown
    }

    /// The number of root moves follows the simulations, unless the user has set it.
    pub(super) fn root_moves_for(&self, simulations: u32, shape: &Shape) -> usize {
        if self.chosen.contains("selfplay.root_moves") {
            return self.selfplay.root_moves;
        }
        SelfPlayConfig::new(shape, simulations).root_moves
    }
}

/// A board below 8×8 gives positions more cheaply, and they say less, so it ages more slowly.
fn pace(shape: &Shape) -> f64 {
    (shape.squares() as f64 / 64.0).min(1.0).powi(2)
}

/// Returns the last stage that a run of this `age` has reached.
fn stage<T: Copy>(stages: &[(u64, T)], age: f64) -> Option<T> {
    stages.iter().rfind(|&&(from, _)| age >= from as f64).map(|&(_, stage)| stage)
}

#[cfg(test)]
mod tests {
    use sparring_games::{Crazyhouse, Game};

    use super::*;
    use crate::{Machine, Overrides};

    #[test]
    fn crazyhouse_searches_deeper_before_it_searches_wider() {
        let settings = Config::defaults(&Crazyhouse, &Machine::new("cpu", Some(1)).unwrap(), 1);
        let search = |age| {
            let grown = settings.selfplay_at(age, &Crazyhouse.shape());
            (grown.simulations, grown.root_moves)
        };
        assert_eq!([0, 2_500_000, 20_000_000].map(search), [(16, 8), (32, 8), (64, 16)]);
    }

    #[test]
    fn root_moves_follow_the_simulations_unless_they_are_set() {
        let shape = &Crazyhouse.shape();
        let root_moves = |assignments: &str, age| {
            let assignments = assignments.split(' ').map(|it| format!("selfplay.{it}")).collect();
            let settings = Config::defaults(&Crazyhouse, &Machine::new("cpu", Some(1)).unwrap(), 1);
            let settings = settings.with_overrides(&Overrides { file: None, assignments }, shape);
            settings.unwrap().selfplay_at(age, shape).root_moves
        };
        assert_eq!(root_moves("simulations=128", 0), 16);
        assert_eq!(root_moves("simulations=6", 0), 3);
        assert_eq!(root_moves("root_moves=4 simulations=128", 0), 4);
        assert_eq!(root_moves("root_moves=4", 20_000_000), 4);
        assert_eq!(root_moves("root_moves=8", 20_000_000), 8);
    }
}
