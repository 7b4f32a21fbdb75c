"""`session resolve`."""

import typer

from harness.cli.commands.start import run_and_report
from harness.cli.commands.sync import Again, Onto, report_sync
from harness.cli.common import SessionId, open_session
from harness.cli.consent import TrustPull, consent_from
from harness.cli.run_flags import RunFlags, run_options, with_run_flags
from harness.core import output
from harness.core.errors import listing


@with_run_flags
def resolve(
    context: typer.Context,
    session: SessionId = None,
    onto: Onto = None,
    again: Again = False,
    yes: TrustPull = False,
    *,
    flags: RunFlags,
) -> None:
    """Sync a session, and have its agent resolve what conflicts.

    The agent is told which files conflict and what the other side did, and then your prompt, if you give
    one. With no conflict, no agent starts. Exits 3 if the agent finishes and leaves a conflict.

    Examples:
      gz-ia session resolve fix-login
      gz-ia session resolve fix-login --headless --detach -p "Keep the new timeout"
    """
    from harness.workflows.listing import describe
    from harness.workflows.resolve import prepare_resolve

    options = run_options(context, flags)
    named = len(options.args) == len(flags.args or ())  # if not, the parser took the first of ARGS for the id
    repo, session = open_session(session if named else None, exact=yes)
    found = prepare_resolve(
        repo, session, options, onto=onto, again=again, consent=consent_from(yes), progress=output.tell
    )
    if found.synced and flags.json:
        for warning in found.synced.warnings:
            output.warn(warning)
        output.print_json(describe(repo, session))
    elif found.synced:
        report_sync(found.synced)
        output.note("nothing conflicts, so no agent was started")
    else:
        output.tell(listing("its agent is to resolve the conflicts in:", found.conflicts))
        run_and_report(repo, found.prepared, json=flags.json, must_resolve=True)
