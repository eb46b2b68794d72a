import importlib.util
import os
import re
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import launch
import pytest
from conftest import BUILD, need, sparring
from servers import KEY, SECRET, Process, Seaweed, free_ports, ray_head, ray_node, wait_until

BINARY = BUILD / "sparring"
LAUNCH = [sys.executable, launch.__file__, "--program", BINARY]
SETTINGS = ["network.blocks=1", "network.channels=8", "selfplay.simulations=8"]
SETTINGS += ["training.samples_per_position=0.5", "run.save_seconds=1", "run.rating_share=0"]
SETTINGS += ["store.patience_seconds=2", "replay.min_window=20000"]


@pytest.fixture
def start(tmp_path):
    """Starts a named process, which the end of the test kills."""
    need(importlib.util.find_spec("ray"), "Ray")
    started = []
    # Ray's sockets need a short path.
    with tempfile.TemporaryDirectory() as home:
        environment = {"PATH": os.environ["PATH"], "RAY_TMPDIR": home}
        environment |= {"RAY_AUTH_TOKEN": secrets.token_hex(32), "RAY_worker_niceness": "0"}
        environment |= launch.keep_ray_at_home(Path(home))

        def start(name, command, more=None):
            started.append(Process(command, tmp_path / f"{name}.log", environment | (more or {})))
            return started[-1]

        yield start
        for process in started:
            process.kill()


def train(store, *flags):
    settings = [f"--set={setting}" for setting in SETTINGS]
    return [
        BINARY,
        "train",
        "clobber",
        "--dir=run",
        "--threads=1",
        f"--store={store}",
        *settings,
        *flags,
    ]


def succeeds(attempt):
    try:
        return attempt() or True
    except Exception:
        return False


def test_a_run_survives_the_death_of_each_part(start, tmp_path):
    server = Seaweed(need(shutil.which("weed"), "SeaweedFS"), tmp_path / "seaweed")
    keys, s3, url = server.environment, server.client(), "s3://bucket/some/run"
    store = start("store", server.command)
    (port,) = free_ports(1)
    address = f"127.0.0.1:{port}"
    head = start("head", ray_head(port), keys)
    wait_until(
        lambda: succeeds(lambda: socket.create_connection(("127.0.0.1", port)).close()), "Ray"
    )
    node = start("node", ray_node(address), keys)
    wait_until(lambda: succeeds(lambda: s3.create_bucket(Bucket="bucket")), "a bucket")
    # The server then remembers every upload, which is a count that owes nothing to Sparring.
    s3.put_bucket_versioning(Bucket="bucket", VersioningConfiguration={"Status": "Enabled"})
    wait_until(lambda: succeeds(lambda: s3.put_object(Bucket="bucket", Key="a", Body="a")), "S3")

    for wrong_url, wrong_keys in ((url, {"AWS_SECRET_ACCESS_KEY": "wrong"}), ("s3://missing", {})):
        refused = start("refused", train(wrong_url), keys | wrong_keys)
        assert refused.popen.wait() == 2 and not (tmp_path / "run").exists()
    learner = start("learner", train(url), keys)
    command = [*LAUNCH, "--store", url, "--address", address, "--workers=2", "--cpus=1"]
    launcher = start("launcher", command, {"RAY_DEDUP_LOGS": "0"})
    wait_until(lambda: list(tmp_path.glob("run/checkpoints/step*")), "a run")

    def status():
        return sparring("status", tmp_path / "run")

    def wait_for_games(workers):
        """From that many workers, counting from now."""
        before = {worker["name"]: worker["games"] for worker in status()["workers"]}

        def playing():
            return [w for w in status()["workers"] if w["games"] > before.get(w["name"], 0) + 200]

        wait_until(lambda: len(playing()) >= workers, f"games from {workers} workers")

    wait_for_games(2)
    assert head.listening_addresses() | node.listening_addresses() == {"127.0.0.1"}
    (victim,) = head.workers()
    victim.kill()
    wait_until(lambda: len(status()["workers"]) >= 3, "a restarted worker")

    node.kill()
    wait_for_games(1)
    node = start("node", ray_node(address), keys)
    wait_until(node.workers, "a worker on the new node")

    learner.kill()
    said = len(launcher.log.read_text())
    wait_until(lambda: "waiting for a learner" in launcher.log.read_text()[said:], "a pause")
    learner = start("learner", train(url), keys)
    wait_for_games(2)

    store.kill()
    wait_until(lambda: "trying again" in learner.log.read_text(), "an outage")
    start("store", server.command)
    wait_until(lambda: "works again" in learner.log.read_text(), "the end of the outage")
    wait_for_games(2)

    damaged = "intruder.0000000000-0000000007.batch"
    s3.put_object(Bucket="bucket", Key=f"some/run/games/{damaged}", Body="not games")
    learner.popen.send_signal(signal.SIGINT)
    assert (learner.popen.wait(), launcher.popen.wait()) == (0, 0)
    wait_until(lambda: not head.workers() + node.workers(), "the workers' end")

    def listing(operation, field):
        pages = s3.get_paginator(operation).paginate(Bucket="bucket", Prefix="some/run/games/")
        return {entry["Key"] for page in pages for entry in page.get(field, [])}

    learner = start("learner", train(url), keys)
    wait_until(lambda: not listing("list_objects_v2", "Contents"), "an empty store")
    learner.popen.send_signal(signal.SIGINT)
    assert learner.popen.wait() == 0
    ranges = [
        re.findall(r"\d{10}(?=-|\.batch)", key)[-2:]
        for key in listing("list_object_versions", "Versions")
    ]
    uploaded, final = sum(int(end) - int(first) for first, end in ranges), status()
    assert (final["games_taken"], final["games_set_aside"]) == (uploaded - 7, 7)
    assert final["steps"] > 0
    assert (
        s3.get_object(Bucket="bucket", Key=f"some/run/set-aside/{damaged}")["Body"].read()
        == b"not games"
    )

    ours = [tmp_path / f"{name}.log" for name in ("refused", "learner", "launcher")]
    for file in ours + [file for file in tmp_path.glob("run/**/*") if file.is_file()]:
        assert not re.search(f"{KEY}|{SECRET}".encode(), file.read_bytes()), file


def test_a_local_cluster_stays_on_loopback_and_ends_with_the_run(start):
    launcher = start("launcher", [*LAUNCH, "--store=store", "--workers=1", "--cpus=1"])
    (worker,) = wait_until(launcher.workers, "a worker")
    assert launcher.listening_addresses() == {"127.0.0.1"}
    assert start("learner", train("store", "--games=300")).popen.wait() == 0
    assert launcher.popen.wait() == 0 and not worker.is_running()


def test_workers_are_sized_to_the_nodes():
    cpu, gpu = {"CPU": 8.0}, {"CPU": 32.0, "GPU": 4.0}
    assert launch.plan([cpu, cpu], None, None) == (8, 0, 2)
    assert launch.plan([cpu, gpu, gpu], None, None) == (8, 1, 8)
    assert launch.plan([gpu], None, 0.5) == (4, 0.5, 8)
    assert launch.plan([gpu], None, 0.4)[2] == 8
    assert launch.plan([cpu, gpu], 3, 0) == (3, 0, 12)
    assert launch.plan([cpu], None, 1)[2] == 0


def test_credentials_in_the_url_are_refused_unquoted():
    said = subprocess.run([*LAUNCH, "--store=s3://me:hush@bucket"], capture_output=True, text=True)
    assert said.returncode == 2 and "credentials" in said.stderr and "hush" not in said.stderr
