"""Say why a session on a host is silent, while a command follows it."""

from collections.abc import Callable

from harness.project.repository import Repository
from harness.sessions.records import load


class HostStatus:
    def __init__(self, repo: Repository, session: str, note: Callable[[str], object]) -> None:
        self._repo, self._session, self._note = repo, session, note
        self._out_of_reach = False
        self._waits_for: str | None = None

    def tell_changes(self) -> None:
        record = load(self._repo, self._session)
        if self._out_of_reach != (out_of_reach := record.shown_state == "unreachable"):
            self._out_of_reach = out_of_reach
            if out_of_reach:
                self._note(f"{record.there.unreachable}; the run goes on there")
            elif record.placement:
                self._note(f"{record.host} is back")
        waits_for = record.reason if record.host and record.is_waiting else None
        if waits_for and waits_for != self._waits_for:
            self._note(waits_for)
        self._waits_for = waits_for
