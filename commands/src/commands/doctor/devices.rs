//! The quick check: each device against the CPU, and the fast paths of a default run.

use anyhow::{Result, anyhow};
use serde_json::json;
use sparring_backend::{Device, DeviceCheck, Encoding, Precision, Snapshot, Verdict, first_line};
use sparring_network::{BlockType, Weights};
use sparring_training::diagnosis::{fault_of_gpu, why_no_cuda};
use sparring_training::{Config, Environment, Machine, libtorch};

use crate::catalog::Catalog;
use crate::console::Output;

pub fn check(catalog: &dyn Catalog) -> Result<Output> {
    let game = catalog.main_game()?;
    let game = game.environment();
    let machine = Machine::new("auto", None)?;
    let version = libtorch::driver().map(|driver| driver.version());
    let mut text = format!("libtorch {}\n", version.unwrap_or("is not in this build"));
    let mut devices = Vec::new();
    let mut healthy = true;
    for device in [Device::Cpu].into_iter().chain((0..libtorch::gpus()).map(Device::Gpu)) {
        if let Device::Gpu(index) = device
            && let Some(fault) = fault_of_gpu(index)
        {
            text += &format!("{device}: {fault}\n");
            devices.push(json!({ "device": device.to_string(), "checks": [], "error": fault }));
            healthy = false;
            continue;
        }
        let mut checks = Vec::new();
        let mut any_works = false;
        for &precision in libtorch::precisions(device) {
            match check_device(&game.encoding(), device, precision) {
                Ok(check) => {
                    let forward = check.forward_error;
                    let backward = check.backward_error;
                    let verdict = if check.passed { "ok" } else { "WRONG" };
                    text += &format!(
                        "{device} {precision}: {verdict} (error {forward:.0e} forward, {backward:.0e} backward)\n"
                    );
                    healthy = healthy && check.passed;
                    any_works = true;
                    checks.push(json!(check));
                }
                Err(error) => {
                    let error = first_line(&error);
                    text += &format!("{device} {precision}: does not run: {error}\n");
                    checks.push(json!({ "precision": precision, "passed": false, "error": error }));
                }
            }
        }
        healthy &= any_works;
        devices.push(json!({ "device": device.to_string(), "checks": checks }));
    }
    let fast_paths = default_fast_paths(game, &machine).unwrap_or_else(|error| {
        text += &format!(
            "The default network of {} does not run: {}\n",
            game.name(),
            first_line(&error)
        );
        healthy = false;
        Vec::new()
    });
    text.extend(fast_paths.iter().map(|verdict| format!("{verdict}\n")));
    let no_gpu = (!machine.main_device().is_gpu()).then(why_no_cuda);
    text.extend(no_gpu.map(|reason| format!("CUDA is not used: {reason}\n")));
    text += &format!("Training will use {}.", machine.describe());
    let json = json!({
        "libtorch": version, "device": machine.main_device().to_string(), "threads": machine.threads,
        "devices": devices, "cuda": no_gpu.is_none(), "no_cuda_reason": no_gpu, "ok": healthy,
        "fast_paths": fast_paths,
    });
    let failure = (!healthy)
        .then(|| anyhow!("a device fails its check; update its driver, or use --device cpu"));
    Ok(Output { text, json, failure })
}

fn check_device(game: &Encoding, device: Device, precision: Precision) -> Result<DeviceCheck> {
    match libtorch::driver() {
        Some(driver) => driver.check_device(game, BlockType::Residual, device, precision),
        None => sparring_simd::check_kernels(game),
    }
}

/// What a new run of `game` would make of each fast path on `machine`. A CPU has none.
fn default_fast_paths(game: &dyn Environment, machine: &Machine) -> Result<Vec<Verdict>> {
    if !machine.has_gpu() {
        return Ok(Vec::new());
    }
    let settings = Config::defaults(game, machine, 0);
    let compute = settings.run.compute(machine, machine.calibration_by_rule())?;
    let weights = Weights::for_checks(settings.network);
    let encoding = game.encoding();
    let mut verdicts = compute.backend.serve(&encoding, &weights)?.report().fast_paths;
    let start = Snapshot::fresh(weights);
    verdicts.extend(
        compute.backend.learner(&encoding, &start, settings.training, compute.pool)?.fast_paths,
    );
    Ok(verdicts)
}
