//! A command replaces only what it wrote itself, and a game goes through whole.

use std::io::Write;
use std::process::Stdio;

use sparring_checkpoints::Checkpoint;

use crate::workspace::{BINARY, Workspace, result, wait_until};

/// Each command that writes a file, with the extension that it needs.
const WRITERS: [(&str, &str); 11] = [
    ("games run --out", "pgn"),
    ("games run --out", "npz"),
    ("review mcts,sims=2 mate.pgn --out", "pgn"),
    ("review mcts,sims=2 mate.pgn --out", "html"),
    ("report run --out", "html"),
    ("export run --format onnx --out", "onnx"),
    ("export run --game clobber --format nnue --time 0 --out", "nnue"),
    ("import mate.pgn --out", "games"),
    ("solve clobber:3x4 --positions 1 --out", "tsv"),
    ("play random --game clobber --pgn", "pgn"),
    ("match random random --game clobber --games 2 --pgn", "pgn"),
];

#[test]
fn no_command_loses_the_output_of_another_or_an_edit() {
    let workspace = Workspace::trained("clobber:4x4", 5);
    workspace.write("mate.pgn", "[Variant \"Crazyhouse\"]\n\n1. f3 e5 2. g4 Qh4# 0-1\n");
    let outputs = WRITERS.map(|(command, extension)| {
        workspace.json(&format!("{command} own.{extension}"));
        let output = workspace.read(&format!("own.{extension}"));
        std::fs::remove_file(workspace.path(&format!("own.{extension}"))).unwrap();
        output
    });
    for (writer, (command, extension)) in WRITERS.into_iter().enumerate() {
        let name = &format!("out.{extension}");
        for (author, output) in outputs.iter().enumerate() {
            let mut changed = output.clone();
            changed[output.len() - 12] ^= 1;
            let mut files = vec![[&output[..], b"{ my note }\n"].concat()];
            if WRITERS[author].1 == extension {
                files.push(if author == writer { changed } else { output.clone() });
            }
            for file in files {
                workspace.write(name, &file);
                let status = workspace.run(&format!("{command} {name}")).status.code();
                let now = workspace.read(name);
                let is_added_to = command.starts_with("match") && now.starts_with(&file);
                let is_refused = status == Some(2) && now == file;
                assert!(is_added_to || is_refused, "{command} onto {:?}", WRITERS[author]);
            }
        }
        // The others only ever write a new file.
        if writer < 8 {
            workspace.write(name, &outputs[writer]);
            workspace.json(&format!("{command} {name}"));
        }
    }
    assert!(workspace.list(".").iter().all(|name| !name.contains(".partial")));
}

#[test]
fn games_that_a_match_has_added_and_other_arrays_are_kept() {
    let workspace = Workspace::trained("crazyhouse", 2);
    workspace.json("games run --out x.pgn");
    workspace.json("match random random --game crazyhouse --games 2 --pgn x.pgn");
    workspace.refuses("games run --out x.pgn", "is not an earlier export of games, unchanged");
    assert_eq!(workspace.text("x.pgn").matches("[Event ").count(), 4);
    workspace.write("mine.npz", [&b"PK\x03\x04"[..], &[0; 26], b"planes.npy labels.npy"].concat());
    workspace.refuses("games run --out mine.npz", "mine.npz exists");
    let replay = workspace.list("run/replay").pop().unwrap();
    workspace.write("mate.pgn", "1. f3 e5 2. g4 Qh4# 0-1\n");
    workspace.refuses(&format!("import mate.pgn --out {replay}"), "is not imported games");
}

#[test]
fn an_export_folder_is_replaced_only_while_it_is_unchanged() {
    let workspace = Workspace::trained("clobber:4x4", 0);
    let export = "export run --format engine --out engine";
    for _ in 0..2 {
        workspace.json(export);
    }
    for (name, cause) in [("network.onnx", "was changed"), ("sparring-export.json", "unchanged")] {
        let name = &format!("engine/{name}");
        let edited = [workspace.read(name), b"\n".into()].concat();
        workspace.write(name, &edited);
        workspace.refuses(export, cause);
        assert!(workspace.read(name) == edited);
    }
}

#[test]
fn a_review_keeps_all_that_the_game_had_and_never_loses_its_input() {
    let workspace = Workspace::with_inputs();
    let review = "review pretrained:crazyhouse,sims=2";
    workspace.json(&format!("{review} clocks-and-notes.pgn --out x.pgn"));
    workspace.json(&format!("{review} clocks-and-notes.pgn --out x.html"));
    let pgn = workspace.text("x.pgn").replace('\n', " ");
    let page = workspace.text("x.html");
    for kept in ["[%clk 0:02:58] Prepared at home.", "( 2. Nf3 Nc6 )", "[%clk 0:02:41]", "Coach C"]
    {
        assert!(pgn.contains(kept) && page.contains(kept), "{kept} in {pgn}");
    }
    assert!(pgn.contains("Bc4 $1") && pgn.contains("[Annotator \"Coach C\"]"), "{pgn}");
    assert!(!pgn.contains("[Round") && page.contains(">!</span>"));

    workspace.json(&format!("{review} x.pgn --out x.pgn"));
    assert_eq!(workspace.text("x.pgn").matches("[%eval").count(), 4);
    let edited = workspace.text("x.pgn").replace("at home", "on the train");
    workspace.write("x.pgn", &edited);
    workspace.refuses(&format!("{review} x.pgn --out x.pgn"), "not an earlier review, unchanged");
    assert_eq!(workspace.text("x.pgn"), edited);

    let said = workspace.typing(&format!("{review} latin-1-names.pgn --out names.pgn"), "");
    assert!(said.contains("Björn Müller against Renée Peña"), "{said}");
    assert!(workspace.text("names.pgn").contains("[Event \"Café Cup\"]"));
}

#[test]
fn resuming_leaves_an_edited_game_alone_and_carries_its_notes_on() {
    let workspace = Workspace::with_inputs();
    let before = workspace.read("game-with-notes.pgn");
    workspace.typing("play pretrained:crazyhouse --resume game-with-notes.pgn", "quit\n");
    workspace.typing("play mcts,sims=2 --resume", "Nf3\nquit\n");
    assert!(workspace.read("game-with-notes.pgn") == before);
    assert_eq!(workspace.list("runs/games"), ["runs/games/0001.pgn"]);
    let text = workspace.text("runs/games/0001.pgn").replace('\n', " ");
    for kept in [
        "[Date \"2026.12.31\"]",
        "[White \"Player A\"]",
        "1. e4 $1 { my own notes } ( 1. d4 d5 2. c4 ) 1... e6 2. Nf3",
        "{ Played from here on by mcts,sims=2 }",
    ] {
        assert!(text.contains(kept), "{kept} in {text}");
    }
    workspace.typing("play mcts,sims=2 --resume --side black", "quit\n");
    assert!(
        workspace
            .text("runs/games/0001.pgn")
            .contains("[Black \"Player A\"]\n[WhiteType \"program\"]")
    );
    let screen = workspace.typing("play mcts,sims=2 --resume clocks-and-notes.pgn", "quit\n");
    assert!(screen.contains("Black 2:41"), "{screen}");
}

#[test]
fn a_game_under_way_is_locked_and_an_editor_costs_it_nothing() {
    let workspace = Workspace::with_inputs();
    workspace.typing("play mcts,sims=2 --game crazyhouse --pgn own.pgn", "Nf3\nquit\n");
    for (file, written) in [("game-with-notes.pgn", "runs/games/0001.pgn"), ("own.pgn", "own.pgn")]
    {
        let resume = format!("play mcts,sims=2 --resume {file}");
        let mut first = workspace.program(BINARY, &format!("{resume} --json"));
        let mut first = first.stdin(Stdio::piped()).spawn().unwrap();
        let mut keys = first.stdin.take().unwrap();
        keys.write_all(b"Nc3\n").unwrap();
        let has_moved = |text: String| text.contains("2. Nc3 ") && !text.contains("Nc3 *");
        wait_until(|| std::fs::read_to_string(workspace.path(written)).is_ok_and(has_moved));
        workspace.refuses(&resume, "another command is writing");
        workspace
            .refuses(&format!("match random random --game crazyhouse --pgn {file}"), "another");

        let edited = workspace.text(written) + "{ edited meanwhile }\n";
        workspace.write(written, &edited);
        drop(keys);
        let moved_to = result(first.wait_with_output().unwrap())["pgn"].take();
        assert_eq!(workspace.text(written), edited);
        assert!(workspace.text(moved_to.as_str().unwrap()).contains("2. Nc3"));
    }
}

#[test]
fn a_small_table_leaves_the_saved_search_whole() {
    let workspace = Workspace::new();
    let solve = "solve clobber:4x7 --dir proof --threads 1";
    workspace.json(solve);
    let nodes = workspace.json(solve)["nodes"].as_u64().unwrap();
    let size = workspace.read("proof/solver.table").len();
    workspace.json(&format!("{solve} --memory 1 --fen '4/4/4/4/4/4/Pp2 w'"));
    assert!(workspace.read("proof/solver.table").len() > size * 9 / 10);
    assert!(workspace.json(solve)["nodes"].as_u64().unwrap() < nodes + nodes / 10);
}

#[test]
fn every_byte_of_an_export_and_of_a_checkpoints_header_counts() {
    let workspace = Workspace::trained("clobber:4x4", 5);
    workspace.json("train clobber:4x4 --dir child --from run --games 0");
    workspace.json("export child --format onnx --out net.onnx");
    let checkpoint = workspace.newest_checkpoint("child");
    let export = workspace.read("net.onnx");
    let flipped = |bytes: &[u8], index: usize| {
        let mut bytes = bytes.to_vec();
        bytes[index] ^= 1;
        bytes
    };
    let age = checkpoint.windows(6).position(|window| window == b"age\\\":").unwrap() + 6;
    for index in 0..age + 40 {
        assert!(Checkpoint::parse(&flipped(&checkpoint, index), "".as_ref()).is_err(), "{index}");
    }
    for index in (0..export.len()).step_by(97).chain(export.len() - 600..export.len()) {
        assert!(sparring_onnx::Export::parse(&flipped(&export, index)).is_err(), "{index}");
    }
    workspace.write("aged.safetensors", flipped(&checkpoint, age));
    workspace.refuses("analyse aged.safetensors", "checksum does not match");
    workspace.write("net.onnx", flipped(&export, export.len() / 2));
    workspace.refuses("analyse net.onnx", "net.onnx");
}

#[test]
fn comments_in_a_runs_settings_survive_resuming() {
    let workspace = Workspace::trained("clobber:4x4", 5);
    let edited =
        workspace.text("run/config.toml").replace("batch = 64", "# Tuned\nbatch = 64 # small");
    workspace.write("run/config.toml", &edited);
    workspace.json("train --dir run --games 5 --set training.batch=32");
    assert_eq!(workspace.text("run/config.toml"), edited.replace("batch = 64", "batch = 32"));
}
