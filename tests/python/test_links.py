"""A folder store on a mount without hard links, as a preloaded library simulates one."""

import os
import subprocess

from conftest import BUILD

NO_LINKS = """
#include <errno.h>
extern "C" int linkat(int, const char *, int, const char *, int) { errno = EPERM; return -1; }
"""


def test_a_store_needs_no_hard_links(tmp_path):
    build = ["c++", "-x", "c++", "-shared", "-fPIC", "-o", tmp_path / "no-links.so", "-"]
    subprocess.run(build, input=NO_LINKS, text=True, check=True)
    place = {"cwd": tmp_path, "env": {**os.environ, "LD_PRELOAD": str(tmp_path / "no-links.so")}}
    assert subprocess.run(["ln", "no-links.so", "link"], capture_output=True, **place).returncode

    def start(line):
        return subprocess.Popen([BUILD / "sparring", *line.split()], **place)

    train = "train clobber:4x4 --store store --threads 1 --set network.channels=8 --games"
    assert start(f"{train} 0").wait() == 0
    (tmp_path / "store/games").mkdir(exist_ok=True)
    (tmp_path / "store/games/junk").write_text("junk")
    learner, worker = start(f"{train} 20"), start("worker --store store --threads 1")
    assert learner.wait(120) == 0
    worker.terminate()
    worker.wait(120)
    assert (tmp_path / "store/set-aside/junk").read_text() == "junk"
