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
