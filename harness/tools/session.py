"""Tools for looking at a session's work, and for leaving a note in its log."""

from typing import Any, Literal

from pydantic import Field

from harness.core.model import Model
from harness.core.text import plural
from harness.project.repository import Repository, find_repository
from harness.tools.pages import Offset, TextPage, as_text, page
from harness.tools.scope import Arguments, Scope, scope_of, tool_errors
from harness.tools.toolkit import toolkit_tools
from harness.workflows.lookup import find_session
from orchy import Kernel, Plugin, ToolError, tool


class ReadRequest(Arguments):
    session_id: str | None = Field(default=None, description="By default, your own session.")
    path: str | None = Field(default=None, description="Read this file, by its path from the root.")
    stat_only: bool = Field(default=False, description="List the changed files, and give no diff.")
    offset: Offset = 0


class ReadResult(TextPage):
    session_id: str
    kind: Literal["summary", "diff", "file"]
    snapshot: str | None = Field(description="If it differs between two pages, the work changed meanwhile.")


class LogRequest(Arguments):
    message: str = Field(pattern=r"\S", max_length=10_000)


class LogResult(Model):
    session_id: str


class Sessions(Plugin):
    order = 0

    def start(self, kernel: Kernel) -> None:
        scope = scope_of(kernel)

        @tool("read", timeout=120)
        def worktree_read(request: ReadRequest) -> ReadResult:
            """Show a session's work, committed or not: its diff, a summary, or one file as it is now.

            Ignored files are not served. If `truncated`, call again with `offset` set to `next_offset`.
            """
            with tool_errors():
                repo, session = _session(scope, request.session_id)
                text, facts = _read(repo, session, request)
            return ReadResult(session_id=session, **facts, **page(text, request.offset))

        # It counts as reading, so that every mode has it: a note changes nothing of the user's.
        @tool("read", idempotent=False)
        async def session_log(note: LogRequest) -> LogResult:
            """Add a note to your session's log, for the human: progress, a decision or a doubt."""
            if not scope.session:
                raise ToolError("no_session", "there is no session to log to", "name one with --session ID")
            kernel.bus.publish("note", {"message": note.message, "tool": "session_log"})
            return LogResult(session_id=scope.session)

        kernel.register(worktree_read, session_log, *toolkit_tools(scope))


def _session(scope: Scope, typed: str | None) -> tuple[Repository, str]:
    from harness.sessions.records import load

    repo = scope.repo or find_repository(scope.directory)
    if not (session := typed or scope.session):
        raise ToolError("no_session", "name a session in session_id", "see them all: gz-ia session list")
    if scope.session and session != scope.session and load(repo, scope.session).is_strict:
        raise ToolError("not_found", "in the strict sandbox, only your own session can be read")
    return repo, find_session(repo, session)


def _read(repo: Repository, session: str, request: ReadRequest) -> tuple[str, dict[str, Any]]:
    from harness.review.diff import DiffFormat, diff_session
    from harness.review.read import read_file

    path = None if request.path in ("", ".") else request.path
    if path and not request.stat_only:
        return as_text(read_file(repo, session, path), path), {"kind": "file", "snapshot": None}
    if path and ("\0" in path or path.startswith("/") or ".." in path.split("/")):
        raise ToolError("invalid_input", f"{path} is outside the session's worktree")
    diff = diff_session(repo, session, DiffFormat([path] if path else (), patch=not request.stat_only))
    text = "".join(f"warning: {warning}\n" for warning in diff.warnings)
    if diff.patch:
        return text + diff.patch, {"kind": "diff", "snapshot": diff.snapshot}
    text += f"{plural(len(diff.files), 'file')} changed\n"
    for file in diff.files:
        counts = "binary" if file.added is None else f"+{file.added} -{file.deleted}"
        text += f"{file.status} {' -> '.join(file.paths)} ({counts})\n"
    return text, {"kind": "summary", "snapshot": diff.snapshot}
