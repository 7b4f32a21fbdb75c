"""What a request's function is given: the project, the bytes that came, and ways to answer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

from harness.core.errors import HarnessError
from harness.core.files import is_locked, locked
from harness.project.repository import Repository, find_repository
from harness.sessions.paths import host_token, record_path

_open = cache(find_repository)


@dataclass(frozen=True)
class Exchange:
    folder: Path
    received: IO[bytes]
    reply: IO[bytes]
    progress: Callable[[str], None]

    @property
    def has_project(self) -> bool:
        return (self.folder / ".git" / "harness").is_dir()

    @property
    def repo(self) -> Repository:
        return _open(self.folder)

    @property
    def hand_over_lock(self) -> Path:
        """Held while sessions are put in the queue, which goes on even if the link is cut."""
        return self.folder / ".git" / "gz-ia-hand-over.lock"

    def await_hand_over(self) -> None:
        """Until it has ended, its sessions would seem to be gone, or to have no run coming."""
        if is_locked(self.hand_over_lock):
            with locked(self.hand_over_lock, shared=True):
                pass

    def token_of(self, session: str) -> str:
        """Empty for a session that was never wholly made."""
        path = host_token(self.repo, session)
        return path.read_text() if path.exists() and record_path(self.repo, session).exists() else ""

    def has(self, session: str, token: str) -> bool:
        """An id may have been given to another session since, and then the token differs."""
        return self.has_project and self.token_of(session) == token

    def require(self, session: str, token: str) -> None:
        if not self.has(session, token):
            raise HarnessError("host", f"session {session} is gone", f"see: gz-ia session show {session}")
