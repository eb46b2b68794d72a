use crate::workspace::Workspace;

#[test]
fn a_wrong_start_is_refused_before_anything_is_written() {
    let workspace = Workspace::new();
    workspace.write("broken.toml", "[network]\nblocks = = 3\n");
    workspace.write("layouts.epd", "PpP w\nPxP w\n");
    for (arguments, cause) in [
        ("clober", "did you mean 'clobber'"),
        ("clobber:20x20", "1 to 19"),
        ("clobber:1x1", "nothing to learn"),
        ("clobber --time soon", "90s, 10m"),
        ("clobber --threads 0", "--threads"),
        ("clobber --device cuda:99", "cuda:99"),
        ("clobber --device tpu", "auto, cpu, cuda"),
        ("clobber --set simulations=9", "did you mean 'selfplay.simulations'"),
        ("clobber --set training.batch=many", "whole number"),
        ("clobber --set training.learning_rate=nan", "set it between"),
        ("clobber --set selfplay.search=best", "gumbel"),
        (
            "clobber --set replay.max_window=1e9 --set run.batch=65536 --set selfplay.simulations=100000",
            "GB of memory",
        ),
        ("clobber --config broken.toml", "broken.toml: line 2"),
        ("clobber --config missing.toml", "missing.toml"),
        ("clobber --start layouts.epd", "layouts.epd: line 2"),
        ("clobber:4x4 --start 'PpP w'", "the board is 3x1"),
        ("crazyhouse --start random", "no random layouts"),
        ("crazyhouse --data broken.toml", "not a Sparring file"),
        ("clobber --from nowhere", "nowhere"),
    ] {
        workspace.refuses(&format!("train {arguments} --games 1"), cause);
    }
    assert!(!workspace.path("runs").exists());
}

#[test]
fn a_run_and_its_neighbours_are_protected() {
    let workspace = Workspace::trained("clobber:4x4", 10);
    let config = workspace.text("run/config.toml");
    workspace.write("mine/config.toml", "colour = 'red'");
    for (arguments, cause) in [
        ("train cannibal:4x4 --dir run", "this is for clobber:4x4"),
        ("train clobber:4x4 --dir run --set network.blocks=1", "not shrink"),
        ("train clobber --dir mine", "holds other files"),
        ("train san-jego --dir other --from run", "trained on clobber:4x4"),
        ("train cannibal --dir other --from run --set network.channels=4", "kept or grown"),
        ("match run random --game crazyhouse", "plays clobber:4x4"),
        ("match run mcts,int8=true", "networks only"),
        ("match run,threads=0 mcts", "from 1 to 256"),
        ("match random mcts", "--game"),
        ("status mine", "not a run"),
        ("analyse mine/config.toml", "not a Sparring file"),
        ("export run --format engine --out mine", "no export wrote"),
        ("export run --format onnx --out mine/config.toml", "not an earlier export"),
        ("report run --out mine/config.toml", "not a page of Sparring's"),
        ("import run/config.toml --out mine/config.toml", "not imported games"),
    ] {
        workspace.refuses(arguments, cause);
    }
    assert_eq!((workspace.text("run/config.toml"), workspace.list("mine").len()), (config, 1));
    assert_eq!(workspace.text("mine/config.toml"), "colour = 'red'");
}

#[test]
fn a_newer_format_is_refused_and_left_alone() {
    let workspace = Workspace::trained("clobber:4x4", 10);
    let checkpoint = workspace.list("run/checkpoints").pop().unwrap();
    let mut bytes = workspace.read(&checkpoint);
    let version = bytes.windows(11).position(|window| window == b"version\\\":3").unwrap();
    bytes[version + 10] = b'9';
    workspace.write("newer.safetensors", bytes);
    workspace.refuses("analyse newer.safetensors", "format version 9");

    let state = workspace.list("run/state").pop().unwrap();
    let mut bytes = workspace.read(&state);
    bytes[12] = 9;
    let checksum = crc32fast::hash(&bytes[..16]).to_le_bytes();
    bytes[16..20].copy_from_slice(&checksum);
    workspace.write(&state, &bytes);
    workspace.refuses("train clobber:4x4 --dir run --games 20", "upgrade Sparring");
    assert!(workspace.read(&state) == bytes);
}
