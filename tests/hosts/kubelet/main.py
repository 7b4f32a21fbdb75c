"""scripts/test-kubelet: start the control plane and the guest in namespaces of their own, then the tests."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.hosts.cluster import Cluster
from tests.hosts.kubelet import guest
from tests.hosts.kubelet.images import run
from tests.support import eventually

FOLDER = guest.CACHE.with_name("running")
_TESTS = [Path(__file__).with_name(name) for name in ("backend.py", "journey.py")]
_SERVE = [sys.executable, "-m", "tests.hosts.kubelet.main", "--serve"]
_SEND = f"""
import socket, sys
with socket.create_connection(("{guest.THERE}", 7000), timeout=600) as guest:
    guest.sendall(sys.stdin.buffer.read())
    guest.shutdown(socket.SHUT_WR)
    print(guest.makefile().read())
"""


def main(args):
    if args == ["--serve"]:
        return _serve()
    if args == ["--stop"]:
        return _stop()
    try:
        if not _holder():
            _start()
        _renew_image()
        others = [arg for arg in args if arg != "--keep"]
        return subprocess.run(
            [sys.executable, "-m", "pytest", "-v", "--timeout=1800", *_TESTS, *others]
        ).returncode
    finally:
        if "--keep" not in args:
            _stop()


def running_cluster():
    holder = _holder()
    assert holder, f"the cluster is not running: run scripts/test-kubelet, or see the logs in {FOLDER}"
    return Cluster(FOLDER, ["nsenter", "--target", str(holder.pid), "--net"])


def _holder():
    """The process that holds the namespaces. All that runs in them ends with it."""
    with suppress(OSError, psutil.Error):
        process = psutil.Process(int((FOLDER / "pid").read_text()))
        if process.cmdline()[-3:] == _SERVE[1:]:
            return process
    return None


def _start():
    guest.build()
    print(f"starting the cluster, with its logs in {FOLDER}", flush=True)
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    with open(FOLDER / "main.log", "w") as log:
        holder = subprocess.Popen(
            ["unshare", "--net", "--pid", "--mount-proc", "--kill-child", *_SERVE],
            env={"PATH": os.environ["PATH"], "HOME": FOLDER, "GZ_IA_TEST_KUBERNETES": FOLDER.parent},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    (FOLDER / "pid").write_text(str(holder.pid))
    eventually(lambda: (FOLDER / "started").exists() or holder.poll(), "the control plane", 300)
    cluster = running_cluster()
    cluster.kubectl("wait", "node/node1", "--for=create", "--timeout=10m")
    cluster.kubectl("wait", "node/node1", "--for=condition=Ready", "--timeout=10m")


def _serve():
    assert os.getpid() == 1, "this changes the network, so it runs only in namespaces of its own"
    for change in ("tuntap add tap0 mode tap", f"addr add {guest.HERE}/24 dev tap0"):
        run("ip", *change.split())
    for device in ("lo", "tap0"):
        run("ip", "link", "set", device, "up")
    network = ["-netdev", "tap,id=n,ifname=tap0,script=no,downscript=no"]
    with open(FOLDER / "guest.log", "w") as console:
        argv = [*guest.qemu(), *network, "-device", "virtio-net-pci,netdev=n,romfile="]
        machine = subprocess.Popen(argv, stdout=console)
    cluster = Cluster(FOLDER, [])
    cluster.start(guest.HERE)
    cluster.control("kube-controller-manager", "--controllers=nodelifecycle,taint-eviction-controller")
    (FOLDER / "started").touch()
    return machine.wait()


def _renew_image():
    print("putting this checkout's gz-ia in the image", flush=True)
    said = run(*running_cluster().enter, sys.executable, "-c", _SEND, input=guest.session_image())
    assert said.split()[-1:] == [b"imported"], said.decode()


def _stop():
    if holder := _holder():
        inside = holder.children(recursive=True)
        holder.kill()
        psutil.wait_procs(inside, timeout=30)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
