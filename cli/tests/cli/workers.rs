use crate::workspace::{TINY, Workspace, result, stderr, succeeded};

#[test]
fn workers_feed_a_learner_through_a_folder_and_leave_with_it() {
    let workspace = Workspace::new();
    workspace.write("layouts.txt", "PpPp/pPpP/PpPp b\n");
    let worker = workspace.spawn("worker --store store --name '<b>' --threads 1 --json");
    let train = format!("train san-jego --start layouts.txt --dir run {TINY}");
    let status = workspace.json(&format!("{train} --store store --games 1000"));
    let uploaded = result(worker.wait_with_output().unwrap());
    assert!(status["games"] == 1000 && status["steps"].as_u64() > Some(0));
    assert_eq!(status["workers"][0]["name"], uploaded["worker"]);
    assert!(status["workers"][0]["positions_per_second"].as_f64() > Some(0.0));
    assert!(status["games_taken"].as_u64() <= uploaded["games"].as_u64());

    workspace.json("report run");
    let page = workspace.text("run/report.html");
    let name = uploaded["worker"].as_str().unwrap();
    assert!(page.contains(name) && page.contains("oldest weights"));
    let alone = succeeded(workspace.run(&format!("{train} --games 1100")));
    assert!(!stderr(&alone).contains("warning"));
    workspace.refuses("train clobber --dir other --store store", "belongs to another run");
    assert!(!workspace.path("other").exists());
}

#[test]
fn a_wrong_store_is_refused_before_any_work() {
    let workspace = Workspace::new();
    workspace.write("mine/games/best.pgn", "");
    for (store, cause) in [
        ("ftp://host/run", "a folder or s3://"),
        ("s3://", "bucket's name"),
        ("s3://me:hush@bucket", "must not hold credentials"),
        ("mine/games/best.pgn", "cannot be a folder"),
        ("mine", "holds other files"),
    ] {
        workspace.refuses(&format!("train clobber --store {store}"), cause);
    }
    assert!(!workspace.path("runs").exists() && workspace.path("mine/games/best.pgn").exists());
}
