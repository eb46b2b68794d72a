"""`sparring play` through a pseudo-terminal."""

import os
import pty
import re
import select
import subprocess
import time

import chess.pgn
from conftest import BUILD


class Terminal:
    def __init__(self, folder, *arguments):
        self.screen, inner = pty.openpty()
        command = [BUILD / "sparring", "play", *arguments]
        ends = {"stdin": inner, "stdout": inner, "stderr": inner}
        self.process = subprocess.Popen(command, cwd=folder, env={"TERM": "xterm"}, **ends)
        os.close(inner)

    def read_until(self, pattern):
        seen = b""
        while not re.search(pattern, seen.decode(errors="replace"), re.DOTALL):
            assert select.select([self.screen], [], [], 60)[0], seen
            seen += os.read(self.screen, 65536)
        return seen.decode(errors="replace")

    def type(self, line, awaited="> "):
        os.write(self.screen, f"{line}\n".encode())
        return self.read_until(awaited)


def test_a_game_is_killed_and_resumed_with_its_clocks(tmp_path):
    player = "pretrained:crazyhouse,movetime=400"
    terminal = Terminal(tmp_path, player, "--side", "black", "--tc", "600+5")
    screen = terminal.read_until("> ")
    assert "thinking of" in screen and re.search(r"White plays \S+  \(White \d+%\)", screen)
    assert " h  g  f  e  d  c  b  a" in screen
    assert len(re.findall("48;5;(100|143)m", screen)) == 2, "the last move is marked"
    assert "no such knight can reach d5" in terminal.type("nd5")
    terminal.type("clock white 4:30")
    terminal.type("clock black 3:00")
    terminal.type("nc6", "White plays.*> ")
    fen = re.search(r"\S+ b KQkq - \d 2", terminal.type("fen"))[0].split("\x1b[K")[-1]
    terminal.read_until("Black 3:02")

    path = tmp_path / "runs/games/0001.pgn"
    while chess.pgn.read_headers(path.open())["BlackClock"] > "0:03:03":
        time.sleep(0.05)
    terminal.process.kill()
    terminal.process.wait()
    tags = chess.pgn.read_headers(path.open())
    assert "0:04:00" < tags["WhiteClock"] < "0:04:35" and tags["BlackClock"] > "0:02:00"

    terminal = Terminal(tmp_path, player, "--resume")
    screen = terminal.read_until("> ")
    shown = re.search(r"White (\S+)   Black (\d:\d\d)", screen)
    assert shown[1] == tags["WhiteClock"][3:7] and "2:00" < shown[2] <= tags["BlackClock"][3:7]
    assert fen in terminal.type("fen")
    terminal.type("resign", "Black resigned")
    assert terminal.process.wait() == 0
    game = chess.pgn.read_game(path.open())
    clocks = [node.clock() for node in game.mainline()]
    assert (game.errors, game.headers["Result"], len(clocks)) == ([], "1-0", 3)
    assert clocks[0] > 500 > clocks[2] > 200 > clocks[1]
