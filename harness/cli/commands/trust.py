"""`session trust`."""

from harness.cli.common import Json, SessionId, open_session
from harness.cli.consent import TrustPull, consent_from
from harness.core import output


def trust(session: SessionId = None, yes: TrustPull = False, json: Json = False) -> None:
    """Let the code of a session's pull request run.

    It copies the files of .worktreeinclude, and runs the post-checkout hook and setup, as new does.

    Examples:
      gz-ia session trust review-7
    """
    from harness.workflows.consent import trust_session

    repo, session = open_session(session, exact=yes)
    result = trust_session(repo, session, consent_from(yes), output.tell)
    for warning in result.warnings:
        output.warn(warning)
    if json:
        output.print_json(result)
    elif result.changed:
        output.done(f"session {session} is trusted, and ready")
    else:
        output.say(f"session {session} needs no consent")
