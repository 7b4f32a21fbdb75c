"""`session prepare`."""

from harness.cli.common import Json
from harness.core import output
from harness.core.text import plural
from harness.project.repository import find_repository


def prepare(json: Json = False) -> None:
    """Make the spare worktrees now, and return when they are ready.

    A spare is checked out ahead of time, so that `new` only has to rename it. The key `spare` says how many
    are kept. After each `new` they are also replaced in the background.

    Examples:
      gz-ia session prepare
    """
    from harness.project.config import TEAM_FILE
    from harness.workflows.spares import prepare_spares, size_of

    result = prepare_spares(find_repository(), output.tell)
    ready = f"{plural(len(result.spares), 'spare worktree')} ready, {size_of(result.spares)}"
    if json:
        output.print_json(result)
    elif result.made:
        output.done(ready)
    elif result.spares:
        output.say(f"Nothing to make: {ready}")
    else:
        output.say("No spare worktree is kept.")
        output.hint(f"to keep one, add to {TEAM_FILE}: spare = 1")
