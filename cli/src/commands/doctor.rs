use anyhow::{Result, anyhow};
use serde_json::json;
use sparring_games::Crazyhouse;
use sparring_model::{Device, libtorch_version, why_no_cuda};
use sparring_training::{Machine, check_device};

use crate::console::Output;

pub fn run() -> Result<Output> {
    let machine = Machine::new("auto", None)?;
    let mut text = format!("libtorch {}\n", libtorch_version());
    let (mut devices, mut healthy) = (Vec::new(), true);
    for device in Device::all() {
        let (mut checks, mut any_works) = (Vec::new(), false);
        for &precision in device.precisions() {
            match check_device(&Crazyhouse, device, precision) {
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
                    let error = error.to_string().lines().next().unwrap_or_default().to_owned();
                    text += &format!("{device} {precision}: does not run: {error}\n");
                    checks.push(json!({ "precision": precision, "passed": false, "error": error }));
                }
            }
        }
        healthy &= any_works;
        devices.push(json!({ "device": device.to_string(), "checks": checks }));
    }
    let no_gpu = (!machine.main_device().is_gpu()).then(why_no_cuda);
    text.extend(no_gpu.map(|reason| format!("CUDA is not used: {reason}\n")));
    text += &format!("Training will use {}.", machine.describe());
    let json = json!({
        "libtorch": libtorch_version(), "device": machine.main_device().to_string(), "threads": machine.threads,
        "devices": devices, "cuda": no_gpu.is_none(), "no_cuda_reason": no_gpu, "ok": healthy,
    });
    let failure = (!healthy)
        .then(|| anyhow!("a device fails its check; update its driver, or use --device cpu"));
    Ok(Output { text, json, failure })
}
