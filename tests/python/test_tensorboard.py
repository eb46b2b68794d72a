import json

import pytest
from conftest import sparring
from tensorboard.backend.event_processing import plugin_event_accumulator
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def test_events_show_the_metrics_across_a_resume(tmp_path):
    for games in (50, 100):
        sparring("train", "san-jego:3x4", "--dir", tmp_path, "--games", games, "--seed", 1)
    lines = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    events = EventAccumulator(str(tmp_path / "tensorboard")).Reload()
    names = {name for line in lines for name in line} - {"version", "phase"}
    assert set(events.Tags()["scalars"]) == names >= {"games", "policy_loss", "margin_loss"}
    for name in names:
        expected = [(line["steps"], pytest.approx(line[name])) for line in lines if name in line]
        assert [(event.step, event.value) for event in events.Scalars(name)] == expected


def test_an_open_tensorboard_shows_the_history_once_after_a_resume(tmp_path):
    events = plugin_event_accumulator.EventAccumulator(str(tmp_path / "tensorboard"))
    for games in (50, 100):
        sparring("train", "san-jego:3x4", "--dir", tmp_path, "--games", games, "--seed", 1)
        events.Reload()
    lines = [json.loads(line) for line in (tmp_path / "metrics.jsonl").read_text().splitlines()]
    assert [event.step for event in events.Tensors("games")] == [line["steps"] for line in lines]
