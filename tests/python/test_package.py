"""The Python package, installed as a user would: away from the checkout, and without libtorch."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from conftest import BUILD, need, sparring

ROOT = Path(__file__).parents[2]
# Optimising all but the network's kernels would add minutes to the build.
QUICK_BUILD = "[profile.release]\nopt-level = 0\npackage.sparring-simd.opt-level = 2\n"
TORCH_NEEDS = ["filelock", "typing-extensions", "sympy", "networkx", "jinja2", "fsspec"]


def git(*arguments, cwd):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org", *arguments]
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


class Environment:
    def __init__(self, folder):
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", folder], check=True)
        self.folder, self.python = folder, folder / "bin/python"
        need(self.pip("numpy").returncode == 0, "NumPy from a package index")

    def pip(self, *arguments, **options):
        pip = [sys.executable, "-m", "pip", "--python", self.python, "install", "--no-compile"]
        return subprocess.run([*pip, *arguments], check=False, **options)

    def run(self, *arguments, cwd=None, env=None):
        command = [self.python, "-W", "error::UserWarning:sparring", *arguments]
        said = subprocess.run(
            command, cwd=cwd or self.folder, env=env or {}, capture_output=True, text=True
        )
        assert said.returncode == 0, said.stdout + said.stderr
        return said.stdout

    def script(self, text, *arguments):
        return self.run("-c", "import sparring, sys\n" + textwrap.dedent(text), *arguments)


@pytest.fixture(scope="module")
def from_git(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("package")
    listed = git("ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).is_file(), listed.split("\0")):
        (scratch / "source" / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, scratch / "source" / name)
    for command in ["init", "add .", "commit --message source"]:
        git(*command.split(), cwd=scratch / "source")
    commit = git("rev-parse", "HEAD", cwd=scratch / "source").strip()
    (scratch / ".cargo").mkdir()
    (scratch / ".cargo/config.toml").write_text(QUICK_BUILD)

    torch = ("LIBTORCH", "CXXFLAGS", "CPLUS_INCLUDE_PATH", "LD_LIBRARY_PATH", "PIP_NO_CACHE_DIR")
    env = {name: value for name, value in os.environ.items() if not name.startswith(torch)}
    env |= {"TMPDIR": str(scratch), "CARGO_TARGET_DIR": str(BUILD.parent / "python")}
    url = f"git+{(scratch / 'source').as_uri()}@{commit}#subdirectory=python"
    environment = Environment(scratch / "venv")
    environment.pip(url, "--cache-dir", scratch / "cache", env=env).check_returncode()
    return environment


@pytest.fixture(scope="module")
def from_wheel(from_git, tmp_path_factory):
    """pip has kept the wheel that it built."""
    (wheel,) = from_git.folder.parent.glob("cache/wheels/**/sparring-*.whl")
    environment = Environment(tmp_path_factory.mktemp("wheel"))
    environment.pip(wheel).check_returncode()
    return environment


@pytest.mark.parametrize("source", ["from_git", "from_wheel"])
def test_the_readme_lines_run_without_libtorch(source, request, trained, tmp_path):
    game, lines = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    shutil.copytree(trained("clobber"), tmp_path / "runs/clobber")
    lines += "assert 'libtorch' not in open('/proc/self/maps').read()\n"
    said = request.getfixturevalue(source).run("-c", lines, cwd=tmp_path).splitlines()
    assert re.fullmatch(r"([a-e][1-6]){2}", said[0]) and said[1] == "win"
    assert len(game.splitlines()) <= 40 and "seconds=20" in game and "games=100" in game
    # This build is not optimised, so the test counts games in place of seconds, and plays fewer.
    # Both sources hold the same module, so it has to learn only once.
    trained_on, played, least = (100, 40, 0.95) if source == "from_wheel" else (5, 2, 0)
    game = game.replace("games=100", f"games={played}")
    game = game.replace("seconds=20", f"games={trained_on}, seed=1")
    assert least <= float(request.getfixturevalue(source).run("-c", game, cwd=tmp_path)) <= 1


def test_positions_are_values_that_draw_themselves(from_wheel):
    from_wheel.script("""
        import pickle, xml.dom.minidom, pathlib
        position = start = sparring.Game("crazyhouse").start()
        for move in "f3 e7e5 g4 Qh4".split():
            position = position.play(move)
        assert (len(start.moves), position.moves, position.outcome.winner) == (20, [], "black")
        assert pickle.loads(pickle.dumps(position)) == position != start
        xml.dom.minidom.parseString(position._repr_svg_())
        game = sparring.Game("clobber:4x4")
        assert game.random_start(1) == game.random_start(1) != game.random_start(2)
        assert pathlib.Path(sparring.__file__).with_name("py.typed").exists()
    """)


def test_bad_input_raises_value_error(from_wheel):
    from_wheel.script("""
        game, player = sparring.Game("clobber"), sparring.Player("pretrained:clobber")
        for cause, call in [
            ("chess", lambda: sparring.Game("chess")),
            ("a1a1", lambda: game.start().play("a1a1")),
            ("X", lambda: game.position("PXp w")),
            ("nowhere", lambda: sparring.Player("nowhere")),
            ("nowhere", lambda: sparring.read_games("nowhere")),
            ("colour", lambda: player.analyse(colour=2)),
            ("crazyhouse", lambda: player.analyse(sparring.Game("crazyhouse").start())),
        ]:
            try:
                call()
            except ValueError as error:
                assert cause in str(error), error
            else:
                raise AssertionError(cause)
    """)


def test_a_search_releases_the_gil_and_ends_at_ctrl_c(from_wheel):
    """The signal comes from a thread, which cannot run while a search holds the GIL."""
    from_wheel.script("""
        import faulthandler, os, signal, threading
        signal.signal(signal.SIGINT, signal.default_int_handler)
        faulthandler.dump_traceback_later(120, exit=True)
        player = sparring.Player("pretrained:clobber")
        start = sparring.Game("clobber:10x10").start()
        for search in [
            lambda: player.analyse(start, movetime=1_000_000),
            lambda: sparring.solve(start, threads=2),
        ]:
            threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
            try:
                search()
            except KeyboardInterrupt:
                continue
            raise AssertionError("the search ended by itself")
    """)


@pytest.mark.parametrize("game", ["crazyhouse", "san-jego"])
def test_a_runs_games_are_the_arrays_of_the_command(from_wheel, trained, tmp_path, game):
    sparring("games", trained(game), "--out", tmp_path / "games.npz")
    script = """
        import numpy as np
        run, written, game = sys.argv[1], np.load(sys.argv[2]), sparring.Game(sys.argv[3])
        whole, parts = sparring.read_games(run), list(sparring.iter_games(run, positions=50))
        assert len(parts) > 1 and set(whole) == set(written)
        for name in written:
            assert np.array_equal(whole[name], written[name]), name
            assert np.array_equal(np.concatenate([part[name] for part in parts]), written[name])
        position = game.position(whole["fen"][0])
        assert sorted(map(position.action, position.moves)) == list(whole["legal"][0].nonzero()[0])
    """
    from_wheel.script(script, trained(game), tmp_path / "games.npz", game)


def test_the_example_fine_tunes_a_checkpoint_that_sparring_plays(from_git, trained, tmp_path):
    torch = Path(need(os.environ.get("LIBTORCH"), "LIBTORCH, which ./check sets,"))
    need((torch / "__init__.py").exists(), "PyTorch for Python")
    from_git.pip(*TORCH_NEEDS).check_returncode()
    tuned, run = tmp_path / "tuned.safetensors", trained("san-jego")
    said = from_git.run(
        *[ROOT / "examples/fine_tune.py", "pretrained:san-jego", run, tuned, "--steps", "10"],
        env={"PYTHONPATH": str(torch.parent)},
    )
    first, before, after, last = map(float, re.findall(r"\d+\.\d+(?:e-\d+)?(?=\s)", said))
    assert max(first, last) < 1e-3 and after < before, said
    assert sparring("match", f"{tuned},sims=0", "random", "--games", 40)["wins"] > 30


def test_training_from_python(from_wheel):
    """The cases import the package, so they run where it is installed."""
    need(from_wheel.pip("chess", "open_spiel", "pytest").returncode == 0, "OpenSpiel from an index")
    cases = Path(__file__).with_name("training_cases.py")
    options = [
        "--noconftest",
        "-p",
        "no:cacheprovider",
        "-c",
        os.devnull,
        "--rootdir",
        cases.parent,
    ]
    from_wheel.run("-m", "pytest", *options, cases, env={"PYTHONPATH": str(ROOT / "examples")})
