"""Annotated games go through `review` and `play --resume`, and python-chess finds all of them."""

import io
import json
import random
import subprocess

import chess.pgn
import chess.variant
import pytest
from conftest import BUILD, LONG, sparring

PLAYER = "pretrained:crazyhouse,sims=0"
WORDS = ["Björn", "déjà vu", "(a)", '"so"', "1-0", "2. e4", "$4", ";", "100%", "<b>", "a\nb", "½"]
TAGS = ["Event", "Site", "White", "Black", "Annotator", "WhiteAccuracy", "ECO", "My_Tag"]


def text(rng):
    return " ".join(rng.choices(WORDS, k=rng.randint(1, 12)))


def grow(node, plies, rng, depth=0):
    """Adds a line of so many plies, with notes and with lines of its own."""
    for ply in range(plies):
        board = node.board()
        moves = [move for move in board.legal_moves if not board.gives_check(move)]
        if len(moves) < 2:
            return
        played, other = rng.sample(moves, 2)
        before, node = node, node.add_variation(played)
        node.nags.update(rng.sample([1, 2, 3, 4, 5, 6, 10, 16, 140], rng.choice([0, 0, 1, 2])))
        if rng.random() < 0.4:
            node.comments = [text(rng)]
        if depth == 0 and rng.random() < 0.5:
            node.set_clock(rng.randint(60, 600))
        if depth < 3 and (depth == 0 or ply > 0) and rng.random() < 0.25:
            side_line = before.add_variation(other)
            side_line.starting_comments = [text(rng)] * rng.randint(0, 1)
            grow(side_line, rng.randint(0, 4), rng, depth + 1)


def annotated_game(rng):
    game = chess.pgn.Game()
    board = chess.variant.CrazyhouseBoard(chess960=rng.random() < 0.3)
    if board.chess960:
        board.set_chess960_pos(rng.randrange(960))
    game.setup(board)
    game.headers["Variant"] = "Crazyhouse"
    for name in rng.sample(TAGS, rng.randint(1, len(TAGS))):
        game.headers[name] = text(rng).replace("\n", " ").replace('"', "'")
    game.comments = [text(rng)] * rng.randint(0, 1)
    grow(game, rng.randint(1, 30), rng)
    return game


def assert_holds(node, original):
    assert set(original.comments) <= set(node.comments)
    if original.parent:
        assert set(original.starting_comments) <= set(node.starting_comments)
    assert original.nags <= node.nags and original.clock() == node.clock()
    assert len(original.variations) <= len(node.variations)
    for own, theirs in zip(node.variations, original.variations, strict=False):
        assert own.move == theirs.move
        assert_holds(own, theirs)


@pytest.mark.parametrize("seed", range(200 if LONG else 12))
def test_python_chess_finds_every_tag_comment_and_variation_again(tmp_path, seed):
    rng = random.Random(seed)
    saved = annotated_game(rng).accept(chess.pgn.StringExporter(columns=rng.choice([None, 60])))
    original = chess.pgn.read_game(io.StringIO(saved))
    source = tmp_path / "source.pgn"
    source.write_bytes(saved.encode(rng.choice(["utf-8", "latin-1"])))
    before = source.read_bytes()

    def resume(path):
        move = next(iter(original.end().board().legal_moves))
        command = [BUILD / "sparring", "play", PLAYER, "--resume", path, "--json"]
        typed = f"{move.uci()}\nquit\n".encode()
        done = subprocess.run(command, input=typed, cwd=tmp_path, capture_output=True, check=True)
        return tmp_path / json.loads(done.stdout)["pgn"]

    reviewed = tmp_path / "reviewed.pgn"
    sparring("review", PLAYER, source, "--out", reviewed)
    for path in [reviewed, resume(source), resume(reviewed)]:
        game = chess.pgn.read_game(io.StringIO(path.read_text(encoding="utf-8")))
        assert game.errors == [] and original.headers.items() <= game.headers.items()
        assert_holds(game, original)
    assert source.read_bytes() == before
