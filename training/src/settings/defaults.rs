//! The settings of a new run, sized to the game and the machine. `docs/methods.md` has the reasons.

use sparring_cluster::StoreSettings;
use sparring_games::{Game, Shape};
use sparring_network::{Architecture, BlockType};

use super::{
    Config, GrowthSettings, NetworkSettings, ReplaySettings, RunSettings, TrainingSettings, VERSION,
};
use crate::machine::{Hardware, Machine, memory_limit};
use crate::replay::BYTES_PER_POSITION;

pub const SOFT_POLICY_WEIGHT: f64 = 3.0;
const GPU_BATCH: usize = 1024;
const BATCH_PER_THREAD: usize = 64;
const LARGE_BOARD: usize = 64;
const REPLAY_MEMORY_SHARE: f64 = 0.25;

impl Hardware {
    /// Whether a run starts with fewer simulations and samples. On a large board the value is
    /// learned from many games, of which a CPU plays few.
    fn starts_light(self, shape: &Shape) -> bool {
        self != Self::Gpu && !shape.is_rich() && shape.squares() >= LARGE_BOARD
    }

    fn network(self, shape: &Shape) -> NetworkSettings {
        let (blocks, channels) = match (self, shape.is_rich(), shape.squares()) {
            (Self::Cpu, false, _) => (6, 32),
            (Self::Cpu, true, _) => (3, 48),
            (Self::Gpu, false, ..=36) => (6, 64),
            (Self::Gpu, false, _) => (8, 96),
            (Self::Gpu, true, _) => (10, 128),
        };
        let mut architecture = Architecture::new(shape, blocks, channels);
        architecture.soft_policy_head = true;
        // Rich planes already tell a square what bears on it from afar.
        if self != Self::Gpu && shape.is_rich() {
            (architecture.stem_kernel, architecture.block) = (1, BlockType::Pointwise);
        }
        architecture.into()
    }

    /// The slower the network, the more the solver can do in the time of one evaluation.
    fn selfplay(self, shape: &Shape) -> sparring_selfplay::SelfPlayConfig {
        let (simulations, solver_budget) = match (self, shape.is_rich()) {
            _ if self.starts_light(shape) => (8, 128),
            (Self::Cpu, false) => (16, 48),
            (Self::Cpu, true) => (16, 25),
            (Self::Gpu, false) => (32, 32),
            (Self::Gpu, true) => (32, 12),
        };
        let mut config = sparring_selfplay::SelfPlayConfig::new(shape, simulations);
        config.parameters.solver_budget = Some(solver_budget);
        if shape.is_rich() {
            // Among so many moves, a policy that grows sharp stops trying the ones that it has wrong.
            (config.parameters.policy_temperature, config.parameters.temperature) = (1.4, 0.6);
            config.proved_share = 0.1;
        }
        config
    }

    /// The window's limit is one that a week does not pass by much, where the memory allows it.
    fn replay(self) -> ReplaySettings {
        let (min_window, wanted) =
            if self == Self::Gpu { (100_000, 32_000_000) } else { (20_000, 8_000_000) };
        let affordable = memory_limit()
            .map_or(wanted, |bytes| (REPLAY_MEMORY_SHARE * bytes) as usize / BYTES_PER_POSITION);
        ReplaySettings { min_window, max_window: wanted.min(affordable) }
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
    pub fn defaults<G: Game>(game: &G, machine: &Machine, seed: u64) -> Self {
        Self::defaults_on(game, machine.hardware(), machine.threads, seed)
    }

    /// The defaults on every kind of machine, as far as they differ.
    pub(super) fn all_defaults<G: Game>(game: &G) -> impl Iterator<Item = Self> {
        let cpus = (2..=GPU_BATCH / BATCH_PER_THREAD).map(|threads| (Hardware::Cpu, threads));
        cpus.chain([(Hardware::Gpu, 1)])
            .map(|(hardware, threads)| Self::defaults_on(game, hardware, threads, 0))
    }

    fn defaults_on<G: Game>(game: &G, hardware: Hardware, threads: usize, seed: u64) -> Self {
        let shape = game.shape();
        Self {
            version: VERSION,
            game: game.name(),
            seed,
            start: "standard".into(),
            data: String::new(),
            network: hardware.network(&shape),
            selfplay: hardware.selfplay(&shape),
            training: TrainingSettings {
                batch: hardware.training_batch(threads),
                samples_per_position: if hardware.starts_light(&shape) { 2.0 } else { 3.0 },
                learning_rate: 0.01,
                decay_steps: if hardware == Hardware::Gpu { 1500 } else { 1000 },
                weight_decay: 0.05,
                value_weight: if shape.squares() >= LARGE_BOARD { 6.0 } else { 2.0 },
                move_value_weight: 2.0,
                soft_policy_weight: SOFT_POLICY_WEIGHT,
                td_lambda: 0.9,
                ema_steps: 1000,
                muon: true,
                symmetries: true,
            },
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
