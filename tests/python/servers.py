"""A real S3 server and real Ray nodes on loopback, whose processes a test can kill."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

KEY, SECRET = "sparring-test-key", "sparring-test-secret"


def wait_until(condition, what):
    """The limit only turns a hang into a failure."""
    deadline = time.monotonic() + 240
    while not (result := condition()):
        assert time.monotonic() < deadline, f"it never happened: {what}"
        time.sleep(1)
    return result


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [server.getsockname()[1] for server in sockets]


class Process:
    """A process with all that it starts, logging to a file."""

    def __init__(self, command, log, environment):
        self.log = log
        with log.open("a") as file:
            self.popen = subprocess.Popen(
                list(map(str, command)), stdout=file, stderr=file, env=environment, cwd=log.parent
            )

    def family(self):
        if self.popen.poll() is not None:
            return []
        parent = psutil.Process(self.popen.pid)
        return [parent, *parent.children(recursive=True)]

    def workers(self):
        found = []
        for process in self.family():
            with suppress(psutil.Error):
                found += [process] if process.cmdline()[1:2] == ["worker"] else []
        return found

    def listening_addresses(self):
        found = set()
        for process in self.family():
            with suppress(psutil.Error):
                found |= {c.laddr.ip for c in process.net_connections() if c.status == "LISTEN"}
        return {address.removeprefix("::ffff:") for address in found}

    def kill(self):
        for process in self.family():
            with suppress(psutil.Error):
                process.kill()
        self.popen.wait()


class Seaweed:
    def __init__(self, program, folder):
        folder.mkdir()
        identity = {"name": "test", "actions": ["Admin", "Read", "Write", "List"]}
        identity["credentials"] = [{"accessKey": KEY, "secretKey": SECRET}]
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        parts = ("s3", "master", "volume", "filer")
        flags = [f"-{part}.port{kind}" for part in parts for kind in ("", ".grpc")]
        ports = free_ports(len(flags))
        self.endpoint = f"http://127.0.0.1:{ports[0]}"
        self.command = [program, "server", "-s3", "-ip=127.0.0.1", f"-dir={folder}"]
        self.command += [f"{flag}={port}" for flag, port in zip(flags, ports, strict=True)]
        self.command += [f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0", "-volume.max=50"]
        self.command += ["-master.volumeSizeLimitMB=64", "-master.telemetry=false"]
        self.environment = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
        }

    def client(self):
        import boto3

        keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET}
        return boto3.client("s3", "us-east-1", endpoint_url=self.endpoint, **keys)


def ray_head(port):
    program = Path(sys.executable).with_name("ray")
    flags = ["--head", "--block", "--disable-usage-stats", "--include-dashboard=false"]
    flags += [f"--port={port}", "--dashboard-agent-listen-port=0"]
    flags += ["--min-worker-port=0", "--max-worker-port=0"]
    return [program, "start", *flags, "--num-cpus=1", "--object-store-memory=100000000"]


def ray_node(address):
    return [sys.executable, Path(__file__).with_name("ray_node.py"), address]
