//! `export --format nnue`, and its files in Fairy-Stockfish itself.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use sparring_games::{Game, Side, random, with_game};
use sparring_nnue::{Folder, Nnue, Student, Variant};

use crate::workspace::{Workspace, signal, stderr, succeeded, wait_until};

const CLOBBER: &str = "export pretrained:clobber --format nnue --out clobber.nnue --threads 1";

/// Returns the command of the engine. Without it the calling test is skipped, aloud.
fn fairy_stockfish() -> Option<[PathBuf; 2]> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let mut programs: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    programs.iter_mut().for_each(|folder| folder.push("node"));
    let node = programs.into_iter().find(|program| program.is_file());
    if node.is_none() || !root.join("node_modules/fairy-stockfish-nnue.wasm").exists() {
        assert!(std::env::var_os("SPARRING_TEST_ALL").is_none(), "Fairy-Stockfish is missing");
        // Unlike `eprintln!`, this is not captured by the test runner.
        let _ = writeln!(std::io::stderr(), "SKIPPED an NNUE in Fairy-Stockfish: needs npm ci");
        return None;
    }
    Some([node?, root.join("tests/web/fairy-stockfish.js")])
}

/// Returns positions of random play that the engine evaluates, each with the file's value for White.
fn expected_values<G: Game>(game: &G, nnue: &Nnue) -> Vec<(String, f32)> {
    let random = &mut random::stream(1, "nnue test", &[]);
    let mut values = Vec::new();
    for index in 0..60 {
        let mut state = game.start();
        random::play_random_moves(game, &mut state, index * 37 % 120, random);
        let sign = if game.mover(&state) == Side::White { 1.0 } else { -1.0 };
        // The fifty-move counter is left at zero, since the engine scales by it.
        let fen = game.fen(&state).split(' ').take(2).collect::<Vec<_>>().join(" ");
        if sparring_games::Explain::checked_king(&game.explainer(), &state).is_none() {
            values.push((fen, sign * nnue.evaluate(&game.diagram(&state))));
        }
    }
    values
}

#[test]
fn fairy_stockfish_loads_each_file_and_gives_its_values() {
    const UNITS_PER_PAWN: f32 = 208.0;
    let Some([node, script]) = fairy_stockfish() else { return };
    let workspace = Workspace::new();
    for variant in Variant::ALL {
        let game = variant.game();
        let name = game.uci_variant();
        let export = format!("export pretrained:{game} --format nnue --out {name}.nnue");
        let student = if let Some(shipped) = Student::shipped(variant).unwrap() {
            assert_eq!(
                workspace.json(&export)["positions"],
                shipped.history.all_labels().positions
            );
            shipped
        } else {
            workspace.json(&format!("{export} --time 1s --threads 1 --dir {name}"));
            Folder::student_in(&workspace.path(&name)).unwrap()
        };
        let nnue = Nnue::new(&student).unwrap();
        let expected = with_game!(game, game => expected_values(&game, &nnue));

        let mut commands = format!(
            "setoption name UCI_Variant value {name}\nsetoption name EvalFile value {name}.nnue\n"
        );
        commands
            .extend(expected.iter().map(|(fen, _)| format!("position fen {fen} - - 0 1\neval\n")));
        let mut engine = workspace.program(node.to_str().unwrap(), "");
        let mut engine = engine.arg(&script).stdin(Stdio::piped()).spawn().unwrap();
        engine.stdin.take().unwrap().write_all(commands.as_bytes()).unwrap();
        let output =
            String::from_utf8(succeeded(engine.wait_with_output().unwrap()).stdout).unwrap();
        let lines = output.lines().filter_map(|line| line.strip_prefix("Final evaluation"));
        let pawns: Vec<f32> =
            lines.map(|line| line.split_whitespace().next().unwrap().parse().unwrap()).collect();
        assert_eq!(pawns.len(), expected.len(), "{output}");
        assert!(pawns.iter().any(|value| value.abs() > 0.5), "{name} has no opinion: {pawns:?}");
        for (pawns, (fen, value)) in pawns.into_iter().zip(expected) {
            // The engine prints hundredths of a pawn, and rounds down three times before that.
            assert!(
                (pawns * UNITS_PER_PAWN - value).abs() < 4.5,
                "{fen}: {pawns} pawns, not {value}"
            );
        }
    }
}

#[test]
fn a_match_notices_an_engine_that_did_not_load_its_network() {
    let Some(engine) = fairy_stockfish() else { return };
    let workspace = Workspace::new();
    workspace.json(&format!("{CLOBBER} --time 0"));
    workspace.write("other.nnue", workspace.read("clobber.nnue"));
    workspace.write("clobber-cut.nnue", &workspace.read("clobber.nnue")[..1000]);
    let [node, script] = engine.each_ref().map(|path| path.display());
    let with = |file: &str| {
        let player = format!("uci:{node} {script},nodes=100,patience=25000,option.EvalFile={file}");
        format!("match '{player}' random --game clobber --games 2 --threads 1")
    };
    assert_eq!(workspace.json(&with("clobber.nnue"))["forfeits"], serde_json::json!([]));
    workspace.refuses(&with("other.nnue"), "unless the file's name starts with 'clobber'");
    workspace.refuses(&with("clobber-cut.nnue"), "did not load the network clobber-cut.nnue");
}

#[test]
fn a_folder_keeps_its_labels_through_a_kill_and_a_stop() {
    let workspace = Workspace::new();
    let shards = || workspace.list("d/labels").into_iter().filter(|it| it.ends_with(".labels"));
    for ending in [libc::SIGKILL, libc::SIGINT] {
        let before = shards().count();
        let export = workspace.spawn(&format!("{CLOBBER} --dir d --time 1h"));
        wait_until(|| shards().count() > before);
        workspace
            .refuses(&CLOBBER.replace("clobber.nnue", "clobber-2.nnue --dir d"), "another command");
        signal(&export, ending);
        let output = export.wait_with_output().unwrap();
        assert!(!output.status.success() && !workspace.path("clobber.nnue").exists());
        assert_eq!(stderr(&output).contains("goes on from here"), ending == libc::SIGINT);
    }
    let kept: Vec<_> = shards().collect();
    // There is so much to train on that a short call labels no more. Its teacher goes through libtorch below.
    let first = workspace.json(&format!("{CLOBBER} --dir d --time 0"));
    assert_eq!(shards().collect::<Vec<_>>(), kept);
    assert!((0.0..0.5).contains(&first["held_out_error"].as_f64().unwrap()), "{first}");
    let workspace = workspace.with_libtorch();
    let second = workspace.json(&format!("{CLOBBER} --from d --time 0 --device cpu:0,1"));
    assert!(second["positions"].as_u64() > first["positions"].as_u64(), "{first} {second}");
    assert_eq!(workspace.list("."), ["./clobber.nnue", "./d"]);

    let other = "export pretrained:clobber:10x10 --format nnue --out clobber10.nnue";
    workspace.refuses(&format!("{other} --dir d"), "holds labels of clobber:5x6");
    workspace.refuses(&format!("{other} --dir d --game clobber"), "labels of another checkpoint");
    workspace.refuses(&format!("{other} --from d"), "is a student of clobber:5x6");
    workspace.write(&kept[0], &workspace.read(&kept[0])[..100]);
    let damaged = workspace.run(&format!("{CLOBBER} --dir d --time 0"));
    assert!(stderr(&damaged).contains(&format!("{} is damaged", kept[0])), "{}", stderr(&damaged));
}

#[test]
fn what_cannot_be_distilled_is_refused_at_once() {
    let workspace = Workspace::new();
    workspace.write("mine/notes.txt", "mine");
    workspace.refuses(&format!("{CLOBBER} --dir mine"), "mine holds notes.txt");
    workspace.refuses(&format!("{CLOBBER} --game clobber:6x6"), "does not play clobber:6x6");
    workspace.refuses(&CLOBBER.replace(":clobber", ":san-jego"), "does not play san-jego");
    workspace.refuses("export pretrained:clobber --format onnx --out x --time 1m", "--format nnue");
    assert_eq!([workspace.list("."), workspace.list("mine")], [["./mine"], ["mine/notes.txt"]]);
}
