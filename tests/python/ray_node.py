"""Joins a Ray cluster as a second node. `ray start` will not do that while held to loopback."""

import signal
import sys

from ray._private.node import Node
from ray._private.parameter import RayParams

parameters = RayParams(
    gcs_address=sys.argv[1],
    num_cpus=1,
    object_store_memory=100_000_000,
    min_worker_port=0,
    max_worker_port=0,
    node_manager_port=0,
    dashboard_agent_listen_port=None,
)
node = Node(parameters, head=False)
signal.pause()
