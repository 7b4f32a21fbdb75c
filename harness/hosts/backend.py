"""What a kind of host must do: create a place, execute in it, and delete it.

A place is where sessions run: a folder on an SSH host, a container or a pod. Its name, and the key of the
project that it belongs to, are valid as a DNS label. A method raises `unreachable` if trying later may help,
and `host` or `not_installed` if it will not. None waits without a time limit or asks on the terminal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True)
class Status:
    state: Literal["ready", "waiting", "failed", "gone"]
    reason: str = ""
    """Why it waits or has failed, in the engine's words."""
    no_room: bool = False
    """It waits for others to end, which may take hours."""


class Backend(Protocol):
    shared: bool
    """Whether a project has one place there for all its sessions, and not one for each."""

    def address(self) -> dict[str, str]:
        """Where its settings lead just now, which also depends on the client's own and on variables."""

    def create(self, place: str, project: str) -> None:
        """Ask for the place, labelled with its project. Harmless if it exists. It may be ready later."""

    def status(self, place: str) -> Status:
        """`gone` only if the engine itself says that there is no such place."""

    def command(self, place: str, args: Sequence[str], *, terminal: bool = False) -> list[str]:
        """The command line that runs `args` there, word for word, with stdin and stdout passed through."""

    def delete(self, place: str) -> None:
        """Harmless if it is gone."""

    def places(self, project: str) -> list[str]:
        """Every place with that label, whatever its state."""
