use sparring_errors::{BadInput, refuse};
use sparring_games::Shape;

use super::Config;
use crate::machine::{Machine, memory_limit};
use crate::replay::BYTES_PER_POSITION;

/// Which part of a run a machine takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Node {
    Standalone,
    Learner,
    Worker,
}

impl Config {
    /// Refuses settings whose main memory, roughly estimated, is more than the machine has.
    pub fn check_memory(
        &self,
        machine: &Machine,
        shape: &Shape,
        node: Node,
    ) -> Result<(), BadInput> {
        let Some(memory) = memory_limit() else { return Ok(()) };
        let Config { network, selfplay, training, replay, run, .. } = self;
        let batch = run.chosen_batch().unwrap_or(machine.calibration_by_rule().batch);
        let games = machine.parallelism(batch).games_in_flight() as f64;
        let activations = (shape.squares() * network.channels * (network.blocks + 1)) as f64;
        let on_host = if machine.has_gpu() { 0.0 } else { 24.0 };
        let [plays, learns] = [node != Node::Learner, node != Node::Worker].map(f64::from);
        let needs = [
            ("replay.max_window", learns * (replay.max_window * BYTES_PER_POSITION) as f64),
            (
                "selfplay.simulations or run.batch",
                plays * games * (2000.0 * f64::from(selfplay.simulations) + 2e5),
            ),
            (
                "training.batch or the network",
                learns * on_host * activations * training.batch as f64,
            ),
            ("the network", 60.0 * network.size() as f64),
        ];
        let total: f64 = needs.iter().map(|(_, bytes)| bytes).sum();
        if total > memory {
            let (largest, _) =
                needs.into_iter().fold(needs[0], |a, b| if b.1 > a.1 { b } else { a });
            let [total, memory] = [total, memory].map(|bytes| bytes / 1e9);
            refuse!(
                "these settings need about {total:.0} GB of memory, and there is {memory:.0} GB; reduce {largest}"
            );
        }
        Ok(())
    }
}
