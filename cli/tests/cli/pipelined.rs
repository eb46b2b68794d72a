//! The way a GPU is driven, with CPU devices in its place.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use rand::Rng;
use sparring_games::random;

use crate::workspace::{
    TINY, WITH_LIBTORCH, Workspace, result, signal, stderr, succeeded, wait_until,
};

const PIPELINED: &str = "--device cpu:0,1";

fn games(workspace: &Workspace) -> u64 {
    workspace.json("status run")["games"].as_u64().unwrap()
}

/// The run goes on from its last save, and finds nothing damaged.
fn assert_resumes(workspace: &Workspace, settings: &str) {
    let more = games(workspace) + 50;
    let resumed =
        workspace.run(&format!("train clobber --dir run --games {more} --json {settings}"));
    assert!(!stderr(&resumed).contains("warning"), "{}", stderr(&resumed));
    assert_eq!(result(resumed)["games"], more);
}

/// `SPARRING_KILLS=100` makes this the long soak.
#[test]
fn no_kill_loses_a_save_or_breaks_the_ratio_of_samples_to_positions() {
    let kills: u64 = std::env::var("SPARRING_KILLS").map_or(8, |kills| kills.parse().unwrap());
    let workspace = Workspace::trained("clobber", 10).with_libtorch();
    let random = &mut random::stream(0, "kills", &[]);
    let saves = || workspace.list("run/state").pop();
    for _ in 0..kills {
        let before = saves();
        let saved = games(&workspace);
        let mut child = workspace
            .spawn(&format!("train clobber --dir run {PIPELINED} --set run.save_seconds=0.003"));
        wait_until(|| saves() != before || child.try_wait().unwrap().is_some());
        std::thread::sleep(Duration::from_millis(random.random_range(0..250)));
        assert_eq!(child.try_wait().unwrap(), None, "a restart failed");
        child.kill().unwrap();
        assert!(!stderr(&child.wait_with_output().unwrap()).contains("warning"));
        assert!(games(&workspace) >= saved);
    }
    // A run may also change between the two modes.
    for device in [PIPELINED, "--device cpu", PIPELINED] {
        assert_resumes(&workspace, &format!("{device} --set run.save_seconds=30"));
    }
    let status = workspace.json("status run");
    assert_eq!(status["steps"], status["positions"].as_u64().unwrap() * 3 / 64);
}

#[test]
fn running_out_of_memory_splits_the_training_batch_or_ends_the_run_and_loses_no_save() {
    let workspace = Workspace::new().with_libtorch();
    let game = "clobber:10x10";
    let train = format!("train {game} --dir run {PIPELINED}");
    workspace.json(&format!(
        "{train} --games 1 {TINY} --set network.channels=32 --set run.precision=f32"
    ));
    let steps = || workspace.json("status run")["steps"].as_u64();
    let before = steps();
    // The batch's activations are about 1 GB, and the whole process may have 1.1.
    let large = "--set training.batch=6000 --set training.samples_per_position=1000";
    let script =
        format!("-c 'ulimit -d 1100000; exec \"$0\" {train} --games 9 {large}' {WITH_LIBTORCH}");
    let mut child = workspace.program("/bin/sh", &script).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    let complaint = said.find(|line| line.contains("memory")).unwrap();
    signal(&child, libc::SIGINT);
    let has_saved = child.wait().unwrap().success();
    // An allocation of Rust's own may fail at the same moment, which nothing survives.
    assert!(!has_saved || complaint.contains("out of memory; "), "{complaint}");
    assert!(if has_saved { steps() > before } else { steps() >= before });
    let resumed = workspace.run(&format!("{train} --games 0"));
    assert!(!stderr(&succeeded(resumed)).contains("warning"));
}

#[test]
fn under_a_cap_on_memory_a_server_finds_its_limit_at_its_start_and_the_run_goes_on() {
    let workspace = Workspace::new().with_libtorch();
    let train = format!(
        "train clobber --dir run {PIPELINED} {TINY} --set network.channels=64 --device-memory 24"
    );
    let large = "--set run.batch=1024 --set training.batch=2048 --set run.precision=f32 --set selfplay.simulations=2";
    let trained = workspace.run(&format!("{train} {large} --games 250 --json"));
    let said = stderr(&trained);
    assert!(
        said.contains("out of memory; evaluating") && said.contains("out of memory; training"),
        "{said}"
    );
    assert!(result(trained)["steps"].as_u64() > Some(0));
}

#[test]
fn status_and_the_report_say_how_busy_the_devices_and_the_cores_are() {
    let workspace = Workspace::new().with_libtorch();
    let status = workspace.json(&format!("train clobber --dir run --games 50 {PIPELINED} {TINY}"));
    for field in ["device_busy", "cores_busy"] {
        assert!(status[field].as_f64().is_some_and(|busy| busy > 0.0 && busy <= 1.0), "{status}");
    }
    workspace.json("report run");
    assert!(workspace.text("run/report.html").contains("Busy lately: GPU "));
    assert!(Workspace::trained("clobber", 5).json("status run")["device_busy"].is_null());
}

#[test]
fn matches_and_analysis_get_the_same_answers_from_the_server() {
    let workspace = Workspace::new().with_libtorch();
    let [alone, served] = ["--device cpu", PIPELINED].map(|device| {
        let players = "pretrained:clobber,sims=8 pretrained:clobber,sims=0";
        let played = workspace.json(&format!("match {players} --games 60 --seed 1 {device}"));
        let analysed = workspace.json(&format!("analyse pretrained:crazyhouse,sims=0 {device}"));
        (played["wins"].as_i64().unwrap(), analysed["best_move"].clone())
    });
    // Rounding differs with the size of a batch, which may turn a game.
    assert!((alone.0 - served.0).abs() <= 6 && alone.1 == served.1, "{alone:?} {served:?}");
}

#[test]
fn a_pipelined_worker_follows_its_learner_through_a_grown_network() {
    let workspace = Workspace::new().with_libtorch();
    let worker = workspace.spawn(&format!("worker --store store --threads 1 {PIPELINED} --json"));
    let train = format!("train clobber:4x4 --dir run --store store {TINY}");
    let mut first = workspace.spawn(&format!("{train} --set run.save_seconds=0.1"));
    wait_until(|| workspace.list("run/checkpoints").len() > 2);
    // A learner that is killed does not dismiss its workers.
    first.kill().unwrap();
    first.wait().unwrap();
    let more = games(&workspace) + 3000;
    let status = workspace.json(&format!("{train} --set network.channels=16 --games {more}"));
    let uploaded = result(worker.wait_with_output().unwrap());
    assert!(status["games"] == more && uploaded["games"].as_u64() >= Some(more));
}
