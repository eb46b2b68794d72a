"""What `sparring games` writes, read by python-chess and NumPy."""

import chess.pgn
import numpy as np
import pytest
from conftest import GAMES, sparring


def test_python_chess_replays_the_games_with_their_values(trained, tmp_path):
    written = sparring("games", trained("crazyhouse"), "--out", tmp_path / "games.pgn")
    sparring("games", trained("crazyhouse"), "--out", tmp_path / "games.npz")
    arrays, fens, games = np.load(tmp_path / "games.npz"), [], 0
    with open(tmp_path / "games.pgn") as file:
        while game := chess.pgn.read_game(file):
            games += 1
            assert not game.errors
            board = game.end().board()
            assert not board.is_checkmate() or board.result() == game.headers["Result"]
            searched = [node for node in game.mainline() if node.eval() is not None]
            fens += [node.parent.board().fen().split()[:3] for node in searched]
    assert (games, len(fens)) == (20, written["positions"])

    def unordered(fields):
        """Programs differ in the order of a pocket."""
        return [fields[0].split("[")[0], sorted(fields[0]), *fields[1:3]]

    assert [*map(unordered, fens)] == [unordered(fen.split()) for fen in arrays["fen"]]


@pytest.mark.parametrize("game", GAMES)
def test_the_arrays_hold_distributions_over_legal_moves(trained, tmp_path, game):
    written = sparring("games", trained(game), "--last", 5, "--out", tmp_path / "games.npz")
    arrays = dict(np.load(tmp_path / "games.npz"))
    assert written["games"] == 5 and {*map(len, arrays.values())} == {written["positions"]}
    for name in ["policy", "value"]:
        np.testing.assert_allclose(arrays[name].sum(1), 1, atol=1e-3)
    assert not arrays["policy"][~arrays["legal"]].any()
    assert arrays["legal"][np.arange(written["positions"]), arrays["action"]].all()


def test_python_chess_reads_a_review(tmp_path):
    played, reviewed = tmp_path / "played.pgn", tmp_path / "reviewed.pgn"
    players = ["pretrained:crazyhouse,level=1", "pretrained:crazyhouse,level=3"]
    sparring("match", *players, "--games", 1, "--pgn", played)
    review = sparring("review", "pretrained:crazyhouse,sims=16", played, "--out", reviewed)
    moves = review["games"][0]["moves"]
    game = chess.pgn.read_game(reviewed.open())
    assert game.errors == [] and game.headers["White"] in players
    assert [node.move.uci() for node in game.mainline()] == [move["move"] for move in moves]
    assert any(move["judgement"] != "ok" for move in moves)
    glyphs = {"ok": set(), "inaccuracy": {6}, "mistake": {2}, "blunder": {4}}
    for node, move in zip(game.mainline(), moves, strict=True):
        assert node.nags == glyphs[move["judgement"]] and node.eval() is not None
        better = [other.move.uci() for other in node.parent.variations[1:]]
        assert better == ([move["best_move"]] if node.nags else [])
