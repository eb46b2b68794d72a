"""A network's weights as NumPy arrays."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core


@dataclass(eq=False)
class Checkpoint:
    """`network` is the architecture, and `tensors` go by the names in docs/formats.md.

    `search` holds tuned search parameters as a player's options, such as `cpuct=1.2,fpu=0.2`.
    """

    game: str
    step: int
    games: int
    positions: int
    age: int
    network: dict[str, Any]
    tensors: dict[str, NDArray[np.float32]] = field(repr=False)
    search: str = ""

    @staticmethod
    def read(source: str | os.PathLike[str]) -> Checkpoint:
        """From a run's folder, `RUN:best`, a checkpoint file or `pretrained:GAME`."""
        facts, listed = _core.read_checkpoint(os.fspath(source))
        tensors = {
            name: np.frombuffer(bytearray(data), np.float32).reshape(shape)
            for name, (shape, data) in listed
        }
        return Checkpoint(**json.loads(facts), tensors=tensors)

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes a file that Sparring plays. It replaces another checkpoint, and nothing else."""
        facts = {key: value for key, value in vars(self).items() if key != "tensors"}
        tensors = {
            name: (list(np.shape(tensor)), np.asarray(tensor, "<f4").tobytes())
            for name, tensor in self.tensors.items()
        }
        _core.write_checkpoint(os.fspath(path), json.dumps(facts), tensors)
