"""The Kubernetes back end on a real API server. scripts/test-kubelet covers what needs a running pod."""

# ruff: noqa: F811 (the fixtures are imported)
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from harness.core.errors import HarnessError
from harness.hosts import kubernetes
from harness.hosts.backend import Status
from tests.hosts.cluster import cluster, fleet, kubeconfig  # noqa: F401
from tests.support import GZ_IA, eventually

pytestmark = [pytest.mark.linux, pytest.mark.slow]


def refusal(call, *args):
    with pytest.raises(HarnessError) as caught:
        call(*args)
    return caught.value


def test_a_pod_is_accepted_as_restricted_from_a_user_with_the_least_rights(fleet):
    backend = fleet.backend(cpu="2", memory="4Gi", secret="model-keys")
    for place, project in [("one", "ours"), ("one", "ours"), ("two", "ours"), ("three", "theirs")]:
        backend.create(place, project)

    spec = fleet.pods()["one"]["spec"]
    (session,) = spec["containers"]
    assert session["resources"]["requests"] == {"cpu": "2", "memory": "4Gi"}
    assert session["envFrom"] == [{"secretRef": {"name": "model-keys"}}]
    assert spec["volumes"] == [{"name": "work", "emptyDir": {}}]  # the server added no token
    assert not spec["enableServiceLinks"]
    assert not any("tolerationSeconds" in toleration for toleration in spec["tolerations"])
    assert backend.places("ours") == ["one", "two"]

    # Past the check of rights, the server looks for the pod's node.
    executed = subprocess.run(backend.command("one", ["true"]), input="", capture_output=True, text=True)
    assert "does not have a host assigned" in executed.stderr

    assert backend.status("one").state == "waiting"
    backend.delete("one")
    backend.delete("one")
    assert backend.status("one") == Status("gone")
    assert backend.places("ours") == ["two"]


def test_a_pod_waits_for_room_with_the_schedulers_reason(fleet):
    room = {"cpu": "8", "memory": "64Gi", "pods": "10"}
    fleet.cluster.create(fleet.object("Node", "small", status={"capacity": room}))
    try:
        fleet.kubectl("taint", "node", "small", "node.kubernetes.io/not-ready-")
        backend = fleet.backend(cpu="9")
        backend.create("large", "ours")
        eventually(lambda: "Insufficient cpu" in backend.status("large").reason)
        assert backend.status("large").state == "waiting"
        assert backend.status("large").reason.startswith("Unschedulable: 0/1 nodes are available")

        fleet.backend().create("fits", "ours")
        eventually(lambda: backend.status("fits") == Status("waiting", "ContainerCreating"))

        # With no kubelet to end it, it is being deleted for ever.
        backend.delete("fits")
        assert "fits" in fleet.pods()
        assert backend.status("fits") == Status("gone")
        again = refusal(backend.create, "fits", "ours")
        assert (again.kind, again.message) == (
            "rate_limited",
            "the session's last pod is still being deleted",
        )
    finally:
        fleet.kubectl("delete", "node", "small")


def test_a_full_quota_means_waiting(fleet):
    backend = fleet.backend()
    backend.create("first", "ours")
    hard = {"requests.cpu": "1", "limits.memory": "8Gi"}
    fleet.cluster.create(fleet.object("ResourceQuota", "team", spec={"hard": hard}))
    fleet.set_status("team", {"hard": hard, "used": {"requests.cpu": "1", "limits.memory": "2Gi"}}, "quota")

    error = refusal(backend.create, "second", "ours")
    assert error.kind == "rate_limited"
    assert error.message.startswith("exceeded quota: team, requested: requests.cpu=1")
    backend.create("first", "ours")

    fleet.set_status("team", {"hard": hard, "used": dict.fromkeys(hard, "0")}, "quota")
    backend.create("second", "ours")
    assert list(fleet.pods()) == ["first", "second"]


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def ended(reason, code, message=""):
    return {"terminated": {"reason": reason, "exitCode": code, "message": message}}


def pod(phase, home, session, last=None, restarts=0, ready=False):
    """A status as a kubelet writes it, from the states of the two containers."""
    common = {"image": "image", "imageID": "", "ready": False}
    return {
        "phase": phase,
        "conditions": [{"type": "PodScheduled", "status": "True"}, {"type": "Ready", "status": str(ready)}],
        "initContainerStatuses": [{**common, "name": "home", "state": home, "restartCount": 0}],
        "containerStatuses": [
            {**common, "name": "session", "state": session, "lastState": last or {}, "restartCount": restarts}
        ],
    }


RUNNING, DONE, LATER = {"running": {}}, ended("Completed", 0), waiting("PodInitializing")
OOM, BACK_OFF = ended("OOMKilled", 137), waiting("CrashLoopBackOff")
STATUSES = [
    (pod("Pending", LATER, LATER), "waiting", "ContainerCreating"),
    (pod("Pending", RUNNING, LATER), "waiting", "ContainerCreating"),
    (pod("Pending", waiting("ErrImagePull", "not found"), LATER), "failed", "ErrImagePull: not found"),
    (pod("Pending", waiting("ImagePullBackOff"), LATER), "failed", "ImagePullBackOff"),
    (pod("Pending", waiting("ErrImageNeverPull"), LATER), "failed", "ErrImageNeverPull"),
    (pod("Pending", ended("StartError", 128, "no gz-ia"), LATER), "failed", "no gz-ia (exit 128)"),
    (pod("Pending", DONE, waiting("CreateContainerConfigError", "no secret")), "failed", "no secret"),
    (pod("Running", DONE, RUNNING, ready=True), "ready", ""),
    (pod("Running", DONE, RUNNING), "unreachable", "its node does not answer"),
    (pod("Running", DONE, OOM), "unreachable", "restarting after OOMKilled"),
    (pod("Running", DONE, BACK_OFF, OOM, 3), "unreachable", "restarting after OOMKilled"),
    (pod("Running", DONE, waiting("ErrImagePull"), OOM), "unreachable", "restarting after OOMKilled"),
    (pod("Pending", RUNNING, LATER, ended("Unknown", 255)), "unreachable", "restarting after Unknown"),
    (pod("Running", DONE, RUNNING, OOM, 1, ready=True), "ready", ""),
    (pod("Running", DONE, BACK_OFF, ended("Error", 1, "oops"), 2), "failed", "keeps crashing: Error: oops"),
    ({"phase": "Failed", "reason": "Evicted", "message": "low on disk"}, "failed", "Evicted: low on disk"),
]


def test_each_status_of_a_pod(fleet, monkeypatch):
    monkeypatch.setattr(kubernetes, "_LISTING_LASTS", 0)
    backend = fleet.backend(cpu="100")  # no node takes it
    backend.create("one", "ours")
    eventually(lambda: backend.status("one").reason.startswith("Unschedulable"))
    fleet.cluster.create(fleet.object("Binding", "one", target={"kind": "Node", "name": "none"}))
    for written, state, reason in STATUSES:
        fleet.set_status("one", written)
        try:
            found = backend.status("one")
        except HarnessError as error:
            found = Status(error.kind, error.message)
        assert found.state == state and reason in found.reason, written


def test_one_kubectl_answers_for_many_pods(fleet, home, monkeypatch):
    monkeypatch.setattr(kubernetes, "_LISTING_LASTS", 3600)
    backend, places = fleet.backend(), ["one", "two", "three"]
    for place in places:
        backend.create(place, "ours")
    (home / "calls").unlink()
    with ThreadPoolExecutor(10) as threads:
        assert {status.state for status in threads.map(backend.status, places * 10)} == {"waiting"}
    backend.create("one", "ours")
    assert len((home / "calls").read_text().splitlines()) == 1

    fleet.backend().create("newer", "ours")
    assert backend.status("newer").state == "waiting"
    backend.create("newer", "ours")


def test_a_refusal_says_what_to_do(fleet):
    for changes, said, hint in [
        ({"namespace": "default"}, 'cannot list resource "pods"', "create pods/exec"),
        ({"context": "typo"}, "typo", "[hosts.fleet]"),
        ({"cpu": "lots"}, "quantities must match", "[hosts.fleet]"),
        ({"secret": "Not a name"}, "secretRef.name: Invalid value", "[hosts.fleet]"),
    ]:
        error = refusal(fleet.backend(**changes).create, "one", "ours")
        assert error.kind == "host" and said in error.message and hint in error.hints[0], error.with_hints


def test_a_cluster_that_does_not_answer_never_makes_a_pod_gone(fleet, home):
    for config, hint in [
        (kubeconfig("developer", port=9), "check your connection"),
        (kubeconfig("expired"), "log in"),
        (kubeconfig(""), "log in"),  # kubectl would ask for a name
    ]:
        (home / ".kube/config").write_text(config)
        error = refusal(fleet.backend().status, "one")
        assert error.kind == "unreachable" and hint in error.hints[0], error.with_hints
        assert "memcache.go" not in error.message


def test_without_kubectl(fleet, home, monkeypatch):
    monkeypatch.setenv("PATH", str(home))
    assert refusal(fleet.backend().status, "one").kind == "not_installed"


def test_a_pods_home_starts_as_a_copy_of_the_images_and_is_then_left_alone(home, tmp_path):
    (home / "link").symlink_to("/nowhere")
    os.mkfifo(home / "cannot-be-copied")
    new = tmp_path / "new"
    subprocess.run([GZ_IA, "host", "home", new], check=True)
    assert (new / ".gitconfig").read_text() == (home / ".gitconfig").read_text()
    assert os.readlink(new / "link") == "/nowhere"

    (new / ".gitconfig").write_text("changed")
    subprocess.run([GZ_IA, "host", "home", new], check=True)
    assert (new / ".gitconfig").read_text() == "changed"


def test_a_pods_first_process_reaps_and_ends_when_asked():
    def handles_sigterm():
        with open(f"/proc/{idle.pid}/status") as status:
            return int(status.read().partition("SigCgt:")[2].split()[0], 16) >> (signal.SIGTERM - 1) & 1

    idle = psutil.Popen(["sh", "-c", 'sleep 300 & exec "$0" host idle', GZ_IA])
    try:
        eventually(handles_sigterm)
        (child,) = idle.children()
        child.kill()
        eventually(lambda: not idle.children())
    finally:
        idle.terminate()
    assert idle.wait() == 0
