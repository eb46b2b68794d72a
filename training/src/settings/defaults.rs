//! The settings of a new run, sized to the game and the machine. `docs/methods.md` has the reasons.

use sparring_cluster::StoreSettings;
use sparring_games::{Game, Shape};
use sparring_network::Architecture;

use super::{Config, NetworkSettings, ReplaySettings, RunSettings, TrainingSettings, VERSION};
use crate::machine::{Hardware, Machine};

const GPU_BATCH: usize = 1024;

/// Whether the game has pieces of many kinds, as Crazyhouse does.
fn is_rich(shape: &Shape) -> bool {
    shape.move_planes > 16
}

impl Hardware {
    fn network(self, shape: &Shape) -> NetworkSettings {
        let (blocks, channels) = match (self, is_rich(shape), shape.squares()) {
            (Self::Cpu | Self::CpuWithBf16, false, _) => (6, 32),
            (Self::Cpu, true, _) => (4, 32),
            (Self::CpuWithBf16, true, _) => (4, 48),
            (Self::Gpu, false, ..=36) => (6, 64),
            (Self::Gpu, false, _) => (8, 96),
            (Self::Gpu, true, _) => (10, 128),
        };
        Architecture::new(shape, blocks, channels).into()
    }

    /// The slower the network, the more the solver can do in the time of one evaluation.
    fn selfplay(self, shape: &Shape) -> sparring_selfplay::SelfPlayConfig {
        let (simulations, solver_budget) = match (self, is_rich(shape)) {
            (Self::Cpu | Self::CpuWithBf16, false) => (16, 128),
            (Self::Cpu | Self::CpuWithBf16, true) => (16, 25),
            (Self::Gpu, false) => (32, 32),
            (Self::Gpu, true) => (32, 12),
        };
        let mut config = sparring_selfplay::SelfPlayConfig::new(shape, simulations);
        config.parameters.solver_budget = Some(solver_budget);
        config
    }

    /// Small batches learn more from each position, until the fixed cost of a pass outweighs that.
    fn training_batch(self, threads: usize) -> usize {
        match self {
            Self::Cpu | Self::CpuWithBf16 => (128 * threads.max(2)).min(GPU_BATCH),
            Self::Gpu => GPU_BATCH,
        }
    }
}

impl Config {
    /// The settings that a new run of `game` gets on `machine`.
    pub fn defaults<G: Game>(game: &G, machine: &Machine, seed: u64) -> Self {
        let (shape, hardware) = (game.shape(), machine.hardware());
        Self {
            version: VERSION,
            game: game.name(),
            seed,
            start: "standard".into(),
            data: String::new(),
            network: hardware.network(&shape),
            selfplay: hardware.selfplay(&shape),
            training: TrainingSettings {
                batch: hardware.training_batch(machine.threads),
                samples_per_position: 3.0,
                learning_rate: 0.01,
                decay_steps: 1500,
                weight_decay: 0.05,
                value_weight: 1.0,
                move_value_weight: 0.5,
                td_lambda: 0.9,
                ema_steps: 1000,
                muon: true,
                symmetries: true,
            },
            replay: match hardware {
                Hardware::Gpu => ReplaySettings { min_window: 100_000, max_window: 8_000_000 },
                _ => ReplaySettings { min_window: 20_000, max_window: 1_000_000 },
            },
            run: RunSettings {
                batch: 0,
                precision: "auto".into(),
                save_seconds: 30.0,
                rating_share: 0.04,
            },
            store: StoreSettings::default(),
        }
    }
}
