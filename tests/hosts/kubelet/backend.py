"""The Kubernetes back end on a real kubelet, whose node has 2 CPUs."""

import base64
import os
import subprocess
import time

from harness.core.errors import HarnessError
from harness.hosts.backend import Status
from tests.support import eventually

SLOW = 300


def seen(backend, place):
    try:
        return backend.status(place)
    except HarnessError as error:
        return Status(error.kind, error.message)


def reaches(backend, place, state, reason=""):
    def there():
        time.sleep(1)  # the guest needs the processor
        found = seen(backend, place)
        return found.state == state and reason in found.reason

    eventually(there, lambda: f"{state} ({reason}), not {seen(backend, place)}", SLOW)


def started(backend, place="one"):
    backend.create(place, "ours")
    eventually(lambda: seen(backend, place).state != "waiting", "the pod to start", SLOW)
    assert seen(backend, place) == Status("ready")

    def execute(*args, stdin=b""):
        return subprocess.run(backend.command(place, args), input=stdin, capture_output=True)

    return execute


def test_commands_in_a_pod(fleet, terminal, tmp_path):
    key = base64.b64encode(b"dummy").decode()
    fleet.cluster.create(fleet.object("Secret", "keys", data={"MODEL_KEY": key}))
    backend = fleet.backend(secret="keys")
    execute = started(backend)

    assert execute("gz-ia", "--version").stdout.startswith(b"gz-ia ")
    script = 'id -u; echo "$MODEL_KEY"; cat ~/settings; echo changed >~/settings; ls /var/run/secrets'
    assert execute("sh", "-c", script).stdout == b"1000\ndummy\nfrom the image\n"
    words = ["it's", '"two"\nlines', "$(id) $(HOME)", "--help", ""]
    assert execute("printf", "%s|", *words).stdout.decode() == "|".join([*words, ""])
    data = os.urandom(2**21)
    assert execute("cat", stdin=data).stdout == data
    assert [execute("sh", "-c", f"exit {code}").returncode for code in (0, 1, 4, 255)] == [0, 1, 4, 255]
    # The limit on a request is none on a stream.
    assert execute("sh", "-c", "sleep 25; echo still here").stdout == b"still here\n"

    execute("sh", "-c", "true &")
    assert b"Z" not in execute("ps", "-eo", "stat=").stdout
    terminal.start(tmp_path, *backend.command("one", ["tty"], terminal=True))
    terminal.expect("/dev/pts/")

    assert execute("bwrap", "--dev-bind", "/", "/", "true").returncode == 1


def test_a_pod_waits_until_another_is_deleted(fleet):
    backend = fleet.backend(cpu="1500m", memory="512Mi")
    started(backend, "first")
    backend.create("second", "ours")
    reaches(backend, "second", "waiting", "Insufficient cpu")
    backend.delete("first")
    assert backend.status("first") == Status("gone")
    reaches(backend, "second", "ready")
    assert backend.places("ours") == ["second"]


def test_a_pod_that_cannot_start_fails_with_the_cause(fleet):
    cases = {
        "no-image": ({"image": "lab.test/missing:1"}, "lab.test/missing:1"),
        "no-program": ({"image": "lab.test/pause:1"}, '"gz-ia": executable file not found'),
        "no-secret": ({"secret": "missing"}, 'CreateContainerConfigError: secret "missing" not found'),
    }
    for place, (changes, _) in cases.items():
        fleet.backend(cpu="600m", memory="256Mi", **changes).create(place, "ours")
    for place, (_, cause) in cases.items():
        reaches(fleet.backend(), place, "failed", cause)


def test_work_outlives_a_kill_for_memory_and_a_lost_node(fleet, lost_node):
    backend = fleet.backend(memory="64Mi")
    execute = started(backend)
    execute("sh", "-c", "echo kept >~/work; python3 -c 'b\"x\" * 2**29'")

    def restarted():
        assert seen(backend, "one").state in ("ready", "unreachable")
        (session,) = fleet.pods()["one"]["status"]["containerStatuses"]
        return session["restartCount"] and session["ready"] and session["lastState"]["terminated"]

    assert eventually(restarted, "the restart", SLOW)["exitCode"] == 137
    assert execute("sh", "-c", "cat ~/work").stdout == b"kept\n"

    with lost_node():
        reaches(backend, "one", "unreachable", "its node does not answer")
    reaches(backend, "one", "ready")
    assert execute("sh", "-c", "cat ~/work").stdout == b"kept\n"
