//! Self-play and the real training loop on a simulated GPU, to see whether the host keeps it busy.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use serde::Serialize;
use sparring_backend::SimulatedGpu;
use sparring_selfplay::Unfinished;
use sparring_training::{Overrides, TrainingJob, time_run};

use super::setup::{Setup, Work};
use crate::console::percent;

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Simulated {
    /// The share of the time for which self-play alone kept the device working.
    pub simulated_device_busy: f64,
    /// The share of a run's time for which the device evaluated or trained.
    pub simulated_run_busy: f64,
    pub simulated_run_steps: u64,
    pub simulated_run_saves: u64,
    pub simulated_run_evals_per_second: f64,
    /// These bytes are the input planes and the legal moves of one position.
    pub bytes_to_device_per_position: f64,
}

impl Simulated {
    pub fn describe(&self) -> [(&'static str, String); 3] {
        let Self { simulated_run_steps: steps, simulated_run_saves: saves, .. } = self;
        let [alone, whole] = [self.simulated_device_busy, self.simulated_run_busy].map(percent);
        [
            ("simulated device", format!("busy {alone} of self-play alone")),
            ("", format!("busy {whole} of a run with {steps} steps and {saves} saves")),
            ("", format!("{:.0} bytes sent for a position", self.bytes_to_device_per_position)),
        ]
    }
}

/// Measures with the defaults of a GPU, and with the threads of the `real` machine.
pub fn measure(
    real: &Setup,
    overrides: &Overrides,
    gpu: SimulatedGpu,
    under_way: &[Unfinished],
    time: Duration,
) -> Result<Simulated> {
    let game = &*real.selfplay.game;
    let gpu = Arc::new(gpu);
    let run_time = time * 3 / 4;
    // However short the run, it has saves in it.
    let save_seconds = real.settings.run.save_seconds.min(0.4 * run_time.as_secs_f64());
    let mut overrides = overrides.clone();
    overrides.assignments.push(format!("run.save_seconds={save_seconds}"));
    // A GPU's full window would be refused on a small machine, and is never reached.
    overrides.assignments.extend(
        ["replay.max_window=1000000", "seed=0", "data=", "growth.board=false"].map(String::from),
    );
    // Only a CPU plays in integers.
    if real.selfplay.compute.arithmetic.starts_with("int") {
        overrides.assignments.push("run.precision=auto".into());
    }
    let setup = Setup::new(game, &real.machine.with_simulated(gpu.clone()), &overrides)?;

    let mut source = setup.source(under_way);
    setup.warm_up(&mut *source, time / 16)?;
    let before = gpu.busy();
    let has_worked = |work: &Work, _: &_| work.counts.evaluations > 0 && gpu.busy() > before;
    let alone = setup.play(&mut *source, time * 3 / 16, has_worked)?;
    let busy_alone = (gpu.busy() - before).as_secs_f64() / alone.moves.seconds;
    drop(source);

    let folder = tempfile::tempdir().context("cannot make a folder for the simulated run")?;
    let job = TrainingJob { overrides, ..TrainingJob::new(folder.path(), setup.machine.clone()) };
    let run = time_run(game, &job, setup.held(under_way, 0), run_time, &|| gpu.busy())?;
    let usage = run.usage.first().context("self-play has stopped")?;
    Ok(Simulated {
        simulated_device_busy: busy_alone.min(1.0),
        simulated_run_busy: run.busy.div_duration_f64(run.time),
        simulated_run_steps: run.steps,
        simulated_run_saves: run.saves,
        simulated_run_evals_per_second: usage.positions as f64 / run.time.as_secs_f64(),
        bytes_to_device_per_position: usage.bytes_to_device as f64 / usage.positions as f64,
    })
}
