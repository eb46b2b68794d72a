//! Other block types and heads than the default ones.

use crate::workspace::{TINY, Workspace};

#[test]
fn a_bottleneck_network_trains_grows_and_exports() {
    let workspace = Workspace::new();
    let train = "train san-jego:4x4 --dir run";
    let layers = "--set network.block=bottleneck --set network.policy_head=conv --set network.move_value_head=false";
    workspace.json(&format!("{train} --games 600 {TINY} {layers}"));
    assert!(workspace.json("match run,sims=0 random --games 200")["score"].as_f64() > Some(0.62));
    assert!(!workspace.text("run/metrics.jsonl").contains("move_value_loss"));

    let policy = |player| {
        workspace.json(&format!("analyse {player},sims=0"))["moves"][0]["policy"].as_f64().unwrap()
    };
    let before = policy("run");
    let grow =
        "--set network.blocks=3 --set network.channels=13 --set network.move_value_head=true";
    workspace.json(&format!("{train} --games 600 {grow}"));
    assert!((policy("run") / before - 1.0).abs() < 0.02);
    workspace.json(&format!("{train} --games 650"));
    assert!(workspace.typing("status run", "").contains("3 bottleneck blocks of 13"));

    for (format, out) in [("onnx", "player.onnx"), ("engine", "engine")] {
        let export = workspace.json(&format!("export run --format {format} --out {out}"));
        assert!(export["max_difference"].as_f64() < Some(1e-4), "{export}");
    }
    assert!((policy("player.onnx") / policy("run") - 1.0).abs() < 0.02);
    // Only the SIMD kernels round to int8, so this shows that they found the export's layers.
    let rounding = (policy("player.onnx,int8=true") / policy("player.onnx") - 1.0).abs();
    assert!(0.0 < rounding && rounding < 0.1, "{rounding}");
    let threaded = workspace.json("analyse player.onnx,sims=100,threads=3");
    let visits = threaded["moves"].as_array().unwrap().iter().flat_map(|m| m["visits"].as_u64());
    assert!(visits.sum::<u64>() >= 100);

    workspace.refuses(&format!("{train} --set network.block=residual"), "keeps its block type");
    workspace.refuses("train clobber --set network.block=wide", "bottleneck");
    workspace.json("train san-jego:3x5 --dir other --from run --games 0");
    assert!(workspace.text("other/config.toml").contains("block = \"bottleneck\""));
}
