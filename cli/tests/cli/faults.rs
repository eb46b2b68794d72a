use crate::workspace::{BINARY, TINY, Workspace, result, stderr, succeeded, wait_until};

const RESUME: &str = "train clobber --dir run --json --games";

#[test]
fn a_damaged_file_is_set_aside_and_the_run_goes_on_as_if_whole() {
    let straight = Workspace::trained("clobber", 90).newest_checkpoint("run");
    for (folder, truncate) in [
        ("checkpoints", false),
        ("checkpoints", true),
        ("state", false),
        ("state", true),
        ("replay", false),
        ("replay", true),
    ] {
        let workspace = Workspace::trained("clobber", 30);
        succeeded(workspace.run(&format!("{RESUME} 60")));
        let victim = workspace.list(&format!("run/{folder}")).pop().unwrap();
        let mut bytes = workspace.read(&victim);
        let place = bytes.len() - 20;
        if truncate {
            bytes.truncate(place);
        } else {
            bytes[place] ^= 1;
        }
        workspace.write(&victim, &bytes);
        assert_eq!(
            workspace.json("status run")["games"],
            if folder == "checkpoints" { 30 } else { 60 }
        );
        let said = stderr(&succeeded(workspace.run(&format!("{RESUME} 90"))));
        assert!(said.contains(&format!("warning: {victim} is damaged")), "{said}");
        assert!(workspace.list("run/set-aside").iter().any(|kept| workspace.read(kept) == bytes));
        assert!(workspace.newest_checkpoint("run") == straight, "{victim}");
    }
}

#[test]
fn a_full_disk_is_an_error_and_costs_nothing_saved() {
    let workspace = Workspace::trained("clobber", 30);
    let saved = workspace.newest_checkpoint("run");
    let script = format!("-c 'ulimit -f 20; exec \"$0\" {RESUME} 60' {BINARY}");
    let output = workspace.program("/bin/sh", &script).output().unwrap();
    assert!(
        output.status.code() == Some(1) && stderr(&output).contains("cannot write run/"),
        "{}",
        stderr(&output)
    );
    assert!(workspace.newest_checkpoint("run") == saved);
    assert_eq!(result(workspace.run(&format!("{RESUME} 60")))["games"], 60);
}

#[test]
fn a_closed_stdout_and_stderr_do_no_harm() {
    let workspace = Workspace::new();
    let mut child = workspace.spawn(&format!("{RESUME} 30 {TINY}"));
    drop((child.stdout.take(), child.stderr.take()));
    assert!(child.wait().unwrap().success());
    assert_eq!(workspace.json("status run")["games"], 30);
}

#[test]
fn a_non_finite_network_is_never_saved() {
    let workspace = Workspace::trained("clobber", 5);
    let mut checkpoint =
        sparring_checkpoints::load(workspace.path("run").to_str().unwrap(), &mut drop).unwrap();
    checkpoint.weights.values.fill(1e30);
    checkpoint.write(&workspace.path("huge.safetensors")).unwrap();
    let output = workspace
        .run(&format!("train clobber --dir blown --from huge.safetensors --games 30 {TINY}"));
    assert!(
        output.status.code() == Some(1) && stderr(&output).contains("finite"),
        "{}",
        stderr(&output)
    );
    assert_eq!(workspace.json("status blown")["steps"], 0);
}

#[test]
fn a_live_run_can_be_read_while_it_thins_its_checkpoints() {
    let workspace = Workspace::new();
    let mut child =
        workspace.spawn(&format!("train clobber --dir run {TINY} --set run.save_seconds=0"));
    wait_until(|| workspace.list("run/checkpoints").len() >= 24);
    let outputs: Vec<_> =
        ["export run --format onnx --out live.onnx", "rate run,sims=0 --games 2", "report run"]
            .map(|command| workspace.run(command))
            .into();
    child.kill().unwrap();
    child.wait().unwrap();
    outputs.into_iter().for_each(|output| assert_eq!(stderr(&succeeded(output)), ""));
}
