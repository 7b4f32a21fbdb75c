"""`session check`."""

from typing import Annotated

import typer

from harness.cli.common import Json, SessionIds, open_sessions
from harness.core import output


def check(
    sessions: SessionIds = None,
    again: Annotated[bool, typer.Option("--again", help="Run even if this very result has passed.")] = False,
    json: Json = False,
) -> None:
    """Run the configured `check` commands on what `get` would produce, in a scratch worktree.

    Examples:
      gz-ia session check fix-login
      gz-ia session check api docs
    """
    from harness.project.config import TEAM_FILE
    from harness.review.check import check_sessions
    from harness.review.hints import workable_hints

    repo, sessions = open_sessions(sessions)
    with workable_hints(repo):
        result = check_sessions(repo, sessions, again=again, progress=output.tell)
        if not result.ok:
            hints = [f'ask the agent: gz-ia session resume {result.sessions[0]} -p "Make the check pass"']
            if result.tree == repo.git.maybe("rev-parse", "HEAD^{tree}"):
                hints = [
                    "these are the files of your last commit, so no session is at fault",
                    f"if `setup` or `check` is wrong, edit it in {TEAM_FILE}, then: gz-ia trust",
                ]
            raise result.error(*hints)
    if json:
        output.print_json(result)
    else:
        output.done(f"{', '.join(result.sessions)}: check passed" + (" earlier" if result.remembered else ""))
