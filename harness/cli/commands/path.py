"""`session path` and `session exec`."""

import os
from typing import Annotated

import typer

from harness.cli.common import Json, SessionId, open_session
from harness.core import output
from harness.core.errors import HarnessError, InputError
from harness.project.repository import find_repository
from harness.workflows.lookup import find_intact


def path(session: SessionId = None, json: Json = False) -> None:
    """Print the path of a session's worktree.

    Examples:
      cd "$(gz-ia session path fix-login)"
    """
    repo = find_repository()
    if intact := session and find_intact(repo, session):
        session, found = intact
    else:  # the full lookup is slower, but repairs the session or says what is wrong
        from harness.sessions.records import load_present
        from harness.worktrees.locate import open_worktree

        repo, session = open_session(session)
        found = open_worktree(repo, load_present(repo, session)).cwd
    if json:
        output.print_json({"id": session, "path": str(found)})
    else:
        from harness.cli.changes import print_exact

        print_exact(os.fsencode(found) + b"\n")


def exec_(
    session: SessionId = None,
    command: Annotated[list[str] | None, typer.Argument(metavar="-- CMD...", help="What to run.")] = None,
) -> None:
    """Run a command in a session's worktree, and exit with its code.

    It gets GZ_IA_WORKTREE, and GZ_IA_PORT: the first of ten ports that no other session has.
    In a strict session it runs in the sandbox, and with --host on that host.

    Examples:
      gz-ia session exec fix-login -- npm test
      gz-ia session exec fix-login -- sh -c 'npm run dev -- --port $GZ_IA_PORT'
    """
    import signal

    from harness.sessions.records import load_present
    from harness.worktrees.locate import open_worktree, session_environment
    from harness.worktrees.start_folder import lost_folder_warning, start_folder

    repo, session = open_session(session)
    repo.require_human("run a command in a session")
    if not command:
        raise InputError("usage", "name a command to run", f"gz-ia session exec {session} -- git status")
    record = load_present(repo, session)
    if record.host:
        from harness.workflows.host_control import exec_on_host

        for number in (signal.SIGHUP, signal.SIGTERM):  # so that what it has changed there is still fetched
            signal.signal(number, signal.default_int_handler)
        terminal = os.isatty(0) and os.isatty(1)
        raise typer.Exit(exec_on_host(repo, session, command, output.tell, terminal=terminal))
    worktree = open_worktree(repo, record).cwd
    for warning in lost_folder_warning(worktree, record):
        output.warn(warning)
    os.chdir(folder := start_folder(worktree, record))
    env = session_environment(repo, record) | {"PWD": str(folder)}
    if record.is_strict:
        from harness.isolation.bubblewrap import require_strict_sandbox
        from harness.isolation.strict.commands import StrictCommands
        from harness.runs.io.command import run_apart

        require_strict_sandbox("exec")
        wrap = StrictCommands(repo, worktree, [session], writable=True)
        wrap.cwd, wrap.ports = folder, range(record.port, record.port + 10)
        raise typer.Exit(run_apart(wrap(command), env))
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and the command would inherit that
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        hint = f"for a shell line, write: gz-ia session exec {session} -- sh -c '…'"
        raise HarnessError("cannot_run", f"cannot run {command[0]}: {error.strerror}", hint) from error
