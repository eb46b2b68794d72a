//! How the network and the simulations grow with a run's age, which is counted in positions.
//!
//! A small network and a short search learn fastest at first, and level off soonest.

use std::iter::successors;

use serde::{Deserialize, Serialize};
use sparring_games::Shape;
use sparring_network::Architecture;
use sparring_selfplay::SelfPlayConfig;

use super::Config;
use super::defaults::Kind;

/// The rules, the search and the solver take about as long for a simulation as this many weights do.
pub(crate) const WEIGHTS_OF_SEARCH: usize = 75_000;
/// A network grows deeper while it has more channels than this for each block, and otherwise wider.
const CHANNELS_PER_BLOCK: usize = 12;
/// From this width on, pointwise blocks become residual ones.
const WIDER_KERNELS: usize = 64;
/// The simulations first rise at this age, and then double whenever the run is eight times as old.
const AGE_OF_FIRST_RISE: f64 = 600_000.0;
const MOST_SIMULATIONS: u32 = 1024;

/// What a run may raise as it ages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GrowthSettings {
    pub network: bool,
    pub simulations: bool,
    /// Whether a new run starts on a [smaller board](sparring_games::Game::smaller).
    #[serde(default)]
    pub board: bool,
}

impl GrowthSettings {
    /// The age from which a network with this many `weights` may grow.
    ///
    /// A larger network catches up after some 15 positions for each weight. That is enough in a placement game, where
    /// search is worth little. In other games the smaller one stays ahead for far longer, by its speed.
    pub fn due_age(weights: usize, shape: &Shape) -> u64 {
        let positions_per_weight = if Kind::of(shape) == Kind::Placement { 15 } else { 100 };
        positions_per_weight * weights as u64
    }
}

/// Whether `network` takes most of a simulation's time. One that takes less gains many weights for little speed,
/// and so need not level off before it grows.
pub(crate) fn growth_costs_speed(network: Architecture) -> bool {
    network.size() > WEIGHTS_OF_SEARCH
}

/// Returns the next larger network, of up to about twice the weights, or `None` if that would pass the limits.
pub(crate) fn next_size(network: Architecture) -> Option<Architecture> {
    let Architecture { blocks, channels, block, .. } = network;
    let larger = if channels >= WIDER_KERNELS && block.widened() != block {
        Architecture { block: block.widened(), ..network }
    } else if channels > CHANNELS_PER_BLOCK * blocks {
        Architecture { blocks: blocks + blocks.div_ceil(2), ..network }
    } else {
        // Vector instructions work best on multiples of 16 channels, and a GPU on those of 32.
        let unit = if channels < 96 { 16 } else { 32 };
        Architecture { channels: (channels + 1).next_multiple_of(unit), ..network }
    };
    larger.check_limits().is_ok().then_some(larger)
}

impl Config {
    pub(crate) fn selfplay_at(&self, age: u64, shape: &Shape) -> SelfPlayConfig {
        let mut grown = self.selfplay;
        let due = simulations_at(age, shape).filter(|_| self.growth.simulations);
        if let Some(simulations) = due.filter(|&due| due > grown.simulations) {
            grown.simulations = simulations;
            grown.root_moves = self.root_moves_for(simulations, shape);
        }
        grown
    }

    /// How often a position that is played at this `age` is learned from.
    ///
    /// A placement game's simulations rise so far that training would get hardly any of the time. So its samples rise
    /// with the cube root of that, unless the user has set them.
    pub(crate) fn samples_at(&self, age: u64, shape: &Shape) -> f64 {
        let samples = self.training.samples_per_position;
        let is_chosen = self.chosen.contains("training.samples_per_position");
        if is_chosen || Kind::of(shape) != Kind::Placement {
            return samples;
        }
        let simulations = self.selfplay_at(age, shape).simulations;
        samples * (f64::from(simulations) / f64::from(self.selfplay.simulations)).cbrt()
    }

    /// The number of root moves follows the simulations, unless the user has set it.
    pub(super) fn root_moves_for(&self, simulations: u32, shape: &Shape) -> usize {
        if self.chosen.contains("selfplay.root_moves") {
            return self.selfplay.root_moves;
        }
        SelfPlayConfig::new(shape, simulations).root_moves
    }
}

/// A board below 8×8 gives positions more cheaply, and they say less, so its simulations rise later.
fn pace(shape: &Shape) -> f64 {
    (shape.squares() as f64 / 64.0).min(1.0).powi(2)
}

/// A placement game learns its value from results, which by this age a short search spoils with its mistakes.
fn simulations_of_first_rise(shape: &Shape) -> u32 {
    if Kind::of(shape) == Kind::Placement { 64 } else { 16 }
}

/// The fewest simulations for a run of this `age`, unless it is too young to have any.
fn simulations_at(age: u64, shape: &Shape) -> Option<u32> {
    let age = pace(shape) * age as f64;
    let first_rise = (AGE_OF_FIRST_RISE, simulations_of_first_rise(shape));
    let rises = successors(Some(first_rise), |&(from, simulations)| {
        (simulations < MOST_SIMULATIONS).then_some((8.0 * from, 2 * simulations))
    });
    rises.take_while(|&(from, _)| age >= from).last().map(|(_, simulations)| simulations)
}

#[cfg(test)]
mod tests {
    use sparring_games::{ConnectFour, Crazyhouse, Game};

    use super::*;
    use crate::{Machine, Overrides};

    #[test]
    fn a_network_grows_in_small_steps_to_the_limits() {
        let first =
            Config::defaults(&Crazyhouse, &Machine::new("cpu", Some(1)).unwrap(), 1).network;
        let sizes: Vec<_> = successors(Some(first), |&size| next_size(size)).collect();
        for pair in sizes.windows(2) {
            pair[0].check_grows_into(&pair[1]).unwrap();
            let ratio = pair[1].size() as f64 / pair[0].size() as f64;
            assert!((1.1..2.25).contains(&ratio), "{} to {}", pair[0], pair[1]);
        }
        assert_eq!(sizes.last().unwrap().channels, Architecture::MAX_CHANNELS);
    }

    #[test]
    fn crazyhouse_searches_deeper_before_it_searches_wider() {
        let settings = Config::defaults(&Crazyhouse, &Machine::new("cpu", Some(1)).unwrap(), 1);
        let search = |age| {
            let grown = settings.selfplay_at(age, &Crazyhouse.shape());
            (grown.simulations, grown.root_moves)
        };
        assert_eq!(
            [4_799_999, 4_800_000, 38_400_000, u64::MAX].map(search),
            [(16, 8), (32, 8), (64, 16), (1024, 16)]
        );
    }

    #[test]
    fn a_placement_game_goes_from_a_short_search_to_a_long_one_at_once() {
        let game = ConnectFour::default();
        let settings = Config::defaults(&game, &Machine::new("cpu", Some(1)).unwrap(), 1);
        let simulations = |age| settings.selfplay_at(age, &game.shape()).simulations;
        assert_eq!([1_390_000, 1_400_000, 11_200_000].map(simulations), [8, 64, 128]);
    }

    #[test]
    fn samples_rise_with_the_simulations_only_in_a_placement_game_and_unless_they_are_set() {
        let machine = Machine::new("cpu", Some(1)).unwrap();
        let game = ConnectFour::default();
        let shape = &game.shape();
        let defaults = Config::defaults(&game, &machine, 1);
        assert_eq!([0, 1_400_000].map(|age| defaults.samples_at(age, shape)), [3.0, 6.0]);

        let assignments = vec!["training.samples_per_position=3".into()];
        let chosen = defaults.with_overrides(&Overrides { file: None, assignments }, shape);
        assert_eq!(chosen.unwrap().samples_at(1_400_000, shape), 3.0);

        let crazyhouse = Config::defaults(&Crazyhouse, &machine, 1);
        assert_eq!(crazyhouse.samples_at(u64::MAX, &Crazyhouse.shape()), 2.0);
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
        assert_eq!(root_moves("root_moves=4", 40_000_000), 4);
        assert_eq!(root_moves("root_moves=8", 40_000_000), 8);
    }
}
