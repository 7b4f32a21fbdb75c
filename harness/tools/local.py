"""Find the tools for `gz-ia mcp` and `gz-ia tool`: a live run's, or else ones served in this process."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.core.errors import HarnessError
from harness.project.repository import find_repository
from harness.tools.scope import Scope
from harness.workflows.lookup import find_session


def find_scope(typed: str | None) -> tuple[Scope, tuple[str, ...] | None]:
    """The scope and, if its session has a live run, the command that relays MCP to its supervisor."""
    try:
        repo = find_repository()
    except HarnessError:
        if typed is not None:
            raise
        return Scope(Path.cwd()), None  # the GitHub tools need no checkout
    own = repo.calling_agent
    name = own or repo.inside if typed is None else typed
    session = None if name is None else find_session(repo, name)
    if own and session != own:  # it would get that session's mode
        repo.require_human("use the tools of another session")
    if not session:
        return Scope(repo.checkout, repo=repo), None

    from harness.runs import client
    from harness.sessions.paths import worktree_path
    from harness.sessions.records import is_live, load_present
    from harness.sessions.socket_folder import AGENT_SOCKET

    record = load_present(repo, session)
    scope = Scope(worktree_path(repo, record), record.mode, repo, session)
    if record.run and record.run.place and not record.run.finished and is_live(repo, session):
        return scope, client.command("mcp", str(Path(record.run.place, AGENT_SOCKET)))
    return scope, None


def event_logger(scope: Scope) -> Callable[[str, Any], None]:
    """Log `note` and `tool.health` events for a session that has no live run to log them."""

    def log(topic: str, data: Any) -> None:
        if scope.repo and scope.session and topic in ("note", "tool.health"):
            from harness.sessions.log import log_event

            log_event(scope.repo, scope.session, topic, **data)

    return log
