import shutil
import subprocess

import chess.engine
import chess.variant
import pytest
from conftest import GAMES, sparring

Board = chess.variant.CrazyhouseBoard


@pytest.fixture(scope="module")
def program(trained, tmp_path_factory):
    folder = tmp_path_factory.mktemp("engine")
    sparring("export", trained("crazyhouse"), "--format", "engine", "--out", folder / "first")
    return shutil.move(folder / "first", folder / "moved") / "sparring-engine"


@pytest.fixture
def engine(program):
    with chess.engine.SimpleEngine.popen_uci(str(program), cwd="/", env={}) as engine:
        yield engine


def talk(program, *lines):
    script = "".join(f"{line}\r\n" for line in lines)
    said = subprocess.run([program], input=script, capture_output=True, text=True, timeout=60)
    assert (said.returncode, said.stderr) == (0, "")
    return [line for line in said.stdout.splitlines() if not line.startswith("info depth")]


def test_it_needs_no_libtorch(program):
    libraries = subprocess.check_output(["ldd", program], text=True)
    assert "libc" in libraries and "torch" not in libraries


@pytest.mark.parametrize("game", GAMES)
def test_every_game_plays_as_an_outside_engine(trained, tmp_path, game):
    for _ in range(2):
        sparring("export", trained(game), "--format", "engine", "--out", tmp_path)
    player = f"uci:{tmp_path}/sparring-engine,nodes=20,option.skill level=15"
    result = sparring("match", player, "random", "--game", game, "--games", 2)
    assert (result["games"], result["forfeits"]) == (2, [])


def test_games_under_a_clock_with_pondering(engine):
    board = Board()
    while not board.is_game_over(claim_draw=True) and board.ply() < 40:
        limit = chess.engine.Limit(white_clock=0.3, black_clock=0.3, white_inc=0.01, black_inc=0.01)
        result = engine.play(board, limit, ponder=True)
        board.push(result.move)
        if not board.is_game_over():
            board.push(result.ponder or next(iter(board.legal_moves)))
    assert board.is_valid() and board.ply() > 3


def test_analysis_lines(engine):
    engine.configure({"UCI_ShowWDL": True, "Threads": 2, "Hash": 4})
    lines = engine.analyse(Board(), chess.engine.Limit(nodes=300), multipv=3)
    assert len({line["pv"][0] for line in lines}) == 3
    assert all(line["nodes"] == 300 and line["wdl"].white().total() == 1000 for line in lines)
    only = [chess.Move.from_uci("h2h3")]
    assert engine.play(Board(), chess.engine.Limit(depth=4), root_moves=only).move == only[0]
    assert len(engine.analyse(Board(), chess.engine.Limit(nodes=50), multipv=20)) == 20
    mate = Board("5rk1/5ppp/7B/8/8/8/8/K5R1[N] w - - 0 1")
    assert engine.analyse(mate, chess.engine.Limit(nodes=10))["score"].white().mate() == 2


def test_history_counts_for_repetition(program):
    shuffle = "g1f3 g8f6 f3g1 f6g8 g1f3 g8f6 f3g1"
    script = f"position startpos moves {shuffle}\nsetoption name uci_showwdl value true\n"
    script += "go nodes 50 searchmoves f6g8\n"
    assert "wdl 0 1000 0" in subprocess.check_output([program], input=script, text=True)


def test_commands_during_a_search(program):
    said = talk(
        program,
        "go infinite",
        "setoption name Hash value 8",
        "isready",
        "nonsense",
        "stop",
        "isready",
    )
    assert [line.split()[0] for line in said] == ["readyok", "bestmove", "readyok"]
    for script in (
        ["go infinite"],
        ["go movetime 20.5"],
        ["go ponder wtime 50 btime 50", "ponderhit"],
        ["go nodes 100000000", "ucinewgame"],
        ["go movetime 999999", "quit"],
        ["setoption name Contempt value 3", "go wtime -5 btime 10 movestogo 0"],
    ):
        assert [line.split()[0] for line in talk(program, *script)] == ["bestmove"], script


def test_finished_and_unreadable_positions(program):
    mated = "position startpos moves f2f3 e7e5 g2g4 d8h4"
    assert talk(program, mated, "go nodes 5") == ["bestmove 0000"]
    error, answer = talk(program, "position startpos moves e2e5", "go nodes 5")
    assert "e2e5" in error and answer == "bestmove 0000"
    ninth_rank = "position fen 6k1/5ppp/8/8/8/8/8/4K3/R w - -"
    assert talk(program, ninth_rank, "go nodes 5")[0].startswith("bestmove R@")


def test_debug_mode_counts_evaluations(program):
    assert not any("evaluations" in line for line in talk(program, "go nodes 0"))
    said = talk(program, "debug on", "go nodes 0", "position startpos moves e2e4", "go nodes 0")
    counts = [line.split()[:4] for line in said if "evaluations" in line]
    assert counts == [["info", "string", "evaluations", "1"]] * 2


def test_any_part_of_a_clock_is_answered(program):
    with subprocess.Popen(
        [program], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as it:
        for command in ("go btime 300", "go winc 50"):
            print(command, file=it.stdin, flush=True)
            assert any(line.startswith("bestmove") for line in it.stdout)
        it.stdin.close()


@pytest.mark.parametrize(
    "fen",
    [
        "5r1k/6pp/7N/8/8/8/6PP/7K[Q] w - - 0 1",
        "5rk1/5Npp/8/8/8/1Q6/8/7K[] w - - 0 1",
        "5rk1/6pp/7N/8/8/1Q6/8/7K[] b - - 0 1",
        "kbK5/pp6/1P6/8/8/8/8/R7[] w - - 0 1",
    ],
)
def test_the_line_of_a_mate_runs_to_the_mate(engine, fen):
    board = Board(fen)
    info = engine.analyse(board, chess.engine.Limit(nodes=800))
    for move in info["pv"]:
        board.push(move)
    assert board.is_checkmate()
    assert (len(info["pv"]) + 1) // 2 == abs(info["score"].relative.mate())


def test_the_default_options_of_lichess_bot_are_taken(engine):
    options = {"Move Overhead": 100, "Threads": 4, "Hash": 512, "UCI_ShowWDL": True}
    engine.configure({**options, "SyzygyPath": "./syzygy/"})
    assert engine.play(Board(), chess.engine.Limit(nodes=5)).move in Board().legal_moves


def test_a_level_limits_the_search_and_varies_the_opening(engine):
    engine.configure({"Level": 1})
    played = [engine.play(Board(), chess.engine.Limit(time=60)).move for _ in range(20)]
    assert len(set(played)) > 3
