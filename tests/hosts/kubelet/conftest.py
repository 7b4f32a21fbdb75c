"""The fixtures of tests/hosts/cluster.py, on the cluster that scripts/test-kubelet has started."""

import subprocess
from contextlib import contextmanager

import pytest

from tests.hosts.cluster import fleet, near  # noqa: F401
from tests.hosts.kubelet.main import running_cluster


@pytest.fixture
def cluster():
    cluster = running_cluster()
    yield cluster
    cluster.kubectl("delete", "pods", "--all", "--all-namespaces", "--wait=false")


@pytest.fixture
def lost_node(cluster):
    """A block in which the node cannot be reached."""

    @contextmanager
    def lost():
        subprocess.run([*cluster.enter, "ip", "link", "set", "tap0", "down"], check=True)
        try:
            yield
        finally:
            subprocess.run([*cluster.enter, "ip", "link", "set", "tap0", "up"], check=True)

    return lost
