"""Sessions with `--host fleet`, from `new` to `prune`, on a real kubelet whose node has 2 CPUs."""

import json
import time

import pytest

from tests.support import Checkout, eventually

SLOW = 600
# The session goes on until `release` lets it end.
HOLD = "until [ -e /tmp/go ]; do sleep 3; done"


@pytest.fixture(autouse=True)
def patience(tmp_path, monkeypatch):
    """Emulation makes gz-ia so slow to start that the usual time limits would take it for silence."""
    longer = "import harness.hosts.connection as c\nc._START_SECONDS, c._SILENT_SECONDS = 300, 90\n"
    monkeypatch.setenv("PYTHONPATH", str(Checkout(tmp_path).write("site/sitecustomize.py", longer).parent))


def new(near, name, script, **options):
    flags = ["--host", "fleet", "--driver", "shell", "--mode", "autonomous", "--detach", "--headless"]
    return near.json("session", "new", "--name", name, *flags, "--", "sh", "-c", script, **options)


def release(near, name):
    near.gz("session", "exec", name, "--", "touch", "/tmp/go")


def shown(near, name):
    return json.dumps(near.json("session", "show", name))


def until(condition, what):
    """It asks seldom, since the guest needs the processor."""
    eventually(lambda: condition() or time.sleep(3), what, SLOW)


def reaches(near, name, state):
    until(lambda: near.state(name) == state, lambda: f"{state}: {shown(near, name)}")


def logged(near, name, text):
    def is_there():
        assert near.state(name) not in ("failed", "lost"), shown(near, name)
        return any(text in event["data"]["text"] for event in near.events(name, "message"))

    until(is_there, lambda: f"{text!r} in the log: {shown(near, name)}")


def pods_are_gone(fleet):
    until(lambda: not fleet.pods(), lambda: f"the deletion of {list(fleet.pods())}")


def test_a_session_runs_waits_its_turn_resumes_and_lands(near, fleet):
    fleet.configure(cpu="1500m", memory="1Gi")
    commit = "echo one >committed && git add . && git commit -qm Add"
    new(near, "first", f"{commit} && echo two >loose && echo user $(id -u) && {HOLD}")
    logged(near, "first", "user 1000")
    (pod,) = fleet.pods().values()

    new(near, "second", "echo three >second")
    until(lambda: "Insufficient cpu" in shown(near, "second"), lambda: shown(near, "second"))
    assert near.state("second") == "queued"

    release(near, "first")
    until(lambda: pod["metadata"]["name"] not in fleet.pods(), "the first pod's deletion")
    assert near.changed("first") == {"committed": "added", "loose": "added"}
    near.gz("session", "wait", "first", "second", "--timeout", "10m")
    assert "+three" in near.gz("session", "diff", "second").stdout
    pods_are_gone(fleet)

    near.gz("session", "resume", "first", "--detach", "--headless", "--", "sh", "-c", "cp loose resumed")
    near.gz("session", "wait", "first", "--timeout", "10m")
    for name in ("first", "second"):
        near.get(name)
    landed = [near.read(name) for name in ("committed", "loose", "resumed", "second")]
    assert landed == ["one\n", "two\n", "two\n", "three\n"]

    near.gz("session", "rm", "first")
    near.gz("session", "prune", "--yes")
    pods_are_gone(fleet)
    assert "harness/" not in near.git("branch")


def test_a_deleted_pod_leaves_its_last_fetched_checkpoint_and_says_so(near, fleet):
    new(near, "s", f"echo kept >early; {HOLD}")
    eventually((near / ".harness/worktrees/s/early").exists, lambda: shown(near, "s"), SLOW)

    fleet.kubectl("delete", "pods", "--all")

    near.gz("session", "wait", "s", "--timeout", "10m", code=4)
    assert "checkpoint" in shown(near, "s")
    near.get("s")
    assert near.read("early") == "kept\n"


def test_a_run_goes_on_while_its_node_is_lost(near, lost_node):
    new(near, "s", f"echo $((6 * 7))!; {HOLD}; echo done >result")
    logged(near, "s", "42!")
    with lost_node():
        reaches(near, "s", "unreachable")
    reaches(near, "s", "running")
    release(near, "s")
    near.gz("session", "wait", "s", "--timeout", "10m")
    assert near.changed("s") == {"result": "added"}
    assert len(near.events("s", "run.started")) == 1


def test_the_check_of_the_host_passes_and_leaves_no_pod(near, fleet):
    assert "the pod is the only wall" in near.gz("host", "check", "fleet").stdout
    pods_are_gone(fleet)


def test_a_pod_that_cannot_start_fails_its_session_with_the_cause(near, fleet):
    fleet.configure(secret="missing")
    new(near, "s", "true", code=None)
    reaches(near, "s", "failed")
    assert "CreateContainerConfigError" in shown(near, "s")
    near.gz("session", "rm", "s")
    pods_are_gone(fleet)


def test_a_pod_with_work_that_was_left_out_stays_and_says_how_to_free_it(near, fleet):
    near.configure("max_file_mb = 0.001\n")
    new(near, "s", "head -c 5000 /dev/zero >big")
    near.gz("session", "wait", "s", "--timeout", "10m")
    assert "its pod stays on fleet" in shown(near, "s") and len(fleet.pods()) == 1
    near.gz("session", "exec", "s", "--", "mv", "big", ".env")
    pods_are_gone(fleet)
    assert "its pod stays" not in shown(near, "s")

    # Its own ignored file comes back in the next pod, which a removal ends in mid-run.
    script = f"echo size $(wc -c <.env); {HOLD}"
    near.gz("session", "resume", "s", "--detach", "--headless", "--", "sh", "-c", script)
    logged(near, "s", "size 5000")
    near.gz("session", "rm", "s", "--force")
    pods_are_gone(fleet)
