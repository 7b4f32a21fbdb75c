"""`session rm`, `session restore` and `session prune`."""

from typing import Annotated

import typer

from harness.cli.common import (
    Json,
    SessionId,
    SessionIds,
    Yes,
    confirm,
    open_session,
    pick_session,
)
from harness.cli.consent import TrustPull, consent_from
from harness.cli.filters import InGroup, InState, Since, open_selected, selection_from
from harness.core import output
from harness.core.text import plural
from harness.project.repository import find_repository


def rm(
    sessions: SessionIds = None,
    group: InGroup = None,
    state: InState = None,
    since: Since = None,
    force: Annotated[
        bool,
        typer.Option(
            "--force", "-f", help="Stop a live session, and remove one in use or with work not got."
        ),
    ] = False,
    json: Json = False,
) -> None:
    """Remove sessions' worktrees and branches. `restore` brings them back, even after --force.

    Refuses a live session, a worktree that is in use, work that you have not got,
    and files that cannot be kept.

    Examples:
      gz-ia session rm fix-login
      gz-ia session rm --force dead-end
      gz-ia session rm --group tonight --state failed
    """
    from harness.workflows.remove import remove_sessions

    repo, sessions = open_selected(sessions, selection_from(group, state, since), exact=force)
    results = remove_sessions(repo, sessions, force=force, progress=output.warn, teardown_output=output.tell)
    if json:
        output.print_json({"results": results})
        return
    for result in results:
        for warning in result.warnings:
            output.warn(warning)
        if result.removed:
            output.done(
                f"{result.session}: removed; to bring it back: gz-ia session restore {result.session}"
            )
        else:
            output.say(f"{result.session}: already removed")


def restore(session: SessionId = None, yes: TrustPull = False, json: Json = False) -> None:
    """Bring back a removed session, or rebuild a worktree that was deleted, wholly or in part.

    Examples:
      gz-ia session restore dead-end
    """
    from harness.workflows.restore import restore_session

    repo, session = open_session(session or pick_session(find_repository(), removed=True), exact=yes)
    result = restore_session(repo, session, output.tell, consent=consent_from(yes))
    if json:
        output.print_json(result)
        return
    if result.restored:
        output.done(f"{result.session}: restored at {result.path}")
    else:
        output.say(f"{result.session}: nothing to restore; it is at {result.path}")
    for warning in result.warnings:
        output.warn(warning)


def prune(
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be done.")] = False,
    force: Annotated[
        bool, typer.Option("--force", "-f", help="Also remove a landed session that a process still uses.")
    ] = False,
    empty: Annotated[
        bool, typer.Option("--empty", help="Also remove sessions that ended with no changes.")
    ] = False,
    yes: Yes = False,
    json: Json = False,
) -> None:
    """Remove sessions that have fully landed, repair orphans, and forget those removed over 30 days ago.

    It also deletes the spare worktrees, which the next `new` or `prepare` makes again.

    Examples:
      gz-ia session prune --dry-run
      gz-ia session prune --empty --yes
    """
    from harness.workflows import prune as pruning

    repo = find_repository()
    plan = pruning.plan_prune(
        repo, force=force, empty=empty, progress=output.warn, teardown_output=output.tell
    )
    actions = [step.action for step in plan.steps]
    result = pruning.Pruned(actions=actions, dry_run=True, warnings=plan.warnings)
    if not (json and (yes or dry_run)):
        output.table((), [(a.action, (a.session, "bold"), a.detail) for a in result.actions], err=not dry_run)
    if not dry_run:
        confirm("Go ahead?", yes=yes or not actions)
        result = pruning.prune(repo, plan)
    if json:
        output.print_json(result)
        return
    if not actions:
        output.say("Nothing to prune.")
    elif not dry_run:
        output.done(f"pruned: {plural(len(result.actions), 'step')}")
    for warning in result.warnings:
        output.warn(warning)
