import collections
import re
import subprocess

import chess.pgn
import chess.variant
import pytest
from conftest import LONG, output, sparring

RESULTS = ("1-0", "0-1", "1/2-1/2")


def random_games(game, count):
    lines = output("examples/random_games", game, count).splitlines()
    return [line.split("\t") for line in lines]


def test_crazyhouse_agrees_with_python_chess():
    board, endings = chess.variant.CrazyhouseBoard(), collections.Counter()
    seen = collections.Counter()
    for fen, legal, played in random_games("crazyhouse", 2000 if LONG else 100):
        assert sorted(legal.split()) == sorted(move.uci() for move in board.legal_moves), fen
        position = board._transposition_key()
        seen[position] += 1
        if not legal:
            ending = board.result()
        elif seen[position] >= 3:
            assert board.is_repetition(3)
            ending = "1/2-1/2"
        else:
            assert played not in RESULTS, fen
            board.push_uci(played)
            continue
        assert played == ending, fen
        assert chess.variant.CrazyhouseBoard(fen).epd() == board.epd()
        endings[ending] += 1
        board.reset()
        seen.clear()
    assert set(endings) == set(RESULTS)


@pytest.mark.parametrize(
    ("game", "variant"), [("clobber", "clobber"), ("clobber:10x10", "clobber10")]
)
def test_clobber_agrees_with_fairy_stockfish(fairy, game, variant):
    rows = random_games(game, 200 if game == "clobber" else 20)
    script, moves = f"setoption name UCI_Variant value {variant}\n", []
    for _, _, played in rows:
        script += f"position fen {rows[0][0]} - - 0 1 moves {' '.join(moves)}\ngo perft 1\n"
        moves = [] if played in RESULTS else [*moves, played]
    said = subprocess.run([fairy], input=script, capture_output=True, text=True, check=True).stdout
    answers = said.split("Nodes searched")[:-1]
    for (fen, legal, played), answer in zip(rows, answers, strict=True):
        assert sorted(legal.split()) == sorted(re.findall(r"(\w+): 1\n", answer)), fen
        assert (played in RESULTS) == (not legal)
        if not legal:
            assert played == ("0-1" if fen.endswith("w") else "1-0")


@pytest.mark.parametrize(
    ("game", "limit"),
    [("clobber", "nodes=500"), ("clobber:10x10", "movetime=5"), ("crazyhouse", "tc=2+0.05")],
)
def test_matches_against_fairy_stockfish(fairy, trained, tmp_path, game, limit):
    player, pgn = f"{trained(game.split(':')[0])},sims=20", tmp_path / "games.pgn"
    engine = f"uci:{fairy},{limit},option.Hash=8"
    result = sparring("match", player, engine, "--game", game, "--games", 4, "--pgn", pgn)
    assert (result["games"], result["forfeits"]) == (4, [])
    if game == "crazyhouse":
        with pgn.open() as file:
            games = list(iter(lambda: chess.pgn.read_game(file), None))
        assert [game.errors for game in games] == [[]] * 4
        agree = [
            game.end().board().result(claim_draw=True) == game.headers["Result"] for game in games
        ]
        assert all(agree)
        winners = [{"1-0": "White", "0-1": "Black"}.get(game.headers["Result"]) for game in games]
        names = [game.headers.get(side) for game, side in zip(games, winners, strict=True)]
        assert (names.count(player), names.count(engine)) == (result["wins"], result["losses"])


def perft(board, depth):
    if depth == 1:
        return board.legal_moves.count()
    nodes = 0
    for move in list(board.legal_moves):
        board.push(move)
        nodes += perft(board, depth - 1)
        board.pop()
    return nodes


def castling_position(number):
    """A Chess960 start in which only the kings and rooks are left on their ranks."""
    board = chess.variant.CrazyhouseBoard(chess960=True)
    board.set_chess960_pos(number)
    for square in chess.SquareSet(board.knights | board.bishops | board.queens):
        board.remove_piece_at(square)
    return board


def test_chess960_castling_agrees_with_python_chess():
    for number in range(0, 960, 1 if LONG else 97):
        board = castling_position(number)
        fen = board.fen(shredder=number % 2 == 0)
        assert sparring("perft", "crazyhouse", "--fen", fen, "--depth", 3)["nodes"] == perft(
            board, 3
        )


def test_fairy_stockfish_plays_on_after_chess960_castling(fairy, tmp_path):
    book, pgn = tmp_path / "book.pgn", tmp_path / "games.pgn"
    fen = "r3k2r/pppppppp/8/8/8/8/PPPPPPPP/1R3KR1[] w GBkq - 0 1"
    book.write_text(f'[FEN "{fen}"]\n\n1. O-O O-O *\n\n1. e4 e5 2. Nf3 Nf6 3. Be2 Be7 4. O-O *\n')
    players = [f"uci:{fairy},nodes=200", "pretrained:crazyhouse,sims=2"]
    result = sparring(
        "match", *players, "--openings", book, "--games", 8, "--threads", 1, "--pgn", pgn
    )
    with pgn.open() as file:
        errors = [game.errors for game in iter(lambda: chess.pgn.read_game(file), None)]
    assert (result["forfeits"], errors) == ([], [[]] * 8)
