"""A pod for each session, through the user's own kubectl."""

import json
import re
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import Any

from harness.core.errors import HarnessError
from harness.hosts import pods
from harness.hosts.backend import Status
from harness.project.settings import HostSettings

_REQUEST_LIMIT, _TIME_LIMIT = 10, 30  # seconds; kubectl retries, and may first run a login helper
_LISTING_LASTS = 1.0

_NO_SUCH_POD = re.compile(r'\(NotFound\): (pods|namespaces) ".*" not found')
_QUOTA = re.compile(r"(exceeded|status unknown for) quota.*")
_REFUSED = re.compile(r"\((Forbidden|BadRequest|Invalid|NotFound)\)|is invalid")
_MISCONFIGURED = re.compile(
    r"context .*(not found|does not exist|must exist)|cannot locate (context|cluster)|error loading config"
)
_NO_LOGIN = re.compile(r"logged in|provide credentials|getting credentials|^EOF$")


class Kubernetes:
    shared = False

    def __init__(self, name: str, settings: HostSettings) -> None:
        assert settings.kubernetes
        self._name, self._program, self._settings = name, settings.program, settings.kubernetes
        where = {"context": self._settings.context, "namespace": self._settings.namespace}
        self._kubectl = ["kubectl", *(f"--{flag}={value}" for flag, value in where.items() if value)]
        self._kubectl.append(f"--request-timeout={_REQUEST_LIMIT}s")
        self._lock = threading.Lock()
        self._listing: dict[str, pods.Pod] | HarnessError = {}
        self._listing_ends = 0.0

    def address(self) -> dict[str, str]:
        """Two files of kubectl's can give one name to different clusters."""
        config = self._json("config", "view", "--minify")
        (context,), (cluster,) = config["contexts"], config["clusters"]
        namespace = self._settings.namespace or context["context"].get("namespace") or "default"
        return {"context": context["name"], "namespace": namespace, "server": cluster["cluster"]["server"]}

    def create(self, place: str, project: str) -> None:
        """Raises `rate_limited`, with the reason, if the cluster may accept the pod later."""
        if pod := self._recent_listing().get(place):  # a session that waits asks again and again
            if pods.is_being_deleted(pod):
                raise HarnessError("rate_limited", "the session's last pod is still being deleted")
            return
        manifest = json.dumps(pods.manifest(place, project, self._program, self._settings))
        try:
            # The server validates it in any case.
            self._run("create", "--validate=false", "--filename=-", stdin=manifest)
        except HarnessError as error:
            if quota := _QUOTA.search(error.message):
                raise HarnessError("rate_limited", quota[0]) from error
            if "(AlreadyExists)" not in error.message:
                raise
        self._forget_listing()

    def status(self, place: str) -> Status:
        return pods.status(self._recent_listing().get(place) or self._get(place))

    def command(self, place: str, args: Sequence[str], *, terminal: bool = False) -> list[str]:
        flags = ["--stdin", "--quiet", f"--container={pods.CONTAINER}", *(["--tty"] if terminal else [])]
        return [*self._kubectl, "exec", *flags, place, "--", *args]

    def delete(self, place: str) -> None:
        self._run("delete", "pod", place, "--ignore-not-found", "--wait=false")
        self._forget_listing()

    def places(self, project: str) -> list[str]:
        return list(self._list(f"{pods.PROJECT_LABEL}={project}"))

    def _recent_listing(self) -> dict[str, pods.Pod]:
        """One kubectl answers every thread that asks at about the same time, even if it fails."""
        with self._lock:
            if time.monotonic() >= self._listing_ends:
                try:
                    self._listing = self._list(pods.PROJECT_LABEL)
                except HarnessError as error:
                    self._listing = error
                self._listing_ends = time.monotonic() + _LISTING_LASTS
            if isinstance(self._listing, HarnessError):
                raise self._listing
            return self._listing

    def _forget_listing(self) -> None:
        with self._lock:
            self._listing_ends = 0.0

    def _list(self, selector: str) -> dict[str, pods.Pod]:
        found = self._json("get", "pods", f"--selector={selector}")["items"]
        return {pod["metadata"]["name"]: pod for pod in found}

    def _get(self, place: str) -> pods.Pod | None:
        # Not --ignore-not-found, which takes the 404 of a proxy for the cluster's.
        try:
            return self._json("get", "pod", place)
        except HarnessError as error:
            if _NO_SUCH_POD.search(error.message):
                return None
            raise

    def _json(self, *args: str) -> dict[str, Any]:
        try:
            return dict(json.loads(self._run(*args, "--output=json")))
        except ValueError as error:
            raise HarnessError("host", f"{self._name}: kubectl's answer is not JSON") from error

    def _run(self, *args: str, stdin: str = "") -> str:
        try:
            result = subprocess.run(
                [*self._kubectl, *args],
                input=stdin,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIME_LIMIT,
                start_new_session=True,  # so that a login helper finds no terminal to ask on
            )
        except FileNotFoundError as error:
            hint = "install kubectl, and put it on your PATH"
            raise HarnessError("not_installed", f"the host {self._name} needs kubectl", hint) from error
        except subprocess.TimeoutExpired as error:
            raise self._error(f"no answer in {_TIME_LIMIT} s") from error
        if result.returncode:
            # Leave out the lines of its debug log, such as `E0102 15:04:05.000000 …`.
            said = re.sub(r"(?m)^([EIW]\d{4} .*\n|error: )", "", result.stderr).strip()
            raise self._error(said or f"kubectl exited with {result.returncode}")
        return result.stdout

    def _error(self, said: str) -> HarnessError:
        message = f"{self._name}: {said}"
        if "cannot" in said and "in API group" in said:
            hint = "ask for the rights to create, get, list and delete pods, and to create pods/exec"
        elif _REFUSED.search(said) or _MISCONFIGURED.search(said):
            hint = f"check `kubernetes` under [hosts.{self._name}] in your configuration"
        else:  # an expired login too: the pods run on, and answer again once it is renewed
            step = "log in to the cluster" if _NO_LOGIN.search(said) else "check your connection"
            hint = f"{step}, then run: gz-ia host check {self._name}"
            return HarnessError("unreachable", message, hint)
        return HarnessError("host", message, hint)
