"""A container for each session, through the user's own podman or Docker."""

import json
import shlex
import shutil
from collections.abc import Sequence

from harness.core.errors import HarnessError
from harness.core.platforms import PLACE
from harness.hosts.backend import Status
from harness.hosts.client import complaint, run_client
from harness.project.settings import HostSettings

_LABEL = "gz-ia/project"


class Container:
    shared = False

    def __init__(self, name: str, settings: HostSettings) -> None:
        assert settings.image
        self._name, self._image, self._args = name, settings.image, settings.args
        installed = (engine for engine in ("podman", "docker") if shutil.which(engine))
        self._engine: str = settings.engine or next(installed, "podman")

    def address(self) -> dict[str, str]:
        """Variables such as DOCKER_HOST, and the client's current context, choose among engines."""
        self._states()  # Docker's `info` may succeed with no engine behind it
        info = json.loads(self._ask("info", "--format={{json .}}"))
        podmans = "store" in info and f"{info['host']['hostname']}:{info['store']['graphRoot']}"
        return {"engine": self._engine, "store": podmans or info.get("ID", "")}

    def create(self, place: str, project: str) -> None:
        """Also starts a container that has stopped, with its files as they were."""
        state = self._states().get(place)
        if state is None:
            self._make(place, project)
        if state != "running":
            try:
                self._run("unpause" if state == "paused" else "start", place)
            except HarnessError:
                if self._states().get(place) != "running":  # or else another gz-ia was first
                    raise

    def status(self, place: str) -> Status:
        state = self._states().get(place)
        if state is None:
            return Status("gone")
        return Status("ready") if state == "running" else Status("waiting", f"its container is {state}")

    def command(self, place: str, args: Sequence[str], *, terminal: bool = False) -> list[str]:
        # The image may not know the user's own kind of terminal.
        flags = ["--tty", "--env=TERM=xterm-256color"] if terminal else []
        if self._engine == "podman":  # even with no terminal, it would leave at the bytes of Ctrl-P Ctrl-Q
            flags.append("--detach-keys=")
        return [self._engine, "exec", "--interactive", *flags, place, *args]

    def delete(self, place: str) -> None:
        if place in self._states():
            self._run("rm", "--force", "--volumes", place)

    def places(self, project: str) -> list[str]:
        return list(self._states(f"{_LABEL}={project}"))

    def _make(self, place: str, project: str) -> None:
        # A proxy's address can hold a password. The user's own flags come later, and may undo this.
        before = ["--http-proxy=false"] if self._engine == "podman" else []
        after = [f"--name={place}", f"--label={_LABEL}={project}", "--init", "--entrypoint=sleep"]
        # A pull can take minutes, and a short name may be a stranger's. With --rm a stop loses the work.
        after += ["--pull=never", "--rm=false", f"--env={PLACE}=container"]
        try:
            self._run("create", *before, *self._args, *after, self._image, "infinity")
        except HarnessError:
            if place in self._states():
                return
            if run_client(self._name, [self._engine, "image", "inspect", self._image], seconds=30).returncode:
                raise self._no_image() from None
            raise

    def _no_image(self) -> HarnessError:
        engine, image = self._engine, shlex.quote(self._image)
        return HarnessError(
            "host",
            f"{engine} has no image {self._image}, which the host {self._name} needs",
            f"build it in a clone of gz-ia: {engine} build -t {image} -f Containerfile .",
            f"or fetch it, if it is in a registry: {engine} pull {image}",
        )

    def _states(self, label: str = _LABEL) -> dict[str, str]:
        """From a listing, since only one that succeeds proves that a container is gone."""
        listed = self._ask("ps", "--all", f"--filter=label={label}", "--format={{.Names}} {{.State}}")
        return {name: state for name, _, state in (line.partition(" ") for line in listed.splitlines())}

    def _ask(self, *args: str) -> str:
        result = run_client(self._name, [self._engine, *args], seconds=30)
        if result.returncode:
            start = "podman machine start, on a Mac" if self._engine == "podman" else "start Docker"
            message = f"{self._name}: {self._engine} does not answer: {complaint(result.stderr)}"
            raise HarnessError("unreachable", message, f"`{self._engine} ps` must work for you: {start}")
        return result.stdout

    def _run(self, *args: str) -> None:
        result = run_client(self._name, [self._engine, *args], seconds=120)
        if result.returncode:
            message = f"{self._name}: {self._engine} {args[0]} failed: {complaint(result.stderr)}"
            raise HarnessError("host", message, f"check `image` and `args` under [hosts.{self._name}]")
