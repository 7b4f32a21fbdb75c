"""Run the configured `check` on a session's host."""

from harness.core.errors import HarnessError
from harness.core.files import release
from harness.hosts.placing import placed, using_place
from harness.hosts.project import send_objects
from harness.project.repository import Repository
from harness.sessions.records import load
from harness.sessions.schema import CommandResult
from harness.worktrees.shell import Progress


def check_on_host(
    repo: Repository, session: str, tree: str, head: str, progress: Progress, *, unattended: bool
) -> CommandResult | None:
    """The command that failed, if any."""
    try:
        with using_place(repo, session), placed(repo, session, progress) as (connection, lock):
            release(lock)  # a live run's requests must go on arriving
            placement = load(repo, session).there
            send_objects(repo, connection, [head, tree], progress)
            failed: CommandResult | None = connection.ask(
                "check",
                CommandResult | None,
                progress=progress,
                session=session,
                token=placement.token,
                tree=tree,
                head=head,
                unattended=unattended,
            )
            return failed
    except HarnessError as error:
        error.message = f"the check of {session} runs on its host, but {error.message}"
        error.hints.append(f"to land it unchecked: gz-ia session get {session} --no-check")
        raise
