"""A bundle runs with nothing but a copy of the PyTorch that it was built for."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import LONG, need

SCRIPT = Path(__file__).parents[2] / "scripts/bundle"


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, **options)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    need(os.environ.get("LIBTORCH"), "LIBTORCH, which ./check sets,")
    folder = tmp_path_factory.mktemp("a bundle")
    subprocess.run([SCRIPT, folder], check=True)
    return folder


def test_a_bundle_is_small_and_finds_libtorch_in_another_place(bundle, tmp_path):
    assert sum(file.stat().st_size for file in bundle.rglob("*")) < 50_000_000
    (tmp_path / "torch").symlink_to(os.environ["LIBTORCH"])
    for env in [{"LIBTORCH": f"{tmp_path}/torch"}, {"LD_LIBRARY_PATH": f"{tmp_path}/torch/lib"}]:
        said = run(bundle / "sparring", "doctor", "--json", env=env | {"LD_DEBUG": "libs"})
        assert json.loads(said.stdout)["ok"]
        assert f"calling init: {tmp_path}/torch/lib/libtorch_cpu.so" in said.stderr


def test_a_bundle_reads_what_is_typed(bundle):
    play = [bundle / "sparring", "play", "random", "--game", "clobber:2x1"]
    said = run(*play, input="b1a1\n", env={"LIBTORCH": os.environ["LIBTORCH"]})
    assert "White wins" in said.stdout


def test_another_release_is_refused_with_the_fix(bundle, tmp_path):
    other = shutil.copytree(bundle, tmp_path / "other")
    (other / "bin/torch-release").write_text("2.4.1\n")
    said = run(other / "sparring", "doctor", env={"LIBTORCH": os.environ["LIBTORCH"]})
    assert said.returncode == 1 and "needs PyTorch 2.4.1" in said.stderr and "holds" in said.stderr


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "sparring").write_text("mine")
    assert run(SCRIPT, tmp_path).returncode == 2 and (tmp_path / "sparring").read_text() == "mine"


def test_the_selftest_logs_a_failure_and_fails(bundle, tmp_path):
    shutil.copy(bundle / "selftest", tmp_path)
    (tmp_path / "sparring").write_text('#!/bin/sh\necho "$*: no kernel" >&2\nexit 1\n')
    (tmp_path / "sparring").chmod(0o755)
    assert run(tmp_path / "selftest", cwd=tmp_path, env={}).returncode == 1
    assert (tmp_path / "selftest.log").read_text().endswith("doctor --full: no kernel\n")


@pytest.mark.skipif(not LONG, reason="it takes minutes, so it needs SPARRING_LONG=1")
def test_the_whole_selftest_passes(bundle, tmp_path):
    said = run(bundle / "selftest", cwd=tmp_path, env={"LIBTORCH": os.environ["LIBTORCH"]})
    assert said.returncode == 0, said.stdout
