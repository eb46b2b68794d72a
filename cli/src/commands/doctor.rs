use anyhow::{Result, anyhow};
use serde_json::json;
use sparring_games::Game;
use sparring_model::{Device, fault_of_gpu, first_line, libtorch_version, why_no_cuda};
use sparring_training::{Machine, check_device, check_fast_paths};

use crate::catalog::Catalog;
use crate::console::Output;

pub fn run(catalog: &dyn Catalog) -> Result<Output> {
    catalog.main_game()?.commands().doctor()
}

pub fn examine<G: Game>(game: &G) -> Result<Output> {
    let machine = Machine::new("auto", None)?;
    let mut text = format!("libtorch {}\n", libtorch_version());
    let (mut devices, mut healthy) = (Vec::new(), true);
    for (place, device) in Device::all().into_iter().enumerate() {
        if let Some(fault) = place.checked_sub(1).and_then(fault_of_gpu) {
            text += &format!("{device}: {fault}\n");
            devices.push(json!({ "device": device.to_string(), "checks": [], "error": fault }));
            healthy = false;
            continue;
        }
        let (mut checks, mut any_works) = (Vec::new(), false);
        for &precision in device.precisions() {
            match check_device(game, device, precision) {
                Ok(check) => {
                    let (forward, backward) = (check.forward_error, check.backward_error);
                    let verdict = if check.passed { "ok" } else { "WRONG" };
                    text += &format!(
                        "{device} {precision}: {verdict} (error {forward:.0e} forward, {backward:.0e} backward)\n"
                    );
                    (healthy, any_works) = (healthy && check.passed, true);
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
    let fast_paths = check_fast_paths(game, &machine).unwrap_or_else(|error| {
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
        "libtorch": libtorch_version(), "device": machine.main_device().to_string(), "threads": machine.threads,
        "devices": devices, "cuda": no_gpu.is_none(), "no_cuda_reason": no_gpu, "ok": healthy,
        "fast_paths": fast_paths,
    });
    let failure = (!healthy)
        .then(|| anyhow!("a device fails its check; update its driver, or use --device cpu"));
    Ok(Output { text, json, failure })
}
