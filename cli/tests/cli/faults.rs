use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;

use crate::workspace::{BINARY, TINY, Workspace, result, signal, stderr, succeeded, wait_until};

const RESUME: &str = "train clobber --dir run --threads 2 --json --games";

#[test]
fn a_damaged_file_is_set_aside_and_the_run_goes_on_as_if_whole() {
    let straight = Workspace::trained("clobber", 90).newest_checkpoint("run");
    let whole = Workspace::trained("clobber", 30);
    succeeded(whole.run(&format!("{RESUME} 60")));
    for (folder, truncate) in [
        ("checkpoints", false),
        ("checkpoints", true),
        ("state", false),
        ("state", true),
        ("replay", false),
        ("replay", true),
    ] {
        let workspace = Workspace::copy_of(&whole.path(""));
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
fn a_refused_write_is_an_error_and_costs_nothing_saved() {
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
fn a_disk_that_fills_up_is_an_error_until_it_is_mended() {
    let workspace = Workspace::trained("clobber", 30);
    let on_small_disk = |then: &str| {
        let script = format!("mkdir -p small && mount -t tmpfs -o size=600k none small && {then}");
        let mut unshare = workspace.program("/usr/bin/unshare", "--map-root-user --mount sh -c");
        unshare.args([&script, BINARY]).env("PATH", "/usr/bin:/bin").output().ok()
    };
    if !on_small_disk("true").is_some_and(|output| output.status.success()) {
        let _ = writeln!(
            std::io::stderr(),
            "SKIPPED the full disk: this system lets no test mount one"
        );
        return;
    }
    let script = format!(
        "cp -r run small && cd small && ! \"$0\" {RESUME} 100000 --set run.save_seconds=0 \
         && cp -r run ../mended"
    );
    let said = stderr(&succeeded(on_small_disk(&script).unwrap()));
    assert!(said.contains("error: cannot write run/") && said.contains("No space left"), "{said}");
    let games = workspace.json("status mended")["games"].as_u64().unwrap() + 30;
    let resumed = workspace.run(&format!("train clobber --dir mended --json --games {games}"));
    assert!(!stderr(&resumed).contains("warning"), "{}", stderr(&resumed));
    assert_eq!(result(resumed)["games"], games);
}

#[test]
fn a_read_only_folder_is_an_error_until_it_is_mended() {
    const CAP_DAC_OVERRIDE: libc::c_ulong = 1;
    let workspace = Workspace::trained("clobber", 30);
    let saved = workspace.newest_checkpoint("run");
    for folder in ["run", "run/state"] {
        let set_mode = |mode| {
            std::fs::set_permissions(workspace.path(folder), Permissions::from_mode(mode)).unwrap()
        };
        let mut command = workspace.program(BINARY, &format!("{RESUME} 60"));
        // SAFETY: prctl is safe after a fork. It makes root heed permissions, and fails for others.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0);
                Ok(())
            });
        }
        set_mode(0o555);
        let output = command.output().unwrap();
        set_mode(0o755);
        let said = stderr(&output);
        assert!(output.status.code() == Some(1) && said.contains("cannot write run/"), "{said}");
        assert!(workspace.newest_checkpoint("run") == saved);
    }
    assert_eq!(result(workspace.run(&format!("{RESUME} 60")))["games"], 60);
}

#[test]
fn two_signals_together_are_one_request_to_save() {
    let workspace = Workspace::new();
    let child = workspace.spawn(&format!("train clobber --dir run --json {TINY}"));
    wait_until(|| workspace.path("run/checkpoints/step-00000000.safetensors").exists());
    // Stopped, it gets both before it can act on the first.
    signal(&child, libc::SIGSTOP);
    let stat = format!("/proc/{}/stat", child.id());
    wait_until(|| std::fs::read_to_string(&stat).unwrap().contains(") T "));
    [libc::SIGINT, libc::SIGTERM, libc::SIGCONT]
        .into_iter()
        .for_each(|which| signal(&child, which));
    assert_eq!(result(child.wait_with_output().unwrap()), workspace.json("status run"));
}

#[test]
fn a_later_signal_exits_a_command_that_cannot_stop() {
    let workspace = Workspace::new();
    succeeded(workspace.program("/usr/bin/mkfifo", "pipe").output().unwrap());
    let mut child = workspace.spawn("train clobber --dir run --start pipe");
    // This returns once the command has opened the pipe, which it then reads for ever.
    let _writer = std::fs::File::create(workspace.path("pipe")).unwrap();
    wait_until(|| {
        signal(&child, libc::SIGINT);
        child.try_wait().unwrap().is_some()
    });
    assert_eq!(child.wait().unwrap().code(), Some(128 + libc::SIGINT));
}

#[test]
fn a_closed_stdout_and_stderr_do_no_harm() {
    let workspace = Workspace::new();
    let mut child = workspace.spawn(&format!("train clobber --dir run --json --games 30 {TINY}"));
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
