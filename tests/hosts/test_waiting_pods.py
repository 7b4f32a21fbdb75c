"""Sessions whose pods wait or cannot start, on a real API server. With no kubelet, none ever runs."""

# ruff: noqa: F811 (the fixtures are imported)
import json
import signal
import subprocess

import pytest

from tests import support
from tests.hosts.cluster import cluster, fleet, kubeconfig, near  # noqa: F401
from tests.hosts.test_in_containers import place, record
from tests.hosts.test_journey import start
from tests.hosts.test_kubernetes import LATER, pod, waiting
from tests.support import eventually

pytestmark = [pytest.mark.linux, pytest.mark.slow]

SHELL = ("--driver", "shell", "--mode", "autonomous")
NO_NODE = "its pod on fleet waits: Unschedulable: no nodes available"


def reason(near, name):
    return record(near, name)["queue"].get("reason") or ""


def test_pods_wait_in_the_queue_with_the_clusters_reason_and_hold_no_place_here(near, fleet, home):
    path = home / ".config/gz-ia/config.toml"
    path.write_text(f"max_running = 1\n{path.read_text()}")
    made = start(near, "s", "true", host="fleet")
    assert made["state"] == "queued" and made["reason"].startswith(NO_NODE)
    near.write("tasks.md", "- first\n- second\n")
    batch = near.json("batch", "tasks.md", "--host", "fleet", *SHELL, "--", "true")["sessions"]
    first, second = (session["id"] for session in batch)
    near.gz("new", "--host", "fleet", "--name", "r", "-d", "--headless", "--count", "2", *SHELL, "--", "true")
    eventually(lambda: all(reason(near, name).startswith(NO_NODE) for name in (first, second, "r-1", "r-2")))
    assert [each["state"] for each in near.json("list")["sessions"]] == ["queued"] * 5
    assert len(fleet.pods()) == 5

    near.write("here.md", "- local\n")
    near.gz("batch", "here.md", *SHELL, "--", "true")
    near.gz("wait", "--group", "here", "--timeout", "60s")

    # From here on, no command is needed for the pod to go.
    fleet.set_status(broken := place(near, "s"), pod("Pending", waiting("ErrImagePull", "not found"), LATER))
    eventually(lambda: broken not in fleet.pods())
    assert record(near, "s")["state"] == "failed"
    assert "cannot start: ErrImagePull: not found" in reason(near, "s")

    stopped = place(near, first)
    near.gz("stop", first)
    eventually(lambda: stopped not in fleet.pods())
    near.gz("rm", second, "r-1", "r-2")
    assert fleet.pods() == {}


def test_a_quota_is_waited_for_and_exec_says_why_it_waits(near, fleet):
    hard = {"pods": "1"}
    fleet.cluster.create(fleet.object("ResourceQuota", "team", spec={"hard": hard}))
    fleet.set_status("team", {"hard": hard, "used": hard}, "quota")
    assert "waits: exceeded quota: team" in start(near, "s", "true", host="fleet")["reason"]
    fleet.set_status("team", {"hard": hard, "used": {"pods": "0"}}, "quota")
    eventually(lambda: reason(near, "s").startswith(NO_NODE))
    near.gz("stop", "s")
    eventually(lambda: not record(near, "s").get("placement"))

    for command in (["exec", "s"], ["resume", "s", "--headless"]):
        argv = ["env", "--default-signal=INT", support.GZ_IA, *command, "--", "true"]
        with subprocess.Popen(argv, cwd=near.path, stderr=subprocess.PIPE, text=True) as process:
            assert any("its pod on fleet waits: exceeded quota" in line for line in process.stderr)
            process.send_signal(signal.SIGINT)
            process.communicate()
    assert near.state("s") == "stopped"


def test_a_session_stays_with_its_cluster_when_kubectl_is_switched(near, fleet, home):
    def use(current, **ours):
        config = json.loads(kubeconfig("admin", **ours))
        config["contexts"][0]["context"]["namespace"] = fleet.namespace
        config["contexts"].append({"name": "other", "context": {"cluster": "lab", "user": "user"}})
        (home / ".kube/config").write_text(json.dumps(config | {"current-context": current}))

    (home / ".config/gz-ia/config.toml").write_text('[hosts.fleet.kubernetes]\nimage = "image"\n')
    use("lab")
    start(near, "s", "true", host="fleet")
    project = record(near, "s")["placement"]["project"]
    fleet.backend().create(f"{project}-left", project)
    assert [each["session"] for each in near.json("prune", "--yes")["actions"]] == [f"{project}-left"]
    assert list(fleet.pods()) == [place(near, "s")]

    use("other")
    fleet.set_status(place(near, "s"), pod("Pending", LATER, LATER))
    eventually(lambda: reason(near, "s").endswith("ContainerCreating"))
    near.gz("rm", "s")
    assert fleet.pods() == {}


def test_a_batch_that_is_paused_gives_its_pods_back(near, fleet):
    near.write("tasks.md", "- one\n- two\n- three\n- four\n")
    batch = near.json("batch", "tasks.md", "--host", "fleet", *SHELL, "--", "true")["sessions"]
    *broken, last = ids = [session["id"] for session in batch]
    eventually(lambda: all(reason(near, name).startswith(NO_NODE) for name in ids))
    for name in broken:
        fleet.set_status(place(near, name), pod("Pending", waiting("ErrImagePull"), LATER))
    eventually(lambda: not fleet.pods())
    assert reason(near, last).startswith("paused, since 3 in a row failed")
