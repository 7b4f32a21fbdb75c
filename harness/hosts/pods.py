"""The pod that we ask a cluster for, and what its status means for the session in it."""

from typing import Any

from harness.core.errors import HarnessError
from harness.core.platforms import PLACE
from harness.hosts.backend import Status
from harness.project.settings import KubernetesSettings

Pod = dict[str, Any]

CONTAINER = "session"
PROJECT_LABEL = "gz-ia/project"

_USER = 1000
_VOLUME = "/gz-ia"
_HOME = f"{_VOLUME}/home"
_STARTING = ("ContainerCreating", "PodInitializing")
_STOPPED, _KILLED = 0, 137


def manifest(place: str, project: str, program: str, settings: KubernetesSettings) -> Pod:
    # A pod whose limits equal its requests is the last to be evicted, and eviction deletes its files.
    resources = {"cpu": settings.cpu, "memory": settings.memory}
    container = {
        "image": settings.image,
        "resources": {"requests": resources, "limits": resources},
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [{"name": "work", "mountPath": _VOLUME}],
    }
    session = {
        "name": CONTAINER,
        "command": [program, "host", "idle"],
        "env": [{"name": "HOME", "value": _HOME}, {"name": PLACE, "value": "pod"}],
        "envFrom": [{"secretRef": {"name": settings.secret}}] if settings.secret else [],
    }
    labels = {"app.kubernetes.io/managed-by": "gz-ia", PROJECT_LABEL: project}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": place, "labels": labels},
        "spec": {
            "initContainers": [{**container, "name": "home", "command": [program, "host", "home", _HOME]}],
            "containers": [{**container, **session}],
            # The volume outlives a container that is killed for its memory, and the next one serves the work.
            "volumes": [{"name": "work", "emptyDir": {}}],
            "restartPolicy": "Always",
            # By default a pod is deleted five minutes after its node is lost, though the node may return.
            "tolerations": [
                {"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": "NoExecute"}
                for taint in ("not-ready", "unreachable")
            ],
            "automountServiceAccountToken": False,
            "enableServiceLinks": False,
            "securityContext": {
                "runAsNonRoot": True,
                "runAsUser": _USER,
                "runAsGroup": _USER,
                "seccompProfile": {"type": "RuntimeDefault"},
            },
        },
    }


def is_being_deleted(pod: Pod) -> bool:
    return "deletionTimestamp" in pod["metadata"]


def status(pod: Pod | None) -> Status:
    """Raises `unreachable` for a pod that may hold work, and may answer again."""
    if pod is None or is_being_deleted(pod):
        return Status("gone")
    found = pod["status"]
    if found["phase"] in ("Failed", "Succeeded"):
        return Status("failed", _reason(found) or "the pod has ended")
    conditions = {condition["type"]: condition for condition in found.get("conditions", [])}
    if conditions.get("Ready", {}).get("status") == "True":
        return Status("ready")
    containers = found.get("containerStatuses", [])
    if found["phase"] != "Pending" or any(map(_last_end, containers)):
        return _interrupted(pod["metadata"]["name"], containers)
    for container in (*found.get("initContainerStatuses", []), *containers):
        waiting, ended = container["state"].get("waiting"), _last_end(container)
        if ended.get("exitCode"):
            return Status("failed", _ending(ended))
        if waiting and waiting.get("reason") not in (None, *_STARTING):
            return Status("failed", _reason(waiting))
    if conditions.get("PodScheduled", {}).get("status") == "True":
        return Status("waiting", "ContainerCreating")
    refused = _reason(conditions.get("PodScheduled", {}))
    return Status("waiting", refused or "Pending", no_room=bool(refused))


def _interrupted(name: str, containers: list[dict[str, Any]]) -> Status:
    reason = "its node does not answer"
    for container in containers:
        if "running" not in container["state"] and (ended := _last_end(container)):
            if container["restartCount"] and ended["exitCode"] not in (_STOPPED, _KILLED):
                return Status("failed", f"it keeps crashing: {_ending(ended)}")
            reason = f"it is restarting after {_ending(ended)}"
    raise HarnessError("unreachable", f"the pod {name} is not ready: {reason}")


def _last_end(container: dict[str, Any]) -> dict[str, Any]:
    ended = container["state"].get("terminated") or container.get("lastState", {}).get("terminated")
    return ended or {}


def _ending(ended: dict[str, Any]) -> str:
    return f"{_reason(ended)} (exit {ended['exitCode']})".lstrip()


def _reason(part: dict[str, Any]) -> str:
    return ": ".join(part[key].strip() for key in ("reason", "message") if part.get(key))
