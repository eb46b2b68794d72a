//! The settings of a new run, sized to the game and the machine. `docs/methods.md` has the reasons.

use sparring_backend::TrainingSettings;
use sparring_cluster::StoreSettings;
use sparring_games::Shape;
use sparring_network::{Architecture, BlockType};

use super::{Config, GrowthSettings, ReplaySettings, RunSettings, VERSION};
use crate::Environment;
use crate::machine::{Machine, memory_limit};
use crate::replay::BYTES_PER_POSITION;

const GPU_BATCH: usize = 1024;
const BATCH_PER_THREAD: usize = 64;
const LARGE_BOARD: usize = 64;
const REPLAY_MEMORY_SHARE: f64 = 0.25;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Hardware {
    Cpu,
    Gpu,
}

/// The kinds of game that have defaults of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// A small board on which a move is a square, as in Connect Four. Its value is learned from results, so
    /// a CPU searches little and plays more games.
    Placement,
    SmallBoard,
    /// Here too the value takes many games to learn, and each is long.
    LargeBoard,
    /// A game with many types of move, such as Crazyhouse.
    Pieces,
}

impl Kind {
    pub(super) fn of(shape: &Shape) -> Self {
        if shape.has_many_move_types() {
            Self::Pieces
        } else if shape.squares() >= LARGE_BOARD {
            Self::LargeBoard
        } else if shape.move_planes == 1 {
            Self::Placement
        } else {
            Self::SmallBoard
        }
    }
}

impl Hardware {
    fn network(self, shape: &Shape) -> Architecture {
        let (blocks, channels) = match (self, Kind::of(shape)) {
            (Self::Cpu, Kind::Pieces | Kind::LargeBoard) => (3, 32),
            (Self::Cpu, Kind::Placement | Kind::SmallBoard) => (6, 32),
            (Self::Gpu, Kind::Pieces) => (10, 128),
            (Self::Gpu, _) if shape.squares() <= 36 => (6, 64),
            (Self::Gpu, _) => (8, 96),
        };
        let mut architecture = Architecture::new(shape, blocks, channels);
        architecture.soft_policy_head = true;
        // The planes of such a game already tell a square what bears on it from afar.
        if self != Self::Gpu && shape.has_many_move_types() {
            architecture.stem_kernel = 1;
            architecture.block = BlockType::Pointwise;
        }
        architecture
    }

    /// The slower the network, the more the solver can do in the time of one evaluation.
    fn selfplay(self, shape: &Shape) -> sparring_selfplay::SelfPlayConfig {
        let (simulations, solver_budget) = match (self, Kind::of(shape)) {
            (Self::Cpu, Kind::Placement) => (8, 48),
            (Self::Cpu, Kind::SmallBoard) => (16, 48),
            (Self::Cpu, Kind::LargeBoard) => (8, 128),
            (Self::Cpu, Kind::Pieces) => (16, 25),
            (Self::Gpu, Kind::Pieces) => (32, 12),
            (Self::Gpu, _) => (32, 32),
        };
        let mut config = sparring_selfplay::SelfPlayConfig::new(shape, simulations);
        config.parameters.solver_budget = Some(solver_budget);
        if shape.has_many_move_types() {
            // Among so many moves, a policy that grows sharp stops trying the ones that it has wrong.
            config.parameters.policy_temperature = 1.4;
            config.parameters.temperature = 0.6;
            config.proved_share = 0.1;
        }
        config
    }

    /// The largest window is about what a week of training reaches, or less if memory is short.
    fn replay(self) -> ReplaySettings {
        let (min_window, wanted) =
            if self == Self::Gpu { (100_000, 32_000_000) } else { (20_000, 8_000_000) };
        let affordable = memory_limit()
            .map_or(wanted, |bytes| (REPLAY_MEMORY_SHARE * bytes) as usize / BYTES_PER_POSITION);
        ReplaySettings { min_window, max_window: wanted.min(affordable) }
    }

    fn training(self, shape: &Shape, threads: usize) -> TrainingSettings {
        let mut training =
            TrainingSettings { batch: self.training_batch(threads), ..TrainingSettings::default() };
        if shape.squares() >= LARGE_BOARD {
            training.value_weight = 6.0;
        }
        match (self, Kind::of(shape)) {
            (Self::Cpu, Kind::Placement) => {
                training.learning_rate = 0.015;
                training.value_weight = 4.0;
                training.td_lambda = 0.95;
            }
            (Self::Cpu, Kind::LargeBoard) => training.samples_per_position = 2.0,
            (Self::Cpu, Kind::Pieces) => {
                training.samples_per_position = 2.0;
                training.value_weight = 16.0;
                training.move_value_weight = 4.0;
            }
            (Self::Cpu, Kind::SmallBoard) => {}
            (Self::Gpu, _) => training.decay_steps = 1500,
        }
        training
    }

    /// Small batches learn more from each position, until the fixed cost of a pass outweighs that.
    fn training_batch(self, threads: usize) -> usize {
        match self {
            Self::Cpu => (BATCH_PER_THREAD * threads.max(2)).min(GPU_BATCH),
            Self::Gpu => GPU_BATCH,
        }
    }
}

impl Config {
    /// The settings that a new run of `game` gets on `machine`.
    pub fn defaults(game: &dyn Environment, machine: &Machine, seed: u64) -> Self {
        let hardware = if machine.has_gpu() { Hardware::Gpu } else { Hardware::Cpu };
        Self::defaults_on(game, hardware, machine.threads, seed)
    }

    /// The defaults on every kind of machine, as far as they differ.
    pub(super) fn all_defaults(game: &dyn Environment) -> impl Iterator<Item = Self> {
        let cpus = (2..=GPU_BATCH / BATCH_PER_THREAD).map(|threads| (Hardware::Cpu, threads));
        cpus.chain([(Hardware::Gpu, 1)])
            .map(move |(hardware, threads)| Self::defaults_on(game, hardware, threads, 0))
    }

    fn defaults_on(game: &dyn Environment, hardware: Hardware, threads: usize, seed: u64) -> Self {
        let shape = game.shape();
        Self {
            version: VERSION,
            game: game.name(),
            seed,
            start: "standard".into(),
            data: String::new(),
            network: hardware.network(&shape),
            selfplay: hardware.selfplay(&shape),
            training: hardware.training(&shape, threads),
            replay: hardware.replay(),
            growth: GrowthSettings { network: true, simulations: true, board: true },
            run: RunSettings {
                batch: 0,
                precision: "auto".into(),
                save_seconds: 30.0,
                rating_share: 0.04,
                opponent: String::new(),
                puzzles: String::new(),
            },
            store: StoreSettings::default(),
            chosen: Default::default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use sparring_games::with_game;

    use super::*;

    #[test]
    fn each_built_in_game_has_the_defaults_that_were_measured_on_its_kind() {
        for (name, kind) in [
            ("connect-four", Kind::Placement),
            ("clobber", Kind::SmallBoard),
            ("san-jego", Kind::SmallBoard),
            ("clobber:10x10", Kind::LargeBoard),
            ("crazyhouse", Kind::Pieces),
        ] {
            assert_eq!(with_game!(name.parse().unwrap(), game => Kind::of(&game.shape())), kind);
        }
    }
}
