"""Tries a game in Python on random play, before anything is trained on it."""

import random
import time

import numpy as np

from ._rules import Facts, Rules, extended

GAMES = 10
#: A slow game is tried for no longer than this many seconds.
SECONDS = 2.0


def check(rules: Rules, symmetries: list[list[int]]) -> float:
    """Raises ValueError at a broken contract. Returns the seconds that a position takes.

    Each of the `symmetries` lists where the squares land.
    """
    chance = random.Random(0)
    began = time.perf_counter()
    costs = []
    for _ in range(GAMES):
        path = b""
        history: list[tuple[bytes, Facts]] = []
        while len(history) <= rules.max_plies and time.perf_counter() < began + SECONDS:
            before = time.perf_counter()
            facts = rules.describe(path)
            costs.append(time.perf_counter() - before)
            history.append((path, facts))
            if not facts[2]:
                break
            path = extended(path, chance.choice(facts[2]))
        _check_repeatable(rules, history)
        for images in symmetries:
            _check_symmetry(rules, history, images)
    return float(np.median(costs))


def _check_repeatable(rules: Rules, history: list[tuple[bytes, Facts]]) -> None:
    fresh = Rules(rules.game)
    for path, facts in history:
        if rules.describe(path) != facts:
            raise rules.error("play has changed the state that it was given; copy it first", path)
    for path, facts in history:
        if fresh.describe(path) != facts:
            raise rules.error("the same moves give another position the second time", path)


def _check_symmetry(rules: Rules, history: list[tuple[bytes, Facts]], images: list[int]) -> None:
    """Where the start is its own image, the image of a game must be a game too."""
    planes = rules.shape[0]
    sources = np.argsort(images)
    image_path = b""
    is_followed = True
    for path, (mover, result, legal, data) in history:
        moves = sorted({rules.turn(action, images) for action in legal})
        if len(moves) < len(legal):
            raise rules.error("turn gives two legal moves the same image", path)
        turned = np.frombuffer(data, np.uint8).reshape(planes, -1)[:, sources].tobytes()
        if not path:
            is_followed = turned == data
        else:
            last = int(np.frombuffer(path, np.uint16)[-1])
            image_path = extended(image_path, rules.turn(last, images))
        if is_followed and rules.describe(image_path) != (mover, result, moves, turned):
            raise rules.error("the mirrored game differs; check symmetries and turn", path)
