import json
import subprocess
import sys

import clobber_onnx
import numpy as np
import onnx
import onnxruntime
import pytest
from conftest import GAMES, output, sparring


def export(run, folder):
    sparring("export", run, "--format", "onnx", "--out", folder / "net.onnx")
    return str(folder / "net.onnx")


def reference(run, network, batch):
    """Each batch, with its inputs in the layout that ONNX takes."""
    _, planes, ranks, files = onnxruntime.InferenceSession(network).get_inputs()[0].shape
    for line in output("examples/reference_outputs", run, network, batch).splitlines():
        rows = json.loads(line)
        inputs = np.array(rows["inputs"], np.float32).reshape(-1, ranks, files, planes)
        yield rows, inputs.transpose(0, 3, 1, 2)


def largest_difference(run, network):
    session, differences = onnxruntime.InferenceSession(network), []
    for batch in (1, 64):
        for rows, planes in reference(run, network, batch):
            policy, wdl, margin = session.run(None, {"planes": planes})
            values = np.hstack([wdl, margin / max(rows["margin_unit"], 1)])
            results = [{"logits": policy.ravel()[rows["legal"]], "values": values}]
            results += [rows["libtorch"], rows["simd"]]
            for part in ("logits", "values"):
                differences.append(np.ptp([result[part] for result in results], axis=0).max())
    return max(differences)


@pytest.mark.parametrize("game", GAMES)
def test_three_runtimes_agree(trained, tmp_path, game):
    network = export(trained(game), tmp_path)
    model = onnx.load(network)
    onnx.checker.check_model(model, full_check=True)
    metadata = {entry.key: entry.value for entry in model.metadata_props}
    assert metadata["game"].startswith(game) and json.loads(metadata["planes"])[0] == "board"
    assert largest_difference(trained(game), network) < 1e-4


@pytest.mark.parametrize("game", ["clobber:1x7", "crazyhouse"])
def test_the_engines_network_is_standard_too(trained, tmp_path, game):
    run, network = trained(game.split(":")[0]), str(tmp_path / "network.onnx")
    sparring("export", run, "--game", game, "--format", "engine", "--out", tmp_path)
    onnx.checker.check_model(network, full_check=True)
    assert largest_difference(run, network) < 1e-4


def test_the_documented_example(trained, tmp_path):
    network = export(trained("clobber"), tmp_path)
    for rows, planes in reference(trained("clobber"), network, 64):
        assert np.array_equal([clobber_onnx.planes(fen) for fen in rows["fens"]], planes)
    command = [sys.executable, clobber_onnx.__file__, network, "5/5/5/5/3p1/3P1 w"]
    assert subprocess.check_output(command, text=True).startswith("d1d2 wins ")
    assert sparring("match", f"{network},sims=50", "random", "--games", 20)["wins"] > 10
