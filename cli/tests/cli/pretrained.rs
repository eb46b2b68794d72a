use crate::workspace::Workspace;

/// Fails if a game's planes or policy layout drift from what the shipped weights were trained on.
/// A policy that knows nothing wins about half.
#[test]
fn every_shipped_player_knows_its_game() {
    let workspace = Workspace::new();
    for (name, game) in [
        ("clobber", "clobber:5x6"),
        ("clobber:10x10", "clobber:10x10"),
        ("cannibal", "cannibal:5x6"),
        ("san-jego", "san-jego:5x6"),
        ("san-jego-oppose", "san-jego-oppose:5x6"),
        ("crazyhouse", "crazyhouse"),
    ] {
        let result = workspace.json(&format!("match pretrained:{name},sims=0 random --games 100"));
        assert!(result["game"] == game && result["wins"].as_u64() >= Some(70), "{result}");
    }
}

#[test]
fn a_shipped_player_is_a_checkpoint_like_any_other() {
    let workspace = Workspace::new();
    workspace.json("export Pretrained:Clobber:5x6 --format onnx --out player.onnx");
    workspace.json("train clobber:4x4 --dir run --from pretrained:clobber --games 0");
    let best = |player| {
        workspace
            .json(&format!("analyse {player},sims=0 --fen 'PpPpP/pPpPp/P1PpP/pP1Pp/PpPpP/pPp1p w'"))
            ["best_move"]
            .clone()
    };
    assert_eq!([best("player.onnx"), best("run")], [(); 2].map(|()| best("pretrained:clobber")));
    workspace.refuses("analyse pretrained:clobber:7x7", "shipped for clobber, clobber:10x10");
    workspace.refuses("analyse pretrained:clober", "did you mean 'clobber'");
}
